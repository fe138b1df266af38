"""Timing, tables and prompts."""

import json
import time
from statistics import median

from beamgap.runtime.machine import usable_cpus

THREADS = usable_cpus()
GPT2, SMOL, T5 = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small"
BART = "facebook/bart-large-cnn"

STORY = """The harbour town of Kessock depends on a single ferry, and last winter the ferry broke down for eleven \
weeks. The council had been warned about the engine two years earlier, but the money went to a new sea wall instead. \
Without the boat, children could not reach the secondary school on the mainland, so lessons moved to the church hall. \
A retired engineer taught mathematics in the mornings and repaired fishing nets in the afternoons. Fresh food came by \
helicopter twice a week, whenever the wind allowed it to land on the football field. The only shop began to ration \
milk and flour, and neighbours kept a list of who needed medicine most urgently. Prices rose sharply at first, then \
fell again when the fishermen agreed to carry supplies for nothing. In February a storm tore the roof from the old \
warehouse and flooded forty houses along the quay. Nobody was hurt, although several families spent a month sleeping \
in the hotel. The government finally sent a replacement vessel in early spring, along with a minister who promised a \
bridge. Few people believed him, because the same promise had been made in three earlier elections. An inquiry later \
found that the repair would have cost less than one week of the emergency flights. The council leader resigned on the \
day that the report was published. Since then the town has bought a second boat with money raised by its own \
residents. Visitors have returned in larger numbers than before, partly because of the newspaper stories. The school \
has kept its morning classes in the church hall, where the engineer still teaches on Fridays."""
SENTENCES = [sentence.removesuffix(".") + "." for sentence in STORY.split(". ")]
OPENINGS = [" ".join(sentence.split()[:words]) for words in (4, 7) for sentence in SENTENCES[:15]]


def clock(run):
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def race(*runs, rounds=3):
    """Each run's result, from a warm-up, and its median seconds. They take turns, so noise hits all alike."""
    results, times = [run() for run in runs], [[] for _ in runs]
    for _ in range(rounds):
        for run, taken in zip(runs, times, strict=True):
            time.sleep(0.05)  # The last one's idle threads spin for a moment.
            taken.append(clock(run))
    return results, [median(taken) for taken in times]


def sender(server, path="/v1/decode", /, **body):
    """A call that returns the reply's bytes. Writing and reading JSON is the caller's time, not ours."""
    content = json.dumps(body).encode()
    return lambda: server.http.post(path, content=content).raise_for_status().content


def fixed_length(model, prompt, width=4, tokens=32):
    return {
        "model": model,
        "prompt": prompt,
        "beam_width": width,
        "min_tokens": tokens,
        "max_tokens": tokens,
        "include": ["frontiers"],
    }


def header(*names):
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ms(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.01 else f"{1000 * seconds:.1f}"


def ratio(value):
    return f"{value:.2f}×"
