"""Every way a request can fail. Each class is one `code` of a problem document."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar

MAX_PLACES = 20
_OUR_FAULT = "The server failed, through no fault of this request. Its log says where."

Place = Sequence[str | int]
"""The path to a value in a request, such as ("table", "matrix", 1)."""
Fault = tuple[Place, str]


class BeamgapError(Exception):
    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal_error"
    headers: Mapping[str, str] = frozendict()

    def __init__(self, detail: str, faults: Sequence[Fault] = (), **members: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.faults = faults
        self.members = members

    def document(self) -> dict[str, Any]:
        return {
            "type": f"urn:beamgap:problem:{self.code}",
            "title": self.code.replace("_", " ").capitalize().replace("json", "JSON"),
            "status": self.status,
            "detail": self.detail,
            "code": self.code,
            "errors": [{"pointer": pointer(place), "detail": detail} for place, detail in self.faults],
            **self.members,
        }


class InvalidJson(BeamgapError):
    status, code = 400, "invalid_json"


class Unauthorized(BeamgapError):
    status, code = 401, "unauthorized"
    headers = frozendict({"WWW-Authenticate": "Bearer"})


class ForbiddenOrigin(BeamgapError):
    status, code = 403, "forbidden_origin"


class NotFound(BeamgapError):
    status, code = 404, "not_found"


class UnknownModel(BeamgapError):
    status, code = 404, "unknown_model"


class MethodNotAllowed(BeamgapError):
    status, code = 405, "method_not_allowed"


class BodyTooLarge(BeamgapError):
    status, code = 413, "body_too_large"


class InvalidRequest(BeamgapError):
    status, code = 422, "invalid_request"

    def __init__(self, place: Place, detail: str, others: Sequence[Fault] = ()) -> None:
        summary = f"{pointer(place)}: {detail}" if place else detail
        if others:
            summary += " There are more faults under `errors`."
        super().__init__(summary, [(place, detail), *others[: MAX_PLACES - 1]])


class LimitExceeded(InvalidRequest):
    code = "limit_exceeded"


class NoSequence(BeamgapError):
    status, code = 422, "no_sequence"


class HungUp(BeamgapError):
    """The caller has gone. Nobody reads this problem, but the log and the metrics count it."""

    status, code = 499, "hung_up"


class ModelFailure(BeamgapError):
    code = "model_failure"


class Overloaded(BeamgapError):
    status, code = 503, "overloaded"
    headers = frozendict({"Retry-After": "1"})


class ModelUnavailable(BeamgapError):
    status, code = 503, "model_unavailable"
    headers = frozendict({"Retry-After": "5"})


class Timeout(BeamgapError):
    status, code = 504, "timeout"


def as_problem(error: Exception) -> BeamgapError:
    """What to tell a caller. Any other error is a fault of ours, and is logged."""
    if not isinstance(error, BeamgapError):
        logging.getLogger(__name__).error("a request failed", exc_info=error)
    error.__traceback__ = None  # A cycle through its frames would keep the request's memory.
    return error if isinstance(error, BeamgapError) else BeamgapError(_OUR_FAULT)


def check_limit(place: Place, what: str, value: float, limit: float, fix: str = "") -> None:
    if value > limit:
        sent = f"{value:,}" if value < 1e21 else "above 1e21"
        raise LimitExceeded(place, f"{what} is {sent}, and the limit is {limit:,}. {fix}".rstrip())


def pointer(place: Place) -> str:
    """`place` as a JSON Pointer. An enormous key is cut, so that a body is never echoed."""
    return "".join("/" + str(step)[:1024].replace("~", "~0").replace("/", "~1") for step in place)


def quote(text: str) -> str:
    """A caller's text for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else f"{text[:30]}…{text[-29:]}")


def quote_all(texts: Iterable[str]) -> str:
    return listed(map(quote, texts))


def listed(names: Iterable[str]) -> str:
    shown = list(islice(names, MAX_PLACES + 1))
    return ", ".join(shown[:MAX_PLACES]) + (" and more" if len(shown) > MAX_PLACES else "")
