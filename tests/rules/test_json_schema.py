"""`json_schema` against the jsonschema package and pydantic: nothing invalid passes, and nothing valid is hidden."""

import datetime
import decimal
import enum
import ipaddress
import json
import pathlib
import string
import uuid
from fractions import Fraction
from itertools import product
from random import Random
from typing import Annotated, Literal

import jsonschema
import pydantic
import pytest

from beamgap.backends.custom import CustomModel
from beamgap.errors import InvalidRequest, LimitExceeded, NoSequence
from beamgap.rules.json import JsonSchema
from tests.rules.letters import Letters, can_write
from tests.support.local import decode

ASCII = CustomModel(Letters(string.printable)).tokenizer.spelling
NUMBERS = [
    f"{sign}{whole}{rest}"
    for sign, whole in product(["", "-"], [*range(13), 20, 99, 100, 101, 250, 1000])
    for rest in ["", *(f".{n}" for n in range(10)), *(f".{n:02}" for n in (0, 1, 5, 10, 25, 50, 70, 75, 99)), ".750"]
] + ["1e-3", "2.5e-1", "7E-01", "1.25e+1", "1e0", "-3e2", "9.9e1", "-1.5e-2"]


def validator(schema):
    return jsonschema.Draft202012Validator(schema, format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)


def reachable(schema):
    """Whether each character of a text is let through in turn, and the text may end there."""
    try:
        constraint = JsonSchema(schema, ASCII)
    except NoSequence:
        return lambda text: False
    states = {"": constraint.start}

    def state_after(text):
        if text not in states:
            state, token = state_after(text[:-1]), ASCII.names.index(text[-1])
            allowed = state is not None and token in constraint.mask(state).only
            states[text] = constraint.advance(state, token) if allowed else None
        return states[text]

    return lambda text: (state := state_after(text)) is not None and constraint.may_end(state)


def random_number(random):
    bounds = sorted(round(random.uniform(-1, 1) * random.choice([1, 3, 120]), random.randint(0, 2)) for _ in "ab")
    names = [random.choice([side, f"exclusive{side.title()}"]) for side in ("minimum", "maximum")]
    schema = {name: bound for name, bound in zip(names, bounds, strict=True) if random.random() < 0.85}
    if random.random() < 0.3:
        schema["multipleOf"] = random.choice([0.25, 0.5, 2, 3, 5, 2.5, 20])
    return {"type": random.choice(["number", "number", "integer"]), **schema}


def test_exactly_the_valid_numbers_can_be_reached():
    valid_count = 0
    for seed in range(150):
        schema = random_number(Random(seed))
        reach, is_valid = reachable(schema), validator(schema).is_valid
        for text in NUMBERS:
            # An integer has no point, and a multiple no exponent. Their values are reached without.
            other_form = ("e" in text.lower() and "multipleOf" in schema) or (
                schema["type"] == "integer" and not text.lstrip("-").isdigit()
            )
            expected = is_valid(json.loads(text)) and not other_form
            assert reach(text) == expected, (schema, text)
            valid_count += expected
    assert valid_count > 10_000


def random_schema(random, depth=0):
    kind = random.choice(["number", "number", "enum", "date", *(["object", "array", "union"] * (2 - depth))])
    if kind == "object":
        properties = {name: random_schema(random, depth + 1) for name in random.sample("abc", random.randint(1, 3))}
        extras = random.choice([{}, {}, {"minProperties": 2}, {"maxProperties": 1}, {"additionalProperties": False}])
        return {"type": "object", "properties": properties, "required": list(properties)[::2], **extras}
    if kind == "array":
        items = random_schema(random, depth + 1)
        return {"type": "array", "items": items, "minItems": random.randint(0, 2), "maxItems": 3, "uniqueItems": True}
    if kind == "union":
        return {random.choice(["anyOf", "oneOf"]): [random_schema(random, depth + 1) for _ in range(2)]}
    return {"number": random_number(random), "enum": {"enum": ["a", "ab", 1, None]}}.get(
        kind, {"type": "string", "format": "date"}
    )


def test_every_output_validates():
    outputs = 0
    for seed in range(120):
        schema, model = random_schema(Random(seed)), CustomModel(Letters('0123456789.-e{}[]",: abcnul', seed))
        try:
            reply = decode(model, json_schema=schema, n_best=4, max_tokens=80, max_nodes=40, include=["optimum"])
        except NoSequence:
            continue
        for sequence in [*reply["sequences"], reply["optimum"]["sequence"]]:
            validator(schema).validate(json.loads(sequence["text"]))
            outputs += 1
    assert outputs > 350


OPEN = {"properties": {"año": {"type": "integer"}}, "additionalProperties": {"type": "string"}}
OPTIONAL = {"properties": {name: {"const": 1} for name in "abcde"}}
TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}, "required": ["kids"]}
BASE = {"$defs": {"Base": {"properties": {"a": {"type": "integer"}}, "required": ["a"]}}}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (OPEN, ['{"año": 1, "b": "x"}'], ['{"a\\u00f1o": "x"}', '{"año": "x"}', '{"b": "x", "b": "y"}']),
        ({"type": "object"}, ['{"a": {"a": 1}, "b\\u00f1": 2}'], ['{"a": 1, "a": 1}', '{"a": 1, "\\u0061": 1}']),
        ({"properties": {"a": {}}}, ['{"a": {"b": 1}}', "{ }"], ['{"b": 1}', '{"a": 1, "b": 1}', "{  }"]),
        ({"format": "date"}, ['"2024-02-29"', '"2000-02-29"'], ['"2023-02-29"', '"1900-02-29"', '"0000-01-01"']),
        ({"format": "date-time"}, ['"2024-02-29T23:59:59.5+01:00"'], ['"2023-02-29T00:00:00Z"', '"2024-01-01"']),
        ({"const": 2**53 + 1}, [str(2**53 + 1)], [str(2**53)]),
        ({"type": "integer", "minimum": -(2**63), "maximum": 2**63 - 1}, [str(2**63 - 1), "7"], [str(2**63)]),
        ({"type": "integer", "exclusiveMinimum": 10**30}, [str(10**30 + 1)], [str(10**30)]),
        ({"type": "number", "minimum": 5e-324, "maximum": 1.7e308}, ["0.001", "1e99"], ["0", "-1"]),
        ({"type": "number", "exclusiveMaximum": 0.75}, ["0.7499"], ["0.750", "0.74999999999999999999"]),
        ({"type": "number", "multipleOf": 0.01}, ["0.07", "12.50", "12.5"], ["0.075"]),
        ({"oneOf": [{"type": "integer"}, {"minimum": 5}]}, ["3", "5.5"], ["7"]),
        ({"uniqueItems": True}, ["[[1, 1], [1, 1, 2], true, 1]"], ['["a", "a"]', "[1, 1.0]"]),
        (OPTIONAL | {"minProperties": 2, "maxProperties": 3}, ['{"a": 1, "e": 1}'], ['{"c": 1}', "{}"]),
        (TREE, ['{"kids": [{"kids": []}, {"kids": [{"kids": []}]}]}'], ['{"kids": [{}]}']),
        (BASE | {"allOf": [{"$ref": "#/$defs/Base"}, {"required": ["b"]}]}, ['{"a": 1, "b": []}'], ['{"a": 1}']),
        ({"patternProperties": {"^n": {"type": "integer"}}} | OPEN, ['{"n1": 1, "x": "a"}'], ['{"n1": "a"}']),
        ({"type": "string", "pattern": r"^(?!^[-+.]*$)[+-]?\d*\.?\d*$"}, ['"1.5"'], ['"."', '"a"']),
        ({"items": [{"type": "null"}], "additionalItems": False}, ["[null]"], ["[null, 1]", "[1]"]),
        ({"enum": [[1, {"a": 0.5}], "x"], "x-note": 1, "example": 2}, ['[1,{"a": 0.50}]', '"x"'], ["[1]"]),
    ],
)
def test_texts(schema, valid, invalid):
    assert [text for text in valid + invalid if can_write(text, json_schema=schema)] == valid


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    lives: int = pydantic.Field(ge=0, le=2**63 - 1, deprecated=True, examples=[9])


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]
    friends: list[Dog] = []


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        (Annotated[Cat | Dog, pydantic.Field(discriminator="kind")], '{"kind": "dog", "friends": [{"kind": "dog"}]}'),
        (set[Colour], '["red", "blue"]'),
        (dict[Colour, float], '{"blue": 1.5, "red": 2}'),
        (dict[Annotated[str, pydantic.Field(pattern="^a", max_length=3)], int], '{"abc": 1}'),
        (tuple[int, str], '[1, "a"]'),
        (decimal.Decimal, "12.50"),
        (Fraction, '"1/3"'),
        (datetime.timedelta, '"P3DT4H"'),
        (pydantic.UUID4, f'"{uuid.UUID(int=7, version=4)}"'),
        (pathlib.Path, '"a/b"'),
        (bytes, '"a"'),
        (pydantic.Base64Str, '"YQ=="'),
        (pydantic.SecretStr, '"a"'),
        (pydantic.HttpUrl, '"https://example.com/a"'),
        (ipaddress.IPv4Network, '"10.0.0.0/8"'),
        (pydantic.Json[list[int]], '"[1]"'),
    ],
)
def test_what_pydantic_writes(annotation, text):
    adapter = pydantic.TypeAdapter(annotation)
    adapter.validate_json(text)
    assert can_write(text, json_schema=adapter.json_schema())


def test_greedy_is_not_led_into_repeating_an_item_of_a_set():
    schema = pydantic.TypeAdapter(Annotated[set[Colour], pydantic.Field(min_length=2)]).json_schema()
    for seed in range(8):
        reply = decode(CustomModel(Letters('[]",redblu', seed)), json_schema=schema, beam_width=1, include=[])
        assert sorted(json.loads(reply["best"]["text"])) == ["blue", "red"]


def chain(count, link):
    definitions = {str(n): link({"$ref": f"#/$defs/{n + 1}"}) for n in range(count)}
    return {"$ref": "#/$defs/0", "$defs": definitions | {str(count): {"type": "null"}}}


def nested(schema, depth=50):
    return nested({"items": schema}, depth - 1) if depth else schema


@pytest.mark.parametrize(
    ("schema", "error", "words"),
    [
        (chain(60, nested), LimitExceeded, "Through its references, the schema is nested over 400 deep"),
        (chain(1500, lambda link: link), LimitExceeded, "nested over 400 deep"),
        (chain(40, lambda link: {"oneOf": [{"items": link}] * 2}), LimitExceeded, "paths through its unions"),
        ({"allOf": [{"anyOf": [{"minimum": 1}, {"maximum": n}]} for n in range(30)]}, LimitExceeded, "combinations"),
        ({"prefixItems": [{}] * 5000, "type": "array"}, LimitExceeded, "grammar is nested"),
        ({"$ref": "https://example.com/schema.json"}, InvalidRequest, r"/json_schema/\$ref: .*no schema inside"),
        ({"properties": {"a": {"minimum": "1"}}}, InvalidRequest, "/json_schema/properties/a/minimum: .*not a JSON"),
        ({"not": {"type": "null"}}, InvalidRequest, "'not' cannot be enforced"),
        (TREE | {"properties": {"kids": {"$ref": "#"}}}, NoSequence, "No text satisfies"),
    ],
)
def test_refusals(schema, error, words):
    with pytest.raises(error, match=words):
        decode(CustomModel(Letters(string.printable)), json_schema=schema)


def test_many_definitions_that_refer_to_one_another():
    links = [{f"k{step}": {"$ref": f"#/$defs/{(n + step) % 60}"} for step in (1, 7)} for n in range(60)]
    schema = {"$ref": "#/$defs/0", "$defs": {str(n): {"type": "object", "properties": links[n]} for n in range(60)}}
    assert can_write('{"k1": {"k7": {}}, "k7": {}}', json_schema=schema)


def test_properties_share_a_rule_only_if_they_mean_the_same():
    schema = {"properties": {"a": {"const": 1, "title": "A"}, "b": {"const": True}, "c": {"const": 1, "title": "C"}}}
    assert can_write('{"a": 1, "b": true, "c": 1}', json_schema=schema)
    assert not can_write('{"a": 1, "b": 1}', json_schema=schema)
    assert not can_write('{"b": true, "c": true}', json_schema=schema)


def test_long_lists():
    assert can_write('"w4999"', json_schema={"enum": [f"w{n}" for n in range(5000)]})
    assert can_write('{"k999": 1}', json_schema={"properties": {f"k{n}": {"const": 1} for n in range(1000)}})
