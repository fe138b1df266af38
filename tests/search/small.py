"""A tree over a small table, and a way to run a search on it with no scheduler."""

from fractions import Fraction
from math import log

from beamgap.rules.completion import Completion
from beamgap.rules.rules import Rules
from beamgap.search.node import Entry
from beamgap.search.rows import Page
from beamgap.search.scoring import Scorer
from beamgap.search.tree import Footprint, Tree
from beamgap.search.yields import Ledger

END = "."


class Small:
    """`rows` maps each prefix to its row, such as {"": "a 3/5, b 2/5"}. A token is a letter, and "." ends."""

    def __init__(self, rows, max_tokens, alpha=0.0, constraints=(), min_tokens=0):
        self._rows = {prefix: dict(entry.split() for entry in row.split(", ")) for prefix, row in rows.items()}
        rules = Rules(Completion([ord(END)], max_tokens, min_tokens), constraints)
        self.tree = Tree(rules, Scorer(alpha, "power", max_tokens), Ledger(), Footprint())
        self.asked = []
        """The prefixes whose rows were read, in order."""

    def run(self, search):
        try:
            while True:
                step = next(search)
                for row in step if isinstance(step, list) else ():
                    if row.is_waiting:
                        row.extend(self._read(row.query()))
        except StopIteration as stop:
            return stop.value

    def _read(self, query):
        node, mask, loaded, count, _ = query
        self.asked.append(text(node))
        row = {ord(token): Fraction(value) for token, value in self._rows.get(text(node), {}).items()}
        if mask:
            row = {t: p for t, p in row.items() if t not in mask.never and (mask.only is None or t in mask.only)}
        page = sorted(row, key=lambda token: (-row[token], token))[len(loaded) :][:count]
        return Page([Entry(token, *[log(row[token])] * 2, row[token].as_integer_ratio()) for token in page], len(row))


def text(node):
    return "".join(map(chr, node.tokens()))
