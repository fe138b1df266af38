"""Random tables against brute force in fractions."""

from random import Random

import pytest

from tests.support.local import decode_or_problem, score, sweep
from tests.tables.random_tables import expected, oracle_for, random_request, row_of, summary


@pytest.mark.parametrize("constrained", [False, True])
def test_frontiers_and_sequences(constrained):
    for seed in range(1200):
        random = Random(seed)
        width, pruned = random.choice([1, 2, 2, 3, 5]), random.choice([0, 2, 100])
        request = random_request(random, constrained)
        request |= {"beam_width": width, "n_best": random.randint(1, width), "pruned_per_step": pruned}
        oracle, reply = oracle_for(request), decode_or_problem(request)
        best, steps = oracle.beam(width, request["n_best"])

        assert [summary(sequence) for sequence in reply["sequences"]] == expected(oracle, best), request
        assert len(reply["frontiers"]) == len(steps), request
        ranks = {}
        for frontier, step in zip(reply["frontiers"], steps, strict=True):
            ranks |= {path.tokens: rank for rank, (path, _) in enumerate(step, 1)}
            hidden = [path for path, status in step if status == "pruned"][pruned:]
            assert frontier["candidate_count"] == len(step), request
            assert [
                (c["rank"], c["parent"], c["preview"], c["fraction"], c["status"]) for c in frontier["candidates"]
            ] == [
                (ranks[path.tokens], ranks.get(path.tokens[:-1]), " ".join(path.tokens), str(path.p), status)
                for path, status in step
                if path not in hidden
            ], request
        for sequence, path in zip(reply["sequences"], best, strict=True):
            assert sequence["ranks"] == [ranks[path.tokens[:n]] for n in range(1, len(path.tokens) + 1)]
            assert [summary(reply["greedy"])] == (expected(oracle, oracle.beam(1)[0]) or [None]), request


@pytest.mark.parametrize("constrained", [False, True])
def test_optimum(solver, constrained):
    missed = 0
    for seed in range(2000, 3500):
        random = Random(seed)
        request = random_request(random, constrained) | {"beam_width": random.choice([1, 1, 2])}
        oracle, reply = oracle_for(request), decode_or_problem(request)
        (complete, prefixes), (beam, steps) = oracle.everything(), oracle.beam(request["beam_width"])
        optimum = reply["optimum"]

        assert optimum["proven"], request
        assert [summary(optimum["sequence"])] == (expected(oracle, complete[:1]) or [None]), request
        beaten = bool(complete) and (not beam or oracle.better(complete[0], beam[0]))
        assert optimum["matches_beam"] is (not beaten if complete else None), request
        lost = (
            {"step": n, "rank": rank}
            for n, step in enumerate(steps, 1)
            for rank, (path, status) in enumerate(step, 1)
            if beaten and status == "pruned" and path.tokens == complete[0].tokens[:n]
        )
        assert optimum["lost_at"] == next(lost, None), request
        missed += beaten

        if beam:
            history = tuple(request.get("prompt", "").split())
            rowless = [path for path in prefixes if row_of(request["table"], history + path.tokens) is None]
            kept = [path for step in steps for path, status in step if status == "kept"]
            warned = any(warning["code"] == "missing_row" for warning in reply["warnings"])
            possible = [path for path in rowless if path in kept or not oracle.hopeless(path, complete[0])]
            certain = [path for path in possible if path in kept or path.p > complete[0].p]
            assert bool(certain) <= warned <= bool(possible), request
    assert missed > 50


def test_a_budget_keeps_the_bound_honest():
    unproven = 0
    for seed in range(4000, 4800):
        random = Random(seed)
        request = random_request(random, True) | {"beam_width": 1, "max_nodes": random.randint(1, 8)}
        oracle, optimum = oracle_for(request), decode_or_problem(request)["optimum"]
        complete, _ = oracle.everything()
        assert optimum["nodes"] <= request["max_nodes"]
        if optimum["proven"]:
            assert [summary(optimum["sequence"])] == (expected(oracle, complete[:1]) or [None]), request
        elif complete and complete[0].p:
            unproven += 1
            assert optimum["stopped"] == "max_nodes"
            assert optimum["upper_bound"] >= oracle.score(complete[0]) - 1e-12, request
    assert unproven > 50


def test_sweep_and_score():
    for seed in range(5000, 5300):
        request = random_request(Random(seed), seed % 2)
        oracle, reply = oracle_for(request), sweep(**request, beam_widths=[3, 1, 2])
        complete, _ = oracle.everything()
        for width, entry in zip([3, 1, 2], reply["widths"], strict=True):
            assert [summary(entry["best"])] == (expected(oracle, oracle.beam(width)[0]) or [None]), request
        assert [summary(reply["optimum"]["sequence"])] == (expected(oracle, complete[:1]) or [None]), request
        if complete:
            given = [list(path.tokens) for path in complete]
            scored = score(table=request["table"], prompt=request.get("prompt"), sequences=given)["sequences"]
            assert [sequence["fraction"] for sequence in scored] == [str(path.p) for path in complete], request
