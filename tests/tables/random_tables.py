"""Seeded random tables of every shape, rich in ties, zeros, end tokens and missing rows."""

from fractions import Fraction
from itertools import product

from tests.support.oracle import Oracle

PALETTES = [
    [0, 0.1, 0.3, 0.9, 0.5, "1/3", 1],
    [0.25, 0.5, 1],
    [0.5],
    [0, 0, 0.5],
    [0.1, 0.2, 0.3, 0.4, 0.6, "30%"],
    [0.3, "0.30000000000000000001", "0.29999999999999999999"],
]


def random_table(random):
    tokens = random.sample(["a", "b", "ab", "Z", "é"], random.randint(2, 3))
    counts = random.random() < 0.2
    palette = [0, 1, 2, 3, 1.5] if counts else random.choice(PALETTES)
    table = {"values": "counts" if counts else "weights"}
    shape = random.choice(["prefixes", "transitions", "matrix", "steps"])

    def listed():
        return random.choices(palette, k=len(tokens))

    def keyed():
        return {token: random.choice(palette) for token in tokens if random.random() < 0.85}

    if shape == "prefixes":
        rows, keys = {}, [()]
        for key in keys:
            rows[" ".join(key)] = row = keyed()
            keys += [(*key, token) for token in row if len(key) < 4 and random.random() < 0.85]
    elif shape == "transitions":
        keys = [
            key
            for n, odds in ((1, 0.85), (2, 0.3), (3, 0.1))
            for key in product(tokens, repeat=n)
            if random.random() < odds
        ]
        rows = {" ".join(key): keyed() for key in [(), *keys]}
    else:
        rows = [listed() for _ in range(len(tokens) if shape == "matrix" else random.randint(1, 6))]
        table |= {"vocabulary": tokens} | ({"start": listed()} if shape == "matrix" else {})
    offered = tokens if isinstance(rows, list) else sorted({token for row in rows.values() for token in row})
    if offered and random.random() < 0.6:
        table["eos"] = random.sample(offered, 2 if len(offered) > 2 and random.random() < 0.2 else 1)
    return table | {shape: rows}, tokens


def random_request(random, constrained):
    table, tokens = random_table(random)
    longest = random.randint(1, 6)
    request = {
        "table": table,
        "max_tokens": longest,
        "min_tokens": random.choice([0, 0, random.randint(0, longest)]),
        "length_penalty": random.choice([0, 0, 0, 0.7, 1.3, -0.6]),
        "length_form": random.choice(["power", "gnmt"]),
        "early_stopping": random.choices([True, "heuristic", False], [2, 3, 5])[0],
    }
    plain = [token for token in tokens if token not in table.get("eos", [])]
    if (
        "prefixes" not in table
        and random.random() < 0.3
        and row_of(table, (first := random.choice(plain),)) is not None
    ):
        request["prompt"] = first

    def phrase(most):
        return " ".join(random.choices(plain, k=random.randint(1, most)))

    if constrained:
        length = random.randint(1, 3)
        drawn = {
            "no_repeat_ngram_size": random.randint(1, 3),
            "banned": [phrase(3) for _ in range(random.randint(1, 2))],
            "stop": [random.choice([phrase(2), "b", "a a", "b ", " "]) for _ in range(random.randint(1, 2))],
            "starts_with": phrase(2),
            "choices": [phrase(3) if "eos" in table else " ".join(random.choices(plain, k=length)) for _ in range(4)],
        }
        request |= dict(random.sample(sorted(drawn.items()), random.choice([1, 1, 2, 3])))
    return request


def random_required(random, request):
    table = request["table"]
    rows = table.get("prefixes") or table.get("transitions") or {}
    tokens = table.get("vocabulary") or sorted({*row for row in rows.values()}) or ["a"]
    plain = [token for token in tokens if token not in table.get("eos", [])] or ["unknown"]

    def phrase():
        return " ".join([*random.choices(plain, k=random.choice([0, 0, 1])), random.choice(tokens)])

    return [[phrase() for _ in range(random.choice([1, 1, 2]))] for _ in range(random.randint(1, 2))]


def row_of(table, history):
    """The probabilities that follow `history`, or None where the table has no row."""
    if "prefixes" in table:
        row = table["prefixes"].get(" ".join(history))
    elif "transitions" in table:
        keys = [" ".join(history[at:]) for at in range(len(history))] or [""]
        row = next((table["transitions"][key] for key in keys if key in table["transitions"]), None)
    else:
        if "steps" in table:
            values = table["steps"][len(history)] if len(history) < len(table["steps"]) else None
        else:
            values = table["matrix"][table["vocabulary"].index(history[-1])] if history else table["start"]
        row = values and dict(zip(table["vocabulary"], values, strict=True))
    if row is None:
        return None
    exact = {token: Fraction(str(value).replace("%", "/100")) for token, value in row.items()}
    total = (sum(exact.values()) or 1) if table["values"] == "counts" else 1
    return {token: value / total for token, value in exact.items()}


def oracle_for(request):
    table, history = request["table"], tuple(request.get("prompt", "").split())
    ends = table.get("eos", [])
    return Oracle(
        lambda tokens: row_of(table, history + tokens) or {},
        " ".join,
        str.split,
        ends,
        request,
        history=history,
        needs_end=bool(ends),
    )


def summary(sequence):
    return sequence and (tuple(sequence["tokens"]), sequence["fraction"], sequence["finish_reason"], sequence["text"])


def expected(oracle, paths):
    """What `summary` should give for each."""
    return [(path.tokens, str(path.p), path.finish, oracle.output(path)) for path in paths]
