"""Mixed requests at twice capacity, with hang-ups, against a server started here. Exits 1 if a check fails."""

import argparse
import asyncio
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import get_context

import httpx
import orjson
import psutil

from beamgap.settings import Settings
from benchmarks.odd import survey
from tests.support.server import serving, wait_until

GPT2, T5 = "openai-community/gpt2", "google-t5/t5-small"
DECODE, STREAM, SWEEP, SCORE = "/v1/decode", "/v1/decode/stream", "/v1/sweep", "/v1/score"
SMALL_TABLE = {"model": "cat-sat", "beam_width": 3}

HANG_UPS = SHORT_TIMEOUTS = 0.1  # Shares of all requests.
MODEL_TOLERANCE = 1e-3
WARM_UP = 120  # Seconds in which the queue fills and the allocators find their size.
MOST_GROWTH = 0.05
GAUGES = ("beamgap_requests_running", "beamgap_requests_waiting", "beamgap_memory_reserved_bytes")


def random_table(size):
    rng = random.Random(size)
    start, *matrix = ([rng.randint(1, 999) for _ in range(size)] for _ in range(size + 1))
    return {"vocabulary": [f"w{n}" for n in range(size)], "start": start, "matrix": matrix, "values": "counts"}


def mix():
    """Each request's path and body."""
    medium, large = random_table(12), random_table(200)
    cat = {"model": GPT2, "prompt": "The cat sat on the"}
    house = {"model": T5, "prompt": "translate English to German: The house is wonderful."}
    story = "It was late, and the rain had not stopped since morning. " * 8
    return [
        (DECODE, SMALL_TABLE),
        (STREAM, {"model": "short-bias", "length_penalty": 1}),
        (SWEEP, {"model": "wider-is-worse"}),
        (SCORE, {"model": "cat-sat", "sequences": ["mat and purred", "rug by the"]}),
        (DECODE, {"table": medium, "max_tokens": 8, "no_repeat_ngram_size": 2, "banned": ["w3"], "max_nodes": 5000}),
        (STREAM, {"table": medium, "max_tokens": 64, "beam_width": 32}),
        (DECODE, {"table": large, "max_tokens": 48, "beam_width": 16}),
        (SWEEP, {"table": large, "max_tokens": 16}),
        (DECODE, {**cat, "max_tokens": 3}),
        (STREAM, {**cat, "max_tokens": 12, "no_repeat_ngram_size": 2, "banned": ["floor"], "max_nodes": 32}),
        (DECODE, {"model": GPT2, "prompt": story + "Then", "max_tokens": 8, "stop": ".", "include": ["greedy"]}),
        (DECODE, {"model": GPT2, "prompt": "The capital of France is", "choices": [" Paris.", " Rome."], "n_best": 2}),
        (DECODE, {"model": GPT2, "prompt": "World War II ended in", "regex": " [0-9]{4}"}),
        (SWEEP, {**cat, "max_tokens": 4, "beam_widths": [1, 2, 5], "max_nodes": 32}),
        (SCORE, {**cat, "sequences": [" mat.", " floor, asleep."]}),
        (DECODE, {**house, "length_penalty": 0}),
        (STREAM, {**house, "starts_with": "Dieses", "beam_width": 2, "max_nodes": 32}),
        (SCORE, {**house, "sequences": ["Das Haus ist wunderbar."], "add_eos": True}),
    ]


@dataclass
class Case:
    path: str
    body: dict
    alone: dict
    """The reply of an idle server."""

    def agrees(self, reply):
        tolerance = MODEL_TOLERANCE if self.body.get("model") in (GPT2, T5) else 0
        pairs = [(beams(reply, tolerance), beams(self.alone, tolerance))]
        if is_proven(reply):
            pairs.append((reply["optimum"]["sequence"], self.alone["optimum"]["sequence"]))
        return all(equal(one, other, tolerance) for one, other in pairs)


def is_proven(reply):
    return bool(reply.get("optimum") and reply["optimum"]["proven"])


def beams(reply, tolerance):
    """The parts of a reply that do not depend on how far the optimum got."""
    frontiers = reply.get("frontiers") or []
    if tolerance:  # Candidates that nearly tie may swap, which leaves the score at each rank as it was.
        frontiers = [[candidate["logprob"] for candidate in step["candidates"]] for step in frontiers]
    widths = [width["best"] for width in reply.get("widths", [])]
    return [reply.get("sequences"), reply.get("greedy"), widths, frontiers]


def equal(one, other, tolerance):
    match one, other:
        case _ if one == other:
            return True
        case float(), float():
            return abs(one - other) <= tolerance
        case list(), list():
            return len(one) == len(other) and all(equal(a, b, tolerance) for a, b in zip(one, other, strict=True))
        case dict(), dict():
            return one.keys() == other.keys() and all(equal(one[key], other[key], tolerance) for key in one)
    return False


def read(response):
    """A reply's status and document. Those of a stream are in its last event."""
    if not response.headers["Content-Type"].startswith("text/event-stream"):
        return response.status_code, orjson.loads(response.content)
    name, data = response.content.splitlines()[-3:-1]
    document = orjson.loads(data.removeprefix(b"data: "))
    return 200 if name == b"event: result" else document.get("status", "cut-off stream"), document


class Load:
    def __init__(self, url, cases):
        self.outcomes = Counter()
        self.wrong = Counter()
        self.proofs = 0
        self._cases = cases
        self._rng = random.Random(0)
        self._url = url

    async def capacity(self):
        """Requests a second, with as many callers as the server runs at once."""
        callers = Settings().max_running
        batch = self._cases * 12
        self._rng.shuffle(batch)
        remaining = iter(batch)

        async def call(http):
            for case in remaining:
                await self._send(http, case)

        began = time.monotonic()
        async with self._client() as http:
            await asyncio.gather(*(call(http) for _ in range(callers)))
        return len(batch) / (time.monotonic() - began)

    async def offer(self, rate, seconds):
        """Requests arrive at random, and never wait for an earlier one's reply."""
        due, end = time.monotonic(), time.monotonic() + seconds
        async with self._client() as http, asyncio.TaskGroup() as requests:
            while (due := due + self._rng.expovariate(rate)) < end:
                await asyncio.sleep(due - time.monotonic())
                requests.create_task(self._send(http, self._rng.choice(self._cases)))

    def _client(self):
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=16)
        return httpx.AsyncClient(base_url=self._url, limits=limits, timeout=2 * Settings().timeout)

    async def _send(self, http, case):
        rng, body = self._rng, case.body
        patience = rng.uniform(0, 3) if rng.random() < HANG_UPS else None
        if rng.random() < SHORT_TIMEOUTS:
            body = body | {"timeout": rng.uniform(0.05, 3)}
        try:
            async with asyncio.timeout(patience):
                status, reply = read(await http.post(case.path, content=orjson.dumps(body)))
        except TimeoutError:
            status = "hung up"
        except httpx.TransportError as error:
            status = type(error).__name__
        self.outcomes[status] += 1
        if status == 200:
            self.proofs += is_proven(reply)
            if not case.agrees(reply):
                self.wrong[self._cases.index(case)] += 1


def watch(url, pid, seconds):
    """The seconds and statuses of two light requests, and the server's memory over time.

    This runs in a process of its own, so that it never waits behind the load's callers.
    """
    answers, memory, began = {"/health": [], "small table": []}, [], time.monotonic()
    with httpx.Client(base_url=url, timeout=60) as http:
        probes = {"/health": lambda: http.get("/health"), "small table": lambda: http.post(DECODE, json=SMALL_TABLE)}
        while (now := time.monotonic() - began) < seconds:
            memory.append((now, psutil.Process(pid).memory_info().rss / 2**20))
            for name, probe in probes.items():
                time.sleep(0.05)
                sent = time.perf_counter()
                status = probe().status_code
                answers[name].append((time.perf_counter() - sent, status))
    return answers, memory


def median_between(memory, start, end):
    return statistics.median(mebibytes for at, mebibytes in memory if start <= at < end)


def listed(counts):
    return ", ".join(f"{name}: {count:,}" for name, count in counts.most_common())


def send_alone(server, path, body):
    status, reply = read(server.post(path, **body))
    assert status == 200, reply
    return Case(path, body, reply)


def soak(server, seconds):
    """Prints the figures. Returns each check, and whether it held."""
    load = Load(server.url, [send_alone(server, path, body) for path, body in mix()])
    capacity = asyncio.run(load.capacity())
    print(f"Capacity: {capacity:.1f} requests/s. Offering {2 * capacity:.1f} for {seconds} s.", flush=True)
    calibration, proofs = load.outcomes.copy(), load.proofs
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        watching = pool.submit(watch, server.url, server.process.pid, seconds)
        asyncio.run(load.offer(2 * capacity, seconds))
        answers, memory = watching.result()
    with suppress(AssertionError):  # The last hang-ups may still be on their way.
        wait_until(lambda: not any(map(server.metric, GAUGES)), 5)

    outcomes = load.outcomes - calibration
    print(f"Requests: {outcomes.total():,} ({listed(outcomes)})")
    print(f"Proven optimums: {load.proofs - proofs:,}")
    for name, pairs in answers.items():
        median, p99 = (1000 * sorted(pairs)[int(share * len(pairs))][0] for share in (0.5, 0.99))
        statuses = listed(Counter(status for _, status in pairs))
        print(f"{name}: median {median:.0f} ms, 99th percentile {p99:.0f} ms ({statuses})")
    minutes = [median_between(memory, start, start + 60) for start in range(0, int(memory[-1][0]), 60)]
    print("MiB by minute:", *(f"{size:.0f}" for size in minutes), f"(peak {max(size for _, size in memory):.0f})")
    for index, count in load.wrong.items():
        print(f"Request {index} of the mix got {count:,} replies that differ.")

    checks = {
        "only 200s, 503s and 504s": load.outcomes.keys() <= {200, 503, 504, "hung up"},
        "every beam and proven optimum as when sent alone": outcomes[200] > 0 and not load.wrong,
        "light requests always answered": all(status == 200 for pairs in answers.values() for _, status in pairs),
        "no error in the server's log": '"level":"error"' not in server.log.read_text(),
        "nothing left running, waiting or reserved": not any(map(server.metric, GAUGES)),
    }
    if seconds < 2 * WARM_UP:
        print(f"Memory and overload are judged only in a run of {2 * WARM_UP} s or more.")
        return checks
    middle = (WARM_UP + seconds) / 2
    growth = median_between(memory, middle, seconds) / median_between(memory, WARM_UP, middle) - 1
    return checks | {
        f"memory flat after {WARM_UP} s ({growth:+.1%} from the first half to the second)": growth <= MOST_GROWTH,
        "the server was overloaded": outcomes[503] > 0,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="How long the load lasts. Default: 600.")
    seconds = parser.parse_args().seconds
    if seconds < 10:
        parser.error("--seconds must be at least 10")
    with serving("--model", GPT2, "--model", T5) as server:
        checks = soak(server, seconds) | survey(server)
    for name, held in checks.items():
        print("ok    " if held else "FAILED", name)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
