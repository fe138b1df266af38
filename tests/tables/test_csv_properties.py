"""Random tables come back from CSV as they went in, and take no more memory than was reserved."""

import csv
import io
import random
import tracemalloc

import pytest

from beamgap.backends.tables.compile import compile_table
from beamgap.backends.tables.reader import compiled_bytes
from beamgap.errors import InvalidRequest
from beamgap_schemas import Table
from tests.support.local import LIMITS, decode_or_problem

NAMES = ["dry", "wet road", "glacé", 'the "end"', "a,b", "x;y", "雨", "it's", "B2", "from", "next"]


def random_rows(rng):
    """Whole percentages, with gaps and zeros. Some rows are left out."""
    size = rng.randint(2, 6)
    states = rng.sample(NAMES, size) if rng.random() < 0.7 else list(map(str, rng.sample(range(9), size)))
    rows = {}
    for state in [""] * rng.randint(0, 1) + rng.sample(states, rng.randint(2, size)):
        targets = rng.sample(states, rng.choice([size, rng.randint(1, size)]))
        cuts = sorted(rng.choices(range(101), k=len(targets) - 1))
        rows[state] = {target: b - a for target, a, b in zip(targets, [0, *cuts], [*cuts, 100], strict=True)}
    return states, rows


def write(rng, states, rows):
    delimiter = rng.choice(",;\t")
    mark = rng.choice(".,")
    spell = rng.choice([str, "{}%".format, "{}/100".format, lambda n: f"{n / 100}", lambda n: f"{n / 100:.18e}"])
    cells = {state: {to: spell(n).replace(".", mark) for to, n in row.items()} for state, row in rows.items()}
    if rng.random() < 0.5:
        gap = rng.choice(["", "NA"])
        header = [rng.choice(["", "state"]), *states]
        lines = [[state, *(row.get(to, gap) for to in states)] for state, row in cells.items()]
    else:
        header = rng.choice([["from", "to", "p"], ["von", "nach", "Wert"], None])
        lines = [[state, to, cell] for state, row in cells.items() for to, cell in row.items()]
    if header and header[0] and rng.random() < 0.3:
        header, lines = ["", *header], [[at, *line] for at, line in enumerate(lines)]
    if rng.random() < 0.3:
        lines.insert(rng.randrange(len(lines)), [""] * len(lines[0]))
    title = [["Moves in 2024"], []] * (rng.random() < 0.3)
    file = io.StringIO(newline="")
    quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=end).writerows(
        [*title, *([header] if header else []), *lines]
    )
    return rng.choice(["", "\ufeff"]) + file.getvalue()


def paths(table, state):
    request = {"table": table | {"separator": "|"}, "prompt": state, "max_tokens": 1, "beam_width": 8, "n_best": 8}
    return [(s["tokens"], s["fraction"]) for s in decode_or_problem(request)["sequences"]]


def check_round_trip(seed):
    """Gives the problem, if the text was refused."""
    rng = random.Random(seed)
    states, rows = random_rows(rng)
    text = write(rng, states, rows)
    try:
        for state in rows:
            assert paths({"csv": text}, state) == paths({"transitions": rows, "values": "counts"}, state), (seed, text)
    except InvalidRequest as error:
        assert states[0].isdecimal(), (seed, text)
        return error.detail
    return None


def test_round_trip():
    """Only where the states are numbers can one layout pass for another, and that is seldom."""
    problems = list(filter(None, map(check_round_trip, range(500))))
    assert len(problems) <= 10
    assert all(problem.startswith("/table/csv: Line ") for problem in problems)


def matrix(size, cell):
    states = [f"s{at}" for at in range(size)]
    return "\n".join([",".join(["", *states]), *(",".join([state, *map(cell, range(size))]) for state in states)])


LARGE = {
    "a matrix": {"csv": matrix(100, lambda at: f"0.00{at}")},
    "gaps": {"csv": matrix(100, lambda at: f"{at + 10}" * bool(at))},
    "fractions": {"csv": matrix(60, lambda at: f"{at}/7")},
    "a state a line": {"csv": "".join(f"s{at},s{at + 1},2\n" for at in range(3000))},
    "a state a cell": {"csv": "".join(f",s{at}" for at in range(6000)) + "\ns0" + ",2" * 6000},
    "long keys": {"csv": "".join(f"{at}{'abcde' * 20},a,2\n" for at in range(100)), "separator": ""},
}


@pytest.mark.parametrize("fields", LARGE.values(), ids=LARGE)
def test_the_reserved_memory_is_enough_and_not_far_more(fields):
    table = Table(**fields)
    tracemalloc.start()
    try:
        compile_table(table, LIMITS)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= compiled_bytes(table) <= 6 * peak
