"""The warnings that a reply can hold."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple


class Code(StrEnum):
    """In the order in which a reply lists them."""

    MISSING_ROW = auto()
    ROW_SUM = auto()
    UNUSED_ROW = auto()
    TRUNCATED = auto()
    UNKNOWN_CHARACTERS = auto()
    WORD_BOUNDARY = auto()
    UNKNOWN_TOKEN = auto()
    ZERO_PROBABILITY = auto()
    NO_OBSERVATIONS = auto()


class Notice(NamedTuple):
    code: Code
    detail: str


def in_order(notices: Iterable[Notice | None]) -> list[Notice]:
    """The first of each code."""
    first: dict[Code, Notice] = {}
    for notice in filter(None, notices):
        first.setdefault(notice.code, notice)
    return [first[code] for code in Code if code in first] if first else []
