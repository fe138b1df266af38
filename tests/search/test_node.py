from fractions import Fraction
from random import Random

from beamgap.search import node as module
from beamgap.search.node import Node, compare_probability, compare_tokens, log_ratio

RATIOS = [(1, 10), (9, 10), (3, 10), (3 * 10**20 + 1, 10**21)]


def sign(a, b):
    return (a > b) - (a < b)


def test_order_matches_fractions_and_lists_on_both_sides_of_the_size_limit(monkeypatch):
    monkeypatch.setattr(module, "_EXACT_BITS", 40)
    random, root = Random(0), Node.root()
    exact, children = {root: Fraction(1)}, {}
    while len(exact) < 600:
        parent, token = random.choice(list(exact)[-12:]), random.randrange(4)
        node = children.setdefault((parent, token), Node(parent, token, log_ratio(RATIOS[token]), RATIOS[token]))
        exact[node] = exact[parent] * Fraction(*RATIOS[token])
    nodes = sorted(list(exact)[1:], key=exact.get)
    assert any(node.residue for node in nodes) and any(node.fraction for node in nodes)
    for at, a in enumerate(nodes):
        for b in [*nodes[at : at + 4], random.choice(nodes)]:
            assert sign(compare_probability(a, b), 0) == sign(exact[b], exact[a])
            assert sign(compare_tokens(a, b), 0) == sign(a.tokens(), b.tokens())
