"""A `steps` table with a `blank`, checked, as a model that requests can open."""

from functools import partial
from typing import Any

import numpy as np

from beamgap.backends.base import EncodedPrompt, Model, Prompt, Session, Traits
from beamgap.backends.tables.ctc.codec import LabelCodec, Labels
from beamgap.backends.tables.ctc.forward import Frames
from beamgap.backends.tables.ctc.rows import CtcRows
from beamgap.backends.tables.values import Logs, ValueReader, logs_of
from beamgap.backends.tables.words import check_vocabulary
from beamgap.errors import InvalidRequest, check_limit, quote, quote_all
from beamgap.limits import Limits
from beamgap_schemas import Table

_FIELDS = {"vocabulary", "steps", "blank", "separator", "values"}


class CtcModel(Model):
    traits = Traits("table", defaults=frozendict(max_nodes=8192))
    description = "The output of a CTC model."

    def __init__(self, table: Table, limits: Limits) -> None:
        for field, value in table:
            if value is not None and field not in _FIELDS:
                why = "The blank serves as the end token" if field == "eos" else "`blank` goes with `steps` alone"
                raise InvalidRequest(["table", field], f"{why}. Leave `{field}` out.")
        if not (table.steps and table.vocabulary):
            raise InvalidRequest(["table", "blank"], "`blank` needs a `vocabulary`, and `steps` with at least one row.")
        vocabulary, separator = table.vocabulary, table.separator or ""
        _check_labels(vocabulary, table.blank or "", separator, limits)

        order = sorted(range(len(vocabulary)), key=vocabulary.__getitem__)  # As in any table, ties go by code point.
        names = [vocabulary[column] for column in order]
        blank = names.index(table.blank or "")
        logs = _read(table.steps, len(names), ValueReader(table.values or "probabilities", limits))
        self._frames = Frames(logs[:, order], blank)
        self._labels = Labels(names, blank, separator)
        self.size = 2 * logs.size

    def open(self, prompt: Prompt) -> Session:
        unwanted = {"prompt": prompt.text or prompt.token_ids, "messages": prompt.messages}
        for field, is_given in (unwanted | {"observations": prompt.observations is not None}).items():
            if is_given:
                detail = (
                    f"A CTC matrix is the whole input, so it takes no `{field}`. To fix a start, use `starts_with`."
                )
                raise InvalidRequest([field], detail)
        encoded = EncodedPrompt("", 0, (), expects_end_token=True, needs_end_token=True, depth=self._frames.count + 1)
        return Session(encoded, LabelCodec(self._labels), partial(CtcRows, self._frames))


def _check_labels(vocabulary: list[str], blank: str, separator: str, limits: Limits) -> None:
    check_vocabulary(vocabulary)
    check_limit(["table", "separator"], "The separator's length", len(separator), limits.max_token_characters)
    if blank not in vocabulary:
        detail = f"{quote(blank)} is not in the vocabulary, which holds {quote_all(vocabulary)}."
        raise InvalidRequest(["table", "blank"], detail)
    for index, name in enumerate(vocabulary):
        place = "table", "vocabulary", index
        check_limit(place, "This label's length", len(name), limits.max_token_characters)
        if name != blank and not name:
            raise InvalidRequest(place, "Only the blank can be empty.")
        if name != blank and separator and separator in name:
            raise InvalidRequest(place, f"The label {quote(name)} holds the separator. Leave `separator` out.")


def _read(rows: list[list[Any]], size: int, reader: ValueReader) -> Logs:
    """Each row normalised."""
    logs = np.empty((len(rows), size))
    for at, row in enumerate(rows):
        place = "table", "steps", at
        if len(row) != size:
            detail = f"This row has {len(row):,} values, and needs one for each of the {size:,} labels, with the blank."
            raise InvalidRequest(place, detail + (" The matrix looks transposed." if len(rows) == size else ""))
        values, _ = reader.row(row, place, range(size))
        logs[at] = logs_of(values) if reader.is_exact else values

    totals = np.logaddexp.reduce(logs, axis=1, keepdims=True)
    is_wrong = totals == -np.inf if reader.kind == "counts" else abs(np.exp(totals) - 1) > 0.02 + 1e-9
    if is_wrong.any():
        at = int(is_wrong.argmax())
        fix = 'Each must sum to within 0.02 of 1. For scores before a softmax, set `values` to "logits".'
        detail = f"This row's probabilities sum to {np.exp(totals[at, 0]):.6g}."
        raise InvalidRequest(["table", "steps", at], detail if reader.kind == "counts" else f"{detail} {fix}")
    normalised: Logs = logs - totals
    return normalised
