"""A search that has been checked against its model and the limits, and is ready to run. Decode and sweep share it."""

from functools import partial
from typing import NamedTuple

from beamgap.backends.base import Model, RowSource, Session, Traits
from beamgap.decoding.constraints import Compiled, compile_constraints
from beamgap.decoding.options import SearchOptions
from beamgap.decoding.parameters import Beams, Parameters, check_max_tokens, repetition, resolve
from beamgap.decoding.prompts import open_session
from beamgap.errors import check_limit
from beamgap.limits import Limits
from beamgap.rules.completion import Completion
from beamgap.rules.rules import Rules
from beamgap.rules.stop import Stop
from beamgap.rules.tokens import BannedRuns, NoCopy, NoRepeat
from beamgap.search.node import Finish, Node
from beamgap.search.scoring import Scorer
from beamgap.search.tree import Tree
from beamgap.search.yields import Ledger, Search, aside
from beamgap.spelling import Spelling

_ENTRIES_PER_ROW = 16
_NODES_PER_ROW = 3
_LISTED_BYTES = 1500  # A listed candidate's node and its JSON.
_LARGEST_NGRAM_INDEX = 10_000_000


class Plan(NamedTuple):
    options: SearchOptions
    traits: Traits
    session: Session
    compiled: Compiled
    parameters: Parameters
    beams: Beams
    rules: Rules
    tree: Tree
    rows: RowSource
    memory: int
    """The bytes that its beams are expected to take. If they take more, the tree's ledger shows it."""

    def parameters_used(self) -> Parameters:
        """Once the search has run, with the language that it heard."""
        heard = self.rows.detected_language
        return self.parameters._replace(source_language=heard) if heard else self.parameters


def plan_search(options: SearchOptions, beams: Beams, model: Model, limits: Limits) -> Plan:
    traits, session = model.traits, open_session(model, options.prompt)
    compiled = compile_constraints(options.constraints, session, traits, limits)
    parameters = resolve(options, traits, session.prompt, limits, beams, compiled.forced)
    check_max_tokens(parameters.max_tokens, options, traits, session.prompt, limits, beams)
    rules = _rules(compiled, parameters, session, traits, options.constraints.shapes_output)

    expected_rows = sum(set(beams.widths)) * parameters.max_tokens
    ledger = Ledger()
    rows = session.open_rows(expected_rows, ledger)
    ledger.bytes, footprint = rows.prompt_bytes, rows.footprint
    for constraint in rules.constraints:
        ledger.bytes += constraint.shared_bytes
        footprint = footprint._replace(node=footprint.node + constraint.state_bytes)
    row_bytes = footprint.row + _ENTRIES_PER_ROW * footprint.entry + _NODES_PER_ROW * footprint.node
    memory = ledger.bytes + expected_rows * row_bytes + beams.listed * parameters.max_tokens * _LISTED_BYTES

    scorer = Scorer(parameters.length_penalty, parameters.length_form, parameters.max_tokens)
    read_text = None if traits.is_table else partial(_read_text, session.codec.spelling, rules.stop)
    tree = Tree(rules, scorer, ledger, footprint, read_text)
    return Plan(options, traits, session, compiled, parameters, beams, rules, tree, rows, memory)


def output_text(spelling: Spelling, stop: Stop | None, tokens: list[int], finish: Finish | None) -> bytes:
    """Without its end token, and cut before a stop string. This may call a user's `decode`."""
    return stop.cut(tokens) if stop and finish == "stop" else spelling.data(tokens[:-1] if finish == "eos" else tokens)


def _read_text(spelling: Spelling, stop: Stop | None, sequence: Node) -> Search[bytes]:
    read = partial(output_text, spelling, stop, sequence.tokens(), sequence.finish)
    return (yield from aside(read)) if spelling.decode else read()


def _rules(compiled: Compiled, parameters: Parameters, session: Session, traits: Traits, shaped: bool) -> Rules:
    prompt, constraints = session.prompt, compiled.constraints
    if size := parameters.no_repeat_ngram_size:
        what = "`no_repeat_ngram_size` × the prompt's tokens"
        check_limit(["no_repeat_ngram_size"], what, size * max(len(prompt.history), 1), _LARGEST_NGRAM_INDEX)
        constraints = [*constraints, NoRepeat(size, prompt.history)]
    # A checkpoint's own rules. As with its other habits, the second gives way where the caller has shaped the output.
    if traits.bad_runs:
        constraints = [*constraints, BannedRuns(traits.bad_runs, prompt.history, "bad_words_ids")]
    if (size := traits.defaults.get("encoder_no_repeat_ngram_size")) and not shaped:
        source = prompt.source if traits.has_encoder else prompt.history
        constraints = [*constraints, NoCopy(size, source, prompt.history)]
    completion = Completion(
        session.codec.spelling.ends,
        parameters.max_tokens,
        prompt.observed or parameters.min_tokens,
        compiled.needs_end_token or prompt.needs_end_token,
        prompt.first_token,
    )
    return Rules(completion, constraints, compiled.stop, repetition(parameters.repetition_penalty, prompt))
