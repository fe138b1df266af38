"""A CSV is one string of a request, so its problems name a line and a column where others have a pointer."""

from beamgap.errors import InvalidRequest, quote

PLACE = "table", "csv"


def spot(line: int, column: int | None = None) -> str:
    """Lines are numbered from 1, and `column` is an index."""
    return f"line {line}" if column is None else f"line {line}, column {column + 1}"


def name_of(state: str) -> str:
    return quote(state) if state else "the start"


def located(where: str, cause: str) -> str:
    return f"{where[0].upper()}{where[1:]}: {cause}"


def refusal(line: int, column: int | None, cause: str) -> InvalidRequest:
    return InvalidRequest(PLACE, located(spot(line, column), cause))
