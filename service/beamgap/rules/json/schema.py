"""A JSON Schema, checked, and what it allows at each place in a value."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import jsonschema_rs
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from beamgap.errors import InvalidRequest, LimitExceeded, Place, check_limit, quote
from beamgap.rules.json import keywords

Schema = dict[str, Any] | bool
Validator = Callable[[Any], bool]

FIELD = ("json_schema",)
TYPES = frozenset({"array", "boolean", "integer", "null", "number", "object", "string"})

# The validator is native code. It recurses through references, and may visit a definition once for each path to it.
_DEEPEST = 400
_MOST_VISITS = 1_000_000
_MOST_SHAPES = 20_000
_SAME_VALUE = {"$ref", "allOf", "anyOf", "oneOf", "patternProperties"}  # Several of these can apply to one value.
_DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


class Shape:
    """One way to satisfy a schema: parts that all apply, with no `$ref`, `allOf`, `anyOf` or `oneOf` left to follow."""

    def __init__(self, parts: Sequence[dict[str, Any]], draft: dict[str, str]) -> None:
        self.parts = parts
        self._draft = draft
        self.types = set(TYPES)
        for given in self.all("type"):
            names = {given} if isinstance(given, str) else set(given)
            self.types &= names | {"integer"} if "number" in names else names

    def all(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self.parts if keyword in part]

    def sizes(self, what: str) -> tuple[int, float]:
        """The least and the most "Items", "Properties" or "Length"."""
        return int(max(self.all(f"min{what}"), default=0)), min(map(int, self.all(f"max{what}")), default=float("inf"))

    @cached_property
    def literals(self) -> list[Any] | None:
        """The only values that it allows, if it lists them."""
        listed = [[value] for value in self.all("const")] + self.all("enum")
        if not listed:
            return None
        # Looking each value up in its own list would take the square of the list's length.
        return list(filter(self.admits if listed[1:] else self._test(keywords.SCALAR - {"enum"}), listed[0]))

    @cached_property
    def admits(self) -> Validator:
        """Tests a value, without looking inside an array or an object."""
        return self._test(keywords.SCALAR)

    def _test(self, names: set[str]) -> Validator:
        parts = [{key: value for key, value in part.items() if key in names} for part in self.parts]
        return _validator({**self._draft, "allOf": parts or [{}]})

    @cached_property
    def prefix_length(self) -> int:
        return max((len(_prefix_and_rest(part)[0]) for part in self.parts), default=0)

    def item(self, index: int) -> list[Schema]:
        return [prefix[index] if index < len(prefix) else rest for prefix, rest in map(_prefix_and_rest, self.parts)]

    def member(self, name: str) -> list[Schema]:
        schemas: list[Schema] = []
        for part in self.parts:
            own = [schema for pattern, schema in part.get("patternProperties", {}).items() if _finder(pattern)(name)]
            own += [part["properties"][name]] if name in part.get("properties", ()) else []
            schemas += own or [part.get("additionalProperties", True)]
        return schemas


class Document:
    def __init__(self, root: dict[str, Any]) -> None:
        self.root = root
        self.has_one_of = False
        self._draft = {"$schema": root["$schema"]} if "$schema" in root else {}
        self._targets: dict[int, Schema] = {}  # Of each `$ref`, by the `id` of the schema that holds it.
        self._extents: dict[int, tuple[int, int]] = {}
        self._shapes: dict[tuple[int, ...], list[Shape]] = {}
        self._plain: dict[str, Schema] = {}
        self._kept: list[Schema] = []  # So that no other object gets an `id` in those keys.
        self._shape_count = 0
        self._read(root, FIELD, Registry().resolver_with_root(DRAFT202012.create_resource(root)))
        _, visits = self._measure(root, 0)
        check_limit(FIELD, "The count of paths through its unions to one value", visits, _MOST_VISITS)
        self.is_valid = _validator(self._draft | root)

    def shapes(self, schemas: Sequence[Schema]) -> list[Shape]:
        """The ways to satisfy all of `schemas` at once."""
        schemas = [self._shared(schema) for schema in schemas if schema not in (True, {})]
        key = tuple(dict.fromkeys(map(id, schemas)))
        if key not in self._shapes:
            combinations = list(self._charge(schemas))  # Too many are refused before any shape is made.
            self._shapes[key] = [Shape(parts, self._draft) for parts in combinations]
            self._kept += schemas
        return self._shapes[key]

    def _shared(self, schema: Schema) -> Schema:
        """A wide object repeats a few plain schemas, such as that of a string. They get one rule between them."""
        if isinstance(schema, bool) or "$ref" in schema or any(isinstance(v, dict | list) for v in schema.values()):
            return schema
        meaning = [item for item in schema.items() if item[0] not in keywords.ANNOTATIONS]
        return self._plain.setdefault(repr(meaning), schema)  # Unlike `==`, `repr` tells 1 from true.

    def _charge(self, schemas: Sequence[Schema]) -> Iterator[list[dict[str, Any]]]:
        """Choose a branch of each union, in every way. A list among what is still to do stands for a union."""
        stack: list[tuple[dict[int, dict[str, Any]], list[Any]]] = [({}, [*reversed(schemas)])]
        while stack:
            parts, to_do = stack.pop()
            self._shape_count += 1
            check_limit(FIELD, "The count of its unions' combinations", self._shape_count, _MOST_SHAPES)
            while to_do:
                schema = to_do.pop()
                if isinstance(schema, list):
                    stack += [(dict(parts), [*to_do, branch]) for branch in reversed(schema)]
                if schema is False or isinstance(schema, list):
                    break
                if schema is not True and id(schema) not in parts:
                    parts[id(schema)] = schema
                    to_do += [schema[union] for union in ("anyOf", "oneOf") if union in schema]
                    to_do += [*reversed(schema.get("allOf", ())), self._targets.get(id(schema), True)]
            else:
                yield list(parts.values())

    def _read(self, schema: Any, place: Place, resolver: Any) -> None:
        """Check the keywords and look up the references. Nothing is ever fetched."""
        if not isinstance(schema, dict):
            return
        if unknown := next((keyword for keyword in schema if not keywords.is_known(keyword)), None):
            detail = f"The keyword {quote(unknown)} cannot be enforced. Correct or remove it."
            raise InvalidRequest([*place, unknown], detail)
        self.has_one_of |= "oneOf" in schema
        if isinstance(schema.get("items"), list):  # Only older drafts write a tuple so.
            self._draft = self._draft or _DRAFT_7
        try:
            if "$id" in schema and schema is not self.root:
                resolver = resolver.in_subresource(DRAFT202012.create_resource(schema))
            if "$ref" in schema:
                self._targets[id(schema)] = target = resolver.lookup(schema["$ref"]).contents
                if not isinstance(target, dict | bool):
                    raise TypeError
        except Unresolvable, AttributeError, TypeError, ValueError:
            detail = 'This leads to no schema inside `json_schema`. A reference looks like "#/$defs/Name".'
            raise InvalidRequest([*place, "$ref" if "$ref" in schema else "$id"], detail) from None
        for path, subschema in _subschemas(schema):
            self._read(subschema, [*place, *path], resolver)

    def _measure(self, schema: Any, level: int) -> tuple[int, int]:
        """A schema's depth through its references, and the most subschemas that apply on the way to one value.

        A reference that leads back up counts for nothing, because the validator remembers those answers.
        """
        if isinstance(schema, dict) and id(schema) not in self._extents and level <= _DEEPEST:
            self._extents[id(schema)] = 0, 0
            depth = here = inside = 0
            for (keyword, *_), subschema in [*_subschemas(schema), (["$ref"], self._targets.get(id(schema)))]:
                if keyword not in ("$defs", "definitions"):
                    below, visits = self._measure(subschema, level + 1)
                    depth = max(depth, below)
                    if keyword in _SAME_VALUE:
                        here += visits
                    else:
                        inside = max(inside, visits)
            self._extents[id(schema)] = depth + 1, 1 + here + inside
        depth, visits = self._extents.get(id(schema), (0, 0))
        if level + depth > _DEEPEST:
            raise LimitExceeded(FIELD, f"Through its references, the schema is nested over {_DEEPEST} deep, the limit.")
        return depth, visits


def _subschemas(schema: dict[str, Any]) -> Iterator[tuple[Place, Any]]:
    for keyword, value in schema.items():
        if keyword in keywords.NAMED_SCHEMAS and isinstance(value, dict):
            yield from (((keyword, name), member) for name, member in value.items())
        elif keyword in keywords.LISTED_SCHEMAS and isinstance(value, list):
            yield from (((keyword, index), member) for index, member in enumerate(value))
        elif keyword in keywords.ONE_SCHEMA:
            yield (keyword,), value


def _prefix_and_rest(part: dict[str, Any]) -> tuple[list[Schema], Schema]:
    if isinstance(items := part.get("items", True), list):
        return items, part.get("additionalItems", True)
    return part.get("prefixItems", []), items


def _validator(schema: dict[str, Any]) -> Validator:
    try:
        return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True).is_valid
    except jsonschema_rs.ValidationError as error:
        raise InvalidRequest(
            [*FIELD, *error.instance_path], f"This is not a JSON Schema: {error.message[:300]}."
        ) from None


@lru_cache(maxsize=256)
def _finder(pattern: str) -> Validator:
    """The validator's own matcher, which gives up where Python's would backtrack for ever."""
    return _validator({"pattern": pattern})
