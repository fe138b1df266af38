"""A transition table, as sent inline or saved in a file."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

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
ListedRows = Annotated[list[list[Value]], Field(fail_fast=True)]


class Table(Input):
    """Next-token probabilities in exactly one shape: `prefixes`, `transitions`, `matrix`, `steps` or `csv`."""

    prefixes: KeyedRows | None = None
    """Rows keyed by the whole sequence so far. `""` is the start row."""
    transitions: KeyedRows | None = None
    """Rows keyed by the last token or tokens; the longest key that matches wins. `""` is the start row."""
    vocabulary: Strings | None = None
    """The tokens that the columns of `start`, `matrix` and `steps` stand for."""
    start: list[Value] | None = None
    """The start row of a `matrix`. It may be left out where a `prompt` leads to a row."""
    matrix: ListedRows | None = None
    """Row i follows `vocabulary[i]`."""
    steps: ListedRows | None = None
    """Row t is the distribution at step t + 1."""
    csv: str | None = None
    """The text of a CSV file, or cells pasted from a spreadsheet: a matrix, or a list of from, to and value."""
    emissions: KeyedRows | None = None
    """Makes the table a hidden Markov model, whose states are its tokens: for each state, the value of each symbol
    that it can emit. A request then sends `observations`."""
    blank: str | None = None
    """Makes `steps` the output of a CTC model, and names its blank in `vocabulary`. The search is then over
    labellings: repeats merge, and blanks drop out."""
    eos: str | Strings | None = None
    """The end token, or a list of them. `[]` says that there is none."""
    separator: str | None = None
    """Joins tokens in keys, `prompt` and `text`. Default `" "`. With `""` each token is one character."""
    context: str | None = None
    """The text that the start row follows. A `prompt` may begin with it."""
    values: Literal["probabilities", "counts", "weights", "logprobs", "logits"] | None = None
    """`probabilities` (the default): a row sums to at most 1.02. `counts`: rows are normalised exactly.
    `weights`: each in [0, 1], any sum. `logprobs`: natural logs, added as doubles. `logits`: any finite
    numbers, with a softmax over each row."""
