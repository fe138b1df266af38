"""Error replies, as RFC 9457 problem documents."""

from beamgap_schemas.base import Output
from beamgap_schemas.replies import Frontier, Optimum, Parameters


class Fault(Output):
    """One wrong place in a request."""

    pointer: str
    """A JSON Pointer into the request, such as `/table/prefixes/mat and/purred`."""
    detail: str
    """The cause and the fix."""


class Syntax(Output):
    """Where a body stops being JSON."""

    line: int
    """The line, from 1."""
    column: int
    """The byte in that line, from 1."""
    detail: str
    """The cause and the fix, without the place."""


class Problem(Output):
    """Why a request failed."""

    type: str
    """A URI that names the kind of problem."""
    title: str
    """The kind of problem, in words."""
    status: int
    """The HTTP status."""
    detail: str
    """The cause and the fix."""
    code: str
    """The kind of problem, for programs: `invalid_request`, `limit_exceeded`, `no_sequence` and so on."""
    errors: list[Fault]
    """What is wrong, and where in the request. It lists at most 20 places."""
    syntax: Syntax | None = None
    """With `invalid_json`: the place."""
    parameters: Parameters | None = None
    """With `no_sequence`, where a beam ran: the values used."""
    frontiers: list[Frontier] | None = None
    """With `no_sequence`, where included: the steps up to the dead end."""
    optimum: Optimum | None = None
    """With `no_sequence`, where included: the best sequence of all, which a wider beam may find."""
