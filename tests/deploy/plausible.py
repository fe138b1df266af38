"""Narrows the request schemas, so that what is generated from them gets past validation and into the search.

From the published schemas, a generated request all but never names a served id or holds a sound table.
"""

WORDS = ["a", "b", "é", "the", "</s>"]
TEXT = {"enum": ["a", "b", "é", "the", "a b", "b a", "the a b"]}
VALUE = {"enum": [0, 0.1, 0.2, "1/5", "1/7", "20%", "0.15", 1e-300]}  # Five of them sum to at most 1.


def integers(low, high):
    return {"type": "integer", "minimum": low, "maximum": high}


def array(items, low, high):
    return {"type": "array", "items": items, "minItems": low, "maxItems": high}


def record(required, optional):
    properties = required | optional
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def tables():
    keyed = record({"a": VALUE, "</s>": VALUE}, dict.fromkeys(["b", "é", "the"], VALUE))
    listed = array(VALUE, len(WORDS), len(WORDS))
    vocabulary = {"const": WORDS}
    shapes = [
        {"prefixes": record({"": keyed, "a": keyed}, {"a a": keyed})},
        {"transitions": record(dict.fromkeys(["", "a", "b"], keyed), dict.fromkeys(["é", "the", "a b"], keyed))},
        {"vocabulary": vocabulary, "start": listed, "matrix": array(listed, len(WORDS), len(WORDS))},
        {"vocabulary": vocabulary, "steps": array(listed, 1, 5)},
    ]
    eos = {"eos": {"enum": ["</s>", ["</s>", "a"], []]}}
    values = {"values": {"enum": ["probabilities", "counts", "weights"]}}
    return {"anyOf": [record(shape | eos, values) for shape in shapes]}


def narrow(spec, served):
    """`served` is the list from /v1/models. The replies' schemas stay as they are."""
    shared = {
        "beam_width": integers(2, 8),
        "beam_widths": array(integers(1, 8), 1, 3),
        "n_best": integers(1, 2),
        "max_tokens": integers(2, 6),
        "min_tokens": integers(0, 2),
        "max_nodes": integers(1, 40),
        "pruned_per_step": integers(0, 100),
        "no_repeat_ngram_size": integers(0, 3),
        "banned": array(TEXT, 0, 2),
        "required": array({"anyOf": [TEXT, array(TEXT, 1, 2)]}, 0, 2),
        "stop": array(TEXT, 0, 2),
        "sequences": array({"anyOf": [TEXT, {"type": "string"}]}, 1, 3),
    }
    logits = array(array({"type": "number"}, len(WORDS), len(WORDS)), 1, 5)
    fixed = {"vocabulary": WORDS, "blank": "</s>", "values": "logits", "separator": " "}
    ctc = record({"steps": logits} | {name: {"const": value} for name, value in fixed.items()}, {})
    named = {"enum": [entry["id"] for entry in served if entry["kind"] == "table"]}
    models = [entry["id"] for entry in served if entry["kind"] != "table"]
    schemas = spec["components"]["schemas"]
    for name in ("DecodeRequest", "SweepRequest", "ScoreRequest"):
        published = schemas[name]["properties"]
        free = ("length_penalty", "length_form", "early_stopping", "include", "add_eos")
        common = shared | {field: published.get(field) for field in free}
        variants = [
            ({"model": named}, {}),
            ({"table": tables()}, {}),
            ({"table": tables()}, {"prompt": TEXT, "starts_with": TEXT, "choices": array(TEXT, 1, 3)}),
            ({"table": ctc}, {"choices": array(TEXT, 1, 3), "regex": {"enum": ["a+", "(the|é)*"]}}),
            ({"table": tables(), "observations": array(record({"a": VALUE}, {"b": VALUE}), 1, 5)}, {}),
        ]
        if models:
            text = {"type": "string", "maxLength": 12}
            source = {"model": {"enum": models}, "max_nodes": shared["max_nodes"], "max_tokens": shared["max_tokens"]}
            prompt = {"prompt": {"anyOf": [text, array(integers(0, 30_000), 1, 5)]}}
            message = record({"role": {"enum": ["system", "user", "assistant"]}, "content": text}, {})
            variants += [
                (source | {"messages": array(message, 1, 3)}, {}),
                (source | prompt, {"starts_with": text, "banned": array(text, 0, 2), "stop": text}),
                (source | prompt, {"choices": array(text, 1, 3)}),
                (source | prompt, {"regex": {"enum": ["[0-9]+", " (yes|no)", "é{2}", ".*", "a|", "\\w+\\."]}}),
                (source | prompt, {"json_schema": {"enum": [{}, {"type": "boolean"}, {"type": "integer"}]}}),
            ]
        needed = {field: shared[field] for field in schemas[name].get("required", ())}
        schemas[name] = {
            "anyOf": [
                record(only(published, needed | required), only(published, common | optional))
                for required, optional in variants
            ]
        }
    return spec


def only(published, fields):
    return {name: schema for name, schema in fields.items() if name in published}
