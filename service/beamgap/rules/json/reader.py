"""Reads JSON as it is written, and refuses what a grammar cannot: a key twice, an item twice, an invalid value.

The validator has the last word, on the whole value. The earlier checks keep a beam from filling up with prefixes
that are bound to fail. They refuse only what every shape at a place would.
"""

import json
import re
from typing import Any, NamedTuple

from beamgap.rules.json.schema import Document, Shape

_LEXEME = re.compile(rb'\s*(?:([][{}:,])|("(?:[^"\\]++|\\.)*+"|[^][{}:,"\s]++(?=.)))', re.DOTALL)
_TYPES = {b"[": "array", b"{": "object", b'"': "string", b"t": "boolean", b"f": "boolean", b"n": "null"}
_DEEPEST = 200  # As for a request's own JSON.


class Container(NamedTuple):
    """An array or an object that is still open."""

    outer: Container | None
    depth: int
    shapes: list[Shape]
    values: tuple[Any, ...] = ()
    keys: tuple[str, ...] | None = None
    """None for an array. One more than the values, between a key and its value."""

    @property
    def wants_key(self) -> bool:
        return self.keys is not None and len(self.keys) == len(self.values)

    @property
    def is_set(self) -> bool:
        return self.keys is None and all(any(shape.all("uniqueItems")) for shape in self.shapes)


class Position(NamedTuple):
    container: Container | None = None
    pending: bytes = b""
    """A string, a number or a word that is not complete yet."""
    done: bool = False


class _Invalid(Exception):
    pass


class Reader:
    """It reads only what the grammar has let through, so the syntax is right."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def read(self, position: Position, data: bytes) -> Position | None:
        container, text, done = position.container, position.pending + data, position.done
        at = 0
        try:
            while lexeme := _LEXEME.match(text, at):
                at, (mark, scalar) = lexeme.end(), lexeme.groups()
                if mark not in (b",", b":"):
                    container = self._mark(container, mark) if mark else self._scalar(container, json.loads(scalar))
                    done = container is None
            if pending := text[at:].lstrip():
                self._check_start(container, pending)
        except _Invalid:
            return None
        return Position(container, pending, done)

    def may_end(self, position: Position) -> bool:
        ended = self.read(position, b" ")
        return ended is not None and ended.done

    def _mark(self, container: Container | None, mark: bytes) -> Container | None:
        if mark in b"[{":
            depth = container.depth + 1 if container else 1
            shapes = [shape for shape in self._expected(container) if _TYPES[mark] in shape.types]
            _require(shapes and depth <= _DEEPEST)
            return Container(container, depth, shapes, keys=() if mark == b"{" else None)
        assert container is not None
        values, keys = container.values, container.keys
        return self._add(container.outer, list(values) if keys is None else dict(zip(keys, values, strict=True)))

    def _scalar(self, container: Container | None, value: Any) -> Container | None:
        if container and container.keys is not None and container.wants_key:
            _require(value not in container.keys)
            container = container._replace(keys=(*container.keys, value))
            _require(self._expected(container))
            return container
        _require(any(shape.admits(value) for shape in self._expected(container)))
        return self._add(container, value)

    def _add(self, container: Container | None, value: Any) -> Container | None:
        if container is None:
            _require(self._document.is_valid(value))
            return None
        _require(not container.is_set or _is_new(value, container))
        return container._replace(values=(*container.values, value))

    def _check_start(self, container: Container | None, text: bytes) -> None:
        if container and container.wants_key:
            return
        shapes = [shape for shape in self._expected(container) if _TYPES.get(text[:1], "integer") in shape.types]
        _require(shapes)
        if container and container.is_set and text[:1] == b'"' and all(shape.literals for shape in shapes):
            unused = (value for shape in shapes for value in shape.literals or () if _is_new(value, container))
            _require(any(json.dumps(value, ensure_ascii=False).encode().startswith(text) for value in unused))

    def _expected(self, container: Container | None) -> list[Shape]:
        """The shapes of the next value."""
        if container is None:
            return self._document.shapes([self._document.root])
        keys, index = container.keys, len(container.values)
        places = (shape.item(index) if keys is None else shape.member(keys[-1]) for shape in container.shapes)
        return list(dict.fromkeys(shape for schemas in places for shape in self._document.shapes(schemas)))


def _is_new(value: Any, container: Container) -> bool:
    """Python takes true for 1, so equal values are compared as written too. The validator catches 1 and 1.0."""
    return not any(value == earlier and repr(value) == repr(earlier) for earlier in container.values)


def _require(condition: object) -> None:
    if not condition:
        raise _Invalid
