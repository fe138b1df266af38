from fractions import Fraction
from random import Random

from beamgap.search.exact import log_ratio
from beamgap.search.node import Entry, Node, compare_objectives, compare_tokens

RATIOS = [(1, 10), (9, 10), (3, 10), (3 * 10**20 + 1, 10**21)]


def sign(a, b):
    return (a > b) - (a < b)


def test_order_matches_fractions_and_lists_on_both_sides_of_the_size_limit(monkeypatch):
    monkeypatch.setattr("beamgap.search.exact._MOST_BITS", 40)
    monkeypatch.setattr("beamgap.search.exact._SMALL", 1000)
    random, root = Random(0), Node.root()
    exact, children = {root: Fraction(1)}, {}
    while len(exact) < 600:
        parent, token = random.choice(list(exact)[-12:]), random.randrange(4)
        node = children.setdefault(
            (parent, token), Node(parent, Entry(token, *[log_ratio(RATIOS[token])] * 2, RATIOS[token]))
        )
        exact[node] = exact[parent] * Fraction(*RATIOS[token])
    nodes = sorted(list(exact)[1:], key=exact.get)
    assert any(node.residues for node in nodes) and any(node.fraction for node in nodes)
    for at, a in enumerate(nodes):
        for b in [*nodes[at : at + 4], random.choice(nodes)]:
            assert sign(compare_objectives(a, b), 0) == sign(exact[b], exact[a])
            assert sign(compare_tokens(a, b), 0) == sign(a.tokens(), b.tokens())
