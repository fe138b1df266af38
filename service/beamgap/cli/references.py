"""Why an output is not its reference: the search missed a better score, or the model prefers something else."""

from enum import StrEnum, auto
from math import inf
from typing import NamedTuple
from unicodedata import normalize

from beamgap.cli.outcome import Json
from beamgap.cli.requests import Post, send
from beamgap.client.errors import ProblemError
from beamgap.errors import InvalidRequest
from beamgap_schemas import PromptRequest

_MODEL_TOLERANCE = 1e-3  # A model's scores repeat only this closely.
_TABLE_TOLERANCE = 1e-12


class Diagnosis(StrEnum):
    CORRECT = auto()
    LUCKY = auto()
    SEARCH_ERROR = auto()
    MODEL_ERROR = auto()
    BOTH_ERRORS = auto()
    TIE = auto()
    UNREACHABLE = auto()

    @property
    def label(self) -> str:
        return self.replace("_", " ")


MEANINGS = {
    Diagnosis.CORRECT: "The output is the reference, and nothing found scores higher.",
    Diagnosis.LUCKY: "The output is the reference, but only because the beam missed a higher score.",
    Diagnosis.SEARCH_ERROR: "The reference has the best score found, and the beam missed it.",
    Diagnosis.MODEL_ERROR: "The output has the best score found: the model prefers it to the reference.",
    Diagnosis.BOTH_ERRORS: "The beam missed a higher score, but the best found is not the reference either.",
    Diagnosis.TIE: "The output and the reference differ, and share the best score found.",
    Diagnosis.UNREACHABLE: "No search can give the reference: its length, its characters or a constraint rule it out.",
}


class Reference(NamedTuple):
    text: str
    score: float | None
    """None where its probability is 0, or it is not reachable."""
    is_reachable: bool = True


def is_same_text(one: str, other: str) -> bool:
    """To a reader: spaces at the ends do not count, nor whether an accent is a character of its own."""
    return normalize("NFC", one.strip()) == normalize("NFC", other.strip())


def check_comparable(request: Json) -> None:
    if request.get("stop"):
        detail = "A stop string is scored but cut from the text, so an output cannot be compared with a reference."
        raise ProblemError.of(InvalidRequest(["stop"], detail))


async def score_reference(post: Post, request: Json, reply: Json, text: str, output: Json | None) -> Reference:
    """As the search of `reply` would have scored it. `output` shows how that search's sequences start and end."""
    used = reply["parameters"]
    scoring = {name: value for name, value in request.items() if name in PromptRequest.model_fields}
    scoring |= {"length_penalty": used["length_penalty"], "length_form": used["length_form"]}
    spelt = normalize("NFC", " " + text.lstrip() if output and output["text"].startswith(" ") else text)

    async def scored(*sequences: object, add_eos: bool = False) -> Json | None:
        """The best of them."""
        try:
            answer = await send(post, "/v1/score", scoring | {"sequences": sequences, "add_eos": add_eos})
        except ProblemError as error:
            if any(fault.pointer.startswith(("/sequences", "/add_eos")) for fault in error.problem.errors):
                return None  # The tokenizer cannot spell it, or there is no end token.
            raise
        return best_scored(answer)

    # A sequence is complete with an end token. It needs none at `max_tokens`, or where a match ends it.
    ends_at_match = output is not None and output["finish_reason"] == "stop"
    sequence = None if ends_at_match else await scored(spelt, add_eos=True)
    if sequence and len(ends := {sequence["tokens"][-1], *_table_ends(request, output)}) > 1:
        sequence = await scored(*([*sequence["tokens"][:-1], end] for end in sorted(ends)))
    lengths = range(used["min_tokens"] + 1, used["max_tokens"] + 1)
    if sequence is None or len(sequence["tokens"]) not in lengths:
        sequence = await scored(spelt)
        lengths = range(used["min_tokens" if ends_at_match else "max_tokens"], used["max_tokens"] + 1)
    if sequence is None or len(sequence["tokens"]) not in lengths:
        return Reference(text, None, is_reachable=False)
    return Reference(text, sequence["score"])


def best_scored(reply: Json) -> Json:
    sequences: list[Json] = reply["sequences"]
    return max(sequences, key=lambda sequence: -inf if sequence["score"] is None else sequence["score"])


def _table_ends(request: Json, output: Json | None) -> list[str]:
    """`add_eos` appends only the first. Of a served table's, only the one that the output ends with is known."""
    if isinstance(ends := (request.get("table") or {}).get("eos"), list):
        return ends
    return output["tokens"][-1:] if output and output["finish_reason"] == "eos" and output["token_ids"] is None else []


def diagnose(reference: Reference, output: Json | None, optimum: Json | None) -> Diagnosis:
    """`output` is None where the beam completed nothing, and `optimum` where it was not searched for."""
    found = [sequence for sequence in (output, optimum and optimum["sequence"]) if sequence]
    tolerance = _MODEL_TOLERANCE if any(sequence["token_ids"] for sequence in found) else _TABLE_TOLERANCE

    def beats(score: float | None, other: float | None) -> bool:
        return score is not None and score > (-inf if other is None else other) + tolerance

    def is_reference(sequence: Json) -> bool:
        return is_same_text(sequence["text"], reference.text)

    if output and is_reference(output):
        is_beaten = any(beats(each["score"], output["score"]) for each in found if not is_reference(each))
        return Diagnosis.LUCKY if is_beaten else Diagnosis.CORRECT
    # A model can spell one text in several ways, and the search may have found a better one than the tokenizer's.
    spellings = [reference.score, *(each["score"] for each in found if is_reference(each))]
    wanted = max((score for score in spellings if score is not None), default=None)
    is_above_bound = optimum is not None and beats(wanted, optimum["upper_bound"])
    if is_above_bound or not (reference.is_reachable or wanted is not None):
        return Diagnosis.UNREACHABLE
    search_erred = not output or any(beats(score, output["score"]) for score in (wanted, found[-1]["score"]))
    model_erred = any(beats(each["score"], wanted) for each in found)
    if search_erred:
        return Diagnosis.BOTH_ERRORS if model_erred else Diagnosis.SEARCH_ERROR
    return Diagnosis.MODEL_ERROR if model_erred else Diagnosis.TIE
