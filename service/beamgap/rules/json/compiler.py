"""A schema as a grammar in llguidance's Lark syntax. It allows every valid value, and few others."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from math import inf
from typing import Any, NamedTuple

import regex

from beamgap.errors import InvalidRequest, LimitExceeded, NoSequence, check_limit, quote
from beamgap.rules.grammar import alphabet, literal
from beamgap.rules.json import keywords
from beamgap.rules.json.numbers import equal_to, numbers
from beamgap.rules.json.schema import FIELD, Document, Schema, Shape
from beamgap.spelling import Spelling

Production = tuple[str | int, ...]
"""Lark text, and the numbers of the rules that it needs."""

_COMMA, _COLON = "/ ?, ?/", "/ ?: ?/"
_PLAIN_KEY = r'/"([^"\\\x00-\x1F\x7F]|\\["\\bfnrt])*"/'  # With \u, one key would have many spellings.
_STRING_OPTIONS = {"whitespace_flexible": False, "json_allow_general_unicode_escapes": True}
_LOOK_AROUND = regex.compile(
    r"(?:\\.|\[(?:\\.|[^\]\\])*\])(*SKIP)(*FAIL)|(?=\(\?<?[=!])(\((?:\\.|\[(?:\\.|[^\]\\])*\]|(?1)|[^()])*+\))"
)
_MOST_RULES = 20_000
_DEEPEST_RULE = 1000  # llguidance follows rules on the native stack, and 8 MiB of it hold about 3,000.
_LONGEST = 100_000  # No output has so many tokens, so a greater limit is none.


class Member(NamedTuple):
    """A place in an object, for one named property or for any number of others."""

    rule: int
    least: int
    most: float


def compile_grammar(document: Document, spelling: Spelling) -> tuple[str, bool]:
    """The grammar, and whether it allows nothing but valid values."""
    compiler = _Compiler(document, spelling)
    lead, trail = (literal(edge.decode()) + "?" if edge else "" for edge in (spelling.lead, spelling.trail))
    rules = compiler.compile()
    return "\n".join([f"start: {lead} r0 {trail}", *rules]), compiler.exact


class _Compiler:
    def __init__(self, document: Document, spelling: Spelling) -> None:
        self.exact = not document.has_one_of
        self._document = document
        self._alphabet = alphabet(spelling)
        self._why_unspellable = (
            "This model suppresses" if spelling.suppressed else "This model's tokenizer cannot spell"
        )
        self._unspellable: set[str] = set()
        self._numbers: dict[Hashable, int] = {}
        self._builders: list[Callable[[], Iterable[Production]]] = []
        self._terminals: dict[str, str] = {}

    def compile(self) -> list[str]:
        self._value([self._document.root])
        rules = _productive([list(build()) for build in self._builders])  # A builder may add others.
        if not rules[0] and self._unspellable:
            characters = quote("".join(sorted(self._unspellable)))
            raise InvalidRequest(FIELD, f"{self._why_unspellable} {characters}, which the schema needs.")
        if not rules[0]:
            raise NoSequence("No text satisfies `json_schema`: its keywords contradict one another.")
        return [*_write(rules), *(f"{name}: {body}" for body, name in self._terminals.items())]

    def _rule(self, key: Hashable, build: Callable[[], Iterable[Production]]) -> int:
        """Rules are built later and once each, so a recursive schema needs no recursion here."""
        if key not in self._numbers:
            self._numbers[key] = len(self._builders)
            self._builders.append(build)
            check_limit(FIELD, "The count of rules in its grammar", len(self._builders), _MOST_RULES)
        return self._numbers[key]

    def _sequence(self, *parts: str | int) -> int:
        return self._rule(parts, lambda: [parts])

    def _terminal(self, body: str) -> str:
        return self._terminals.setdefault(body, f"T{len(self._terminals)}")

    def _needing(self, text: str, lark: str) -> str | int:
        """`lark`, or a rule that matches nothing if the tokenizer cannot spell `text`."""
        if self._alphabet is None or self._alphabet.fullmatch(text):
            return lark
        self._unspellable.update(character for character in text if not self._alphabet.fullmatch(character))
        return self._rule("nothing", list)

    def _text(self, value: Any) -> str | int:
        text = json.dumps(value, ensure_ascii=False)
        return self._needing(text, literal(text))

    def _within(self, brackets: str, *inside: str | int) -> Production:
        opening, closing = (f"\\{bracket}" for bracket in brackets)
        if not inside:
            return (self._needing(brackets, f"/{opening} ?{closing}/"),)
        return self._needing(brackets, f"/{opening} ?/"), *inside, f"/ ?{closing}/"

    def _value(self, schemas: Sequence[Schema], types: tuple[str, ...] | None = None) -> int:
        shapes = self._document.shapes(schemas)
        return self._rule((id(shapes), types), lambda: [p for shape in shapes for p in self._shape(shape, types)])

    def _shape(self, shape: Shape, only: tuple[str, ...] | None) -> Iterator[Production]:
        types = shape.types.intersection(only or shape.types)
        if shape.literals is not None:
            yield from self._literals([value for value in shape.literals if not only or isinstance(value, str)])
            return
        if "null" in types:
            yield (self._text(None),)
        if "boolean" in types:
            yield from ((self._text(value),) for value in (True, False))
        if "integer" in types and (terminal := numbers(shape)):
            self.exact &= not shape.all("multipleOf")
            yield (self._terminal(terminal),)
        if "string" in types:
            yield from self._string(shape)
        if "array" in types:
            yield from self._array(shape)
        if "object" in types:
            yield from self._object(shape)

    def _literals(self, values: list[Any]) -> Iterator[Production]:
        """Thousands of scalars cost the parser no more than one, if they are one terminal."""
        scalars = []
        for first, *rest in map(self._literal, values):
            if rest or isinstance(first, int):
                self.exact = False
                yield first, *rest
            else:
                scalars.append(first)
        if scalars:
            yield (self._terminal(" | ".join(scalars)),)

    def _literal(self, value: Any) -> Production:
        if isinstance(value, dict):
            members = ((_COMMA, self._text(key), _COLON, *self._literal(item)) for key, item in value.items())
            return self._within("{}", *[part for member in members for part in member][1:])
        if isinstance(value, list):
            return self._within("[]", *[part for item in value for part in (_COMMA, *self._literal(item))][1:])
        return (equal_to(value) if isinstance(value, float) else self._text(value),)

    def _string(self, shape: Shape) -> Iterator[Production]:
        least, most = shape.sizes("Length")
        parts: list[dict[str, Any]] = [{"minLength": least, **({"maxLength": most} if most < _LONGEST else {})}]
        for pattern in shape.all("pattern"):
            parts.append({"pattern": _LOOK_AROUND.sub("", pattern)})  # The reader tests the whole of it.
            self.exact &= parts[-1]["pattern"] == pattern
        for name in shape.all("format"):
            if name in keywords.FORMAT_PATTERNS:
                parts.append({"pattern": f"^(?:{keywords.FORMAT_PATTERNS[name]})$"})
            elif name in keywords.LIBRARY_FORMATS | keywords.OTHER_FORMATS:
                parts += [{"format": name}] * (name in keywords.LIBRARY_FORMATS)
                self.exact = False
            else:
                raise InvalidRequest(FIELD, f"The format {quote(name)} cannot be enforced. Correct or remove it.")
        if least <= most:
            schema = {"type": "string", "allOf": parts, "x-guidance": _STRING_OPTIONS}
            yield (self._sequence(self._needing('"', f"%json {json.dumps(schema)}")),)

    def _array(self, shape: Shape) -> Iterator[Production]:
        least, most = shape.sizes("Items")
        rest = shape.item(shape.prefix_length)
        if any(shape.all("uniqueItems")):
            self.exact = False
            listed = [each.literals for each in self._document.shapes(rest)]
            most = min(most, shape.prefix_length + sum(inf if each is None else len(each) for each in listed))

        def items(index: int) -> Iterator[Production]:
            """From item `index` on, which is there."""
            if index >= shape.prefix_length:
                yield from self._repeat(self._value(rest), least - index, most - index)
                return
            item = self._value(shape.item(index))
            if index + 1 >= least:
                yield (item,)
            if index + 1 < most:
                yield item, _COMMA, self._rule((shape, index + 1), partial(items, index + 1))

        if least == 0:
            yield self._within("[]")
        if max(least, 1) <= most:
            yield self._within("[]", self._rule((shape, 0), partial(items, 0)))

    def _repeat(self, rule: int, least: float, most: float) -> Iterator[Production]:
        """`rule` at least once, with commas between."""
        least = max(least, 1)
        if least <= min(most, _LONGEST):
            more = f"{{{least - 1},{most - 1 if most < _LONGEST else ''}}}"
            yield (rule,) if most == 1 else (rule, "(", _COMMA, rule, ")" + more)

    def _object(self, shape: Shape) -> Iterator[Production]:
        required = dict.fromkeys(name for names in shape.all("required") for name in names)
        names = dict.fromkeys(name for properties in shape.all("properties") for name in properties) | required
        self.exact &= not shape.all("propertyNames")
        members = [
            Member(self._sequence(self._text(name), _COLON, self._value(shape.member(name))), int(name in required), 1)
            for name in names
        ]
        if others := list(self._other_members(shape, list(names))):
            self.exact = False
            members.append(Member(self._rule((shape, "others"), lambda: others), 0, inf))
        least, most = shape.sizes("Properties")
        if not least and not required:
            yield self._within("{}")
        if members:
            yield self._within("{}", self._members(tuple(members), least, most))

    def _other_members(self, shape: Shape, names: list[str]) -> Iterator[Production]:
        """A schema that lists its properties, and has no word on others, means those alone."""
        patterns = [pattern for by_pattern in shape.all("patternProperties") for pattern in by_pattern.items()]
        additional, key_schemas = shape.all("additionalProperties"), shape.all("propertyNames")
        for pattern, schema in patterns:
            matching = self._value([{"pattern": pattern}, *key_schemas], ("string",))
            yield matching, _COLON, self._value([schema])
        if False not in additional and (additional or not (patterns or shape.all("properties"))):
            key: str | int = self._value(key_schemas, ("string",))
            if names and not key_schemas:
                taken = " | ".join(literal(json.dumps(name, ensure_ascii=False)) for name in names)
                key = self._terminal(f"{_PLAIN_KEY} & ~({taken})")
            yield key, _COLON, self._value(additional)

    def _members(self, members: tuple[Member, ...], least: float, most: float) -> int:
        """Some of `members` in their order, and at least one. Halving the list keeps the grammar shallow."""
        least = max(least, 1, sum(member.least for member in members))
        most = min(most, sum(member.most for member in members))
        if len(members) == least == most == 1:
            return members[0].rule

        def build() -> Iterator[Production]:
            if len(members) == 1 or least > most:
                yield from self._repeat(members[0].rule, least, most)
                return
            left, right = members[: len(members) // 2], members[len(members) // 2 :]
            left_least, right_least = (sum(member.least for member in half) for half in (left, right))
            if not left_least:
                yield (self._members(right, least, most),)
            if not right_least:
                yield (self._members(left, least, most),)
            if least <= max(left_least, 1) + max(right_least, 1) and most >= sum(member.most for member in members):
                yield self._members(left, 1, inf), _COMMA, self._members(right, 1, inf)
                return
            for count in range(max(left_least, 1), int(min(len(left), most - 1)) + 1):
                yield self._members(left, count, count), _COMMA, self._members(right, least - count, most - count)

        return self._rule((members, least, most), build)


def _needs(production: Production) -> list[int]:
    return [part for part in production if isinstance(part, int)]


def _productive(rules: list[list[Production]]) -> list[list[Production]]:
    """Without what can never be completed, which would lead a beam into a dead end."""
    waiting: dict[int, list[tuple[int, set[int]]]] = {}
    found = []
    for rule, productions in enumerate(rules):
        for production in productions:
            if not (needs := set(_needs(production))):
                found.append(rule)
            for needed in needs:
                waiting.setdefault(needed, []).append((rule, needs))
    for done in found:
        for rule, needs in waiting.pop(done, ()):
            needs.remove(done)
            found += [rule] * (not needs)
    productive = set(found)
    return [[each for each in productions if productive.issuperset(_needs(each))] for productions in rules]


def _write(rules: list[list[Production]]) -> Iterator[str]:
    """The rules that the first one leads to, visited in the order in which llguidance will."""
    stack, seen = [(0, 1)], set()
    while stack:
        rule, depth = stack.pop()
        if rule in seen:
            continue
        if depth > _DEEPEST_RULE:
            raise LimitExceeded(FIELD, f"The schema's grammar is nested over {_DEEPEST_RULE:,} deep, the limit.")
        seen.add(rule)
        spelt = (" ".join(f"r{part}" if isinstance(part, int) else part for part in each) for each in rules[rule])
        yield f"r{rule}: {' | '.join(spelt)}"
        stack += reversed([(needed, depth + 1) for each in rules[rule] for needed in _needs(each)])
