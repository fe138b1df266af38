"""Beam search on models."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import product
from statistics import geometric_mean, mean

from benchmarks.common import (
    GPT2,
    OPENINGS,
    SENTENCES,
    SMOL,
    T5,
    clock,
    fixed_length,
    header,
    ms,
    race,
    ratio,
    row,
    sender,
)
from benchmarks.peers import Apart, CTranslate2, Transformers, prompt_of, tokenizer
from tests.support.server import serving


def winner(reply):
    return json.loads(reply)["best"]["token_ids"]


def grid():
    """One request, 32 new tokens (ms)"""
    header("Model", "Prompt", "Width", "beamgap", "transformers", "Ratio", "CTranslate2", "Ratio")
    ratios, differences = [], []
    for name in (GPT2, SMOL, T5):
        plain, fast = Apart(Transformers, name), Apart(CTranslate2, name)
        spell = tokenizer(name).convert_ids_to_tokens
        with serving("--model", name) as server:
            for length, width in product((16, 256), (4, 8)):
                prompt = prompt_of(name, length)
                (reply, reference, [tokens]), (ours, *theirs) = race(
                    sender(server, **fixed_length(name, prompt, width)),
                    partial(plain.generate, prompt, width),
                    partial(fast.generate, [spell(prompt)], width),
                )
                assert winner(reply) == reference, "beamgap's tokens are not those of transformers"
                assert len(tokens) == 32, "CTranslate2 did other work"
                differences.append(tokens != spell(reference))
                ratios.append([seconds / ours for seconds in theirs])
                cells = (cell for seconds in theirs for cell in (ms(seconds), ratio(seconds / ours)))
                row(name.split("/")[1], length, width, ms(ours), *cells)
    means = (cell for column in zip(*ratios, strict=True) for cell in ("", f"**{ratio(geometric_mean(column))}**"))
    row("Geometric mean", "", "", "", *means)
    print(f"\nCells whose tokens differ from transformers': beamgap 0, CTranslate2 {sum(differences)}, of 12.")


def clients():
    """16 clients at once on GPT-2, width 4, 32 new tokens (ms)"""
    prompts = [prompt_of(GPT2, 16, " ".join((SENTENCES * 2)[at:])) for at in range(16)]
    spell, peer = tokenizer(GPT2).convert_ids_to_tokens, CTranslate2(GPT2)
    spelt = [spell(prompt) for prompt in prompts]
    with serving("--model", GPT2) as server, ThreadPoolExecutor(16) as pool:
        calls = [sender(server, **fixed_length(GPT2, prompt)) for prompt in prompts]
        (replies, _, batched), (ours, in_turn, as_batch) = race(
            lambda: list(pool.map(lambda call: call(), calls)),
            lambda: [peer.generate([prompt], 4) for prompt in spelt],
            lambda: peer.generate(spelt, 4),
        )
        assert [winner(reply) for reply in replies] == [winner(call()) for call in calls], "company changed an answer"
    assert all(len(tokens) == 32 for tokens in batched), "CTranslate2 did other work"
    header("beamgap", "CTranslate2 in turn", "Ratio", "CTranslate2 as one batch", "Ratio")
    row(ms(ours), ms(in_turn), ratio(in_turn / ours), ms(as_batch), ratio(as_batch / ours))
    same = sum(spell(winner(reply)) == tokens for reply, tokens in zip(replies, batched, strict=True))
    print(f"\nThe two give the same tokens for {same} of the 16.")


@contextmanager
def repeating(*calls):
    stop = threading.Event()

    def repeat(call):
        while not stop.is_set():
            call()

    with ThreadPoolExecutor(len(calls)) as pool:
        loops = [pool.submit(repeat, call) for call in calls]
        try:
            stop.wait(0.3)
            yield
        finally:
            stop.set()
    for loop in loops:
        loop.result()


def company():
    """A short GPT-2 request beside heavy work (16 prompt tokens, 16 new, width 4)"""
    header("Beside", "Times as long as alone: mean", "Worst of 10")
    with serving("--model", GPT2) as server:
        short = sender(server, **fixed_length(GPT2, prompt_of(GPT2, 16), tokens=16))
        _, [alone] = race(short)
        heavy = {
            "900-token prompts": sender(server, **fixed_length(GPT2, prompt_of(GPT2, 900), tokens=2)),
            "Width 128": sender(server, **fixed_length(GPT2, "Once", 128)),
            "An optimum of 5,000 nodes": sender(server, model=GPT2, prompt="Once", max_nodes=5000),
            "A table at width 1,024": sender(server, model="repeat-loop", beam_width=1024, min_tokens=128, include=[]),
        }
        for name, calls in [*((name, [call]) for name, call in heavy.items()), ("All four", heavy.values())]:
            with repeating(*calls):
                times = [clock(short) / alone for _ in range(10)]
            row(name, ratio(mean(times)), ratio(max(times)))


def precision():
    """`--precision float16` against the default, on 30 prompts, width 4, 32 new tokens"""
    header("Model", "Speed-up", "Same winner", "Drift of its ln p: mean", "Largest")
    for name, task in ((GPT2, ""), ("google/flan-t5-small", "Continue the story: ")):
        with serving("--model", name) as exact, serving("--model", name, "--precision", "float16") as rough:
            bodies = [fixed_length(name, task + opening) for opening in OPENINGS]
            _, (slow, fast) = race(sender(exact, **bodies[0]), sender(rough, **bodies[0]))
            same, drifts = 0, []
            for body in bodies:
                best = rough.ok(**body)["best"]
                same += best["token_ids"] == exact.ok(**body)["best"]["token_ids"]
                [true] = exact.ok("/v1/score", model=name, prompt=body["prompt"], sequences=[best["token_ids"]])[
                    "sequences"
                ]
                drifts.append(abs(true["logprob"] - best["logprob"]))
            row(name.split("/")[1], ratio(slow / fast), f"{same} of 30", f"{mean(drifts):.3f}", f"{max(drifts):.3f}")
