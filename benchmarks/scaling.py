"""Everything else, at one size and at about ten times that."""

import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import BART, GPT2, STORY, clock, fixed_length, header, ms, race, ratio, row, sender
from benchmarks.features import common_words
from benchmarks.memory import high_water
from benchmarks.peers import prompt_of
from benchmarks.tables import chain
from tests.support.server import serving


def _matrix(states, digits=7):
    table = chain(np.random.default_rng(1).random((states + 1, states)))
    return table | {"matrix": np.round(table["matrix"], digits).tolist()}


def scaling():
    """Ten times the input (ms, and the growth of peak memory in MiB)"""
    words, small = common_words(10_000), _matrix(40)
    ties = {"transitions": {"": {"a": 0.5, "b": 0.5}, "a": {"a": 0.7, "b": 0.3}, "b": {"a": 0.3, "b": 0.7}}}
    gpt2 = {"model": GPT2, "prompt": "The cat sat on the"}
    cases = {
        "Inline matrix, 1 and 10 MB": ((305, 965), lambda n: {"table": _matrix(n)}),
        "Table, width 102 and 1,024": ((102, 1024), lambda n: {"table": small, "beam_width": n, "max_tokens": 60}),
        "Table, 410 and 4,096 steps": ((410, 4096), lambda n: {"table": small, "max_tokens": n}),
        "The same, full of ties": ((410, 4096), lambda n: {"table": ties, "max_tokens": n}),
        "GPT-2's default reply, 102 and 1,024 nodes": ((102, 1024), lambda n: gpt2 | {"max_nodes": n}),
        "GPT-2, 90 and 900 prompt tokens": ((90, 900), lambda n: fixed_length(GPT2, prompt_of(GPT2, n))),
        "GPT-2, 90 and 900 new tokens": ((90, 900), lambda n: fixed_length(GPT2, "Once", tokens=n)),
        "GPT-2, width 13 and 128": ((13, 128), lambda n: fixed_length(GPT2, "Once", n)),
        "GPT-2, 1,000 and 10,000 choices": (
            (1000, 10_000),
            lambda n: gpt2 | {"choices": [f" {word}." for word in words[:n]]},
        ),
        "GPT-2, 100 and 1,000 banned words": ((100, 1000), lambda n: gpt2 | {"banned": words[:n]}),
        "GPT-2, scoring 100 and 1,000 texts": (
            (100, 1000),
            lambda n: gpt2 | {"sequences": [f" {w} by the door." for w in words[:n]]},
        ),
        "BART's beam, 90 and 900 source tokens": (
            (400, 4400),
            lambda n: {"model": BART, "prompt": (STORY * 4)[:n], "include": []},
        ),
        "BART's default reply": ((400, 4400), lambda n: {"model": BART, "prompt": (STORY * 4)[:n]}),
        "A custom backend, 40 and 400 tokens": (
            (40, 400),
            lambda n: {"model": "letters", "min_tokens": n, "max_tokens": n},
        ),
    }
    header("Work", "Small", "Large", "Ratio", "Memory, small", "Large", "Kept afterwards")
    with serving("--model", GPT2, "--model", BART, "--model", "letters=examples.letters:Letters") as server:
        process = psutil.Process(server.process.pid)
        for name, (sizes, request) in cases.items():
            times, growth = [], []
            for body in map(request, sizes):
                before = process.memory_info().rss >> 20
                Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Resets the peak.
                call = sender(server, "/v1/score" if "sequences" in body else "/v1/decode", **body)
                first = clock(call)
                times.append(first if first > 2 else race(call)[1][0])
                growth.append(high_water(process.pid) - before)
            time.sleep(1.5)
            row(name, *map(ms, times), ratio(times[1] / times[0]), *growth, (process.memory_info().rss >> 20) - before)


def start():
    """From the command to `/ready` (ms)"""
    header("Serving", "Time")
    for name, flags in (
        ("Tables, with torch not loaded", []),
        ("GPT-2", ["--model", GPT2]),
        ("BART", ["--model", BART]),
    ):
        began = time.perf_counter()
        with serving(*flags):
            row(name, ms(time.perf_counter() - began))
