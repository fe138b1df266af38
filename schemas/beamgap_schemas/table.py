"""A transition table, as sent inline or saved in a file."""

from typing import Annotated, Any, Literal

from pydantic import Field, InstanceOf, WithJsonSchema

from beamgap_schemas.base import Input

# The table's reader checks values: it must tell 3 from 3.0, and name the cause of each fault.
Value = Annotated[
    Any,
    WithJsonSchema(
        {
            "type": ["number", "string", "null"],
            "description": '`0.45`, `"0.45"`, `"9/20"`, `"45%"` and `"4.5e-1"` all mean exactly 9/20. '
            "`null` is for `logprobs` alone, where it means impossible.",
        }
    ),
]
Strings = Annotated[list[str], Field(fail_fast=True)]
KeyedRows = Annotated[dict[str, dict[str, Value]], Field(fail_fast=True)]
# A plain `list` would be copied, which doubles the time that parsing a table of many rows takes.
ListedRows = Annotated[list[InstanceOf[list[Value]]], Field(fail_fast=True)]


class Table(Input):
    """The probability of each next token. Give exactly one of `prefixes`, `transitions`, `matrix`, `steps` and
    `csv`."""

    prefixes: KeyedRows | None = None
    """A row for each sequence so far, as in `{"": {"A": 0.6, "B": 0.4}, "A": {"x": 1}, "B": {"y": 1}}`. The row `""`
    gives the first token."""
    transitions: KeyedRows | None = None
    """A row for each last token, as in `{"": {"sun": 1}, "sun": {"sun": 0.8, "rain": 0.2}}`. The row `""` gives the
    first token. A key may be several tokens, and the longest key that matches is used."""
    vocabulary: Strings | None = None
    """The names of the columns of `start`, `matrix` and `steps`."""
    start: list[Value] | None = None
    """The probabilities of the first token, for a `matrix`. Without it, a request needs a `prompt` that says where to
    start."""
    matrix: ListedRows | None = None
    """A square matrix. Row i gives the probabilities of the token that follows `vocabulary[i]`."""
    steps: ListedRows | None = None
    """One row for each position in the output, whichever tokens came before."""
    csv: str | None = None
    """The text of a CSV file, or cells pasted from a spreadsheet: a matrix, or a list of from, to and value."""
    emissions: KeyedRows | None = None
    """Makes the table a hidden Markov model, whose tokens are its states. It gives the probability of each symbol in
    each state, as in `{"rain": {"umbrella": 0.7, "none": 0.3}}`. A request then sends `observations`."""
    blank: str | None = None
    """Marks `steps` as the output of a CTC model, and names the blank in `vocabulary`. Repeats then merge, blanks drop
    out, and all the paths that give one sequence of labels are added up."""
    eos: str | Strings | None = None
    """The token that ends a sequence, or a list of such tokens. `[]` says that there is none."""
    separator: str | None = None
    """What stands between tokens in keys, `prompt` and `text`. With `""`, each token is one character, unless there is
    a `blank`. Default: a space; `""` with `blank`; and `" > "` for a `csv` whose states have spaces in their names."""
    context: str | None = None
    """Text that comes before the table's first token, such as "The cat sat on the". A `prompt` may begin with it."""
    values: Literal["probabilities", "counts", "weights", "logprobs", "logits"] | None = None
    """What the numbers are. `probabilities`, the default: a row sums to at most 1.02. `counts`: each row is divided by
    its sum. `weights`: each is from 0 to 1, and a row may have any sum. `logprobs`: natural logs. `logits`: any finite
    numbers, put through a softmax row by row. A `csv` whose rows all sum to more than 1.02 is read as `counts`."""
