"""Sends the odd requests one by one, and watches what each does to the others."""

import threading
import time
from pathlib import Path

import httpx
import orjson
import psutil

from benchmarks.common import header, ms, row
from benchmarks.memory import high_water
from tests.support import odd_requests
from tests.support.server import wait_until

TIMEOUT = 4
RESERVED = "beamgap_memory_reserved_bytes"
_NOISE_MIB = 32  # What a process's heap moves by on its own.


class Watcher(threading.Thread):
    """Asks for `/health` and the reserved memory again and again."""

    def __init__(self, server):
        super().__init__()
        self.server, self.is_done = server, threading.Event()
        self.waits, self.reserved = [], 0

    def run(self):
        with httpx.Client(base_url=self.server.url, timeout=120) as http:
            while not self.is_done.wait(0.005):
                began = time.perf_counter()
                http.get("/health")
                self.reserved = max(self.reserved, int(self.server.metric(RESERVED)) >> 20)
                self.waits.append(time.perf_counter() - began)  # Of both, since a stall can fall on either.


def send(server, path, body):
    """Its status, its seconds from parsing on, the worst wait of `/health`, and MiB reserved and taken."""
    content, process = orjson.dumps(body | {"timeout": TIMEOUT}), psutil.Process(server.process.pid)
    time.sleep(3.5)  # The server trims its heap every three seconds.
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before, watcher = process.memory_info().rss >> 20, Watcher(server)
    watcher.start()
    began = time.perf_counter()
    response = server.http.post(path, content=content)
    seconds = time.perf_counter() - began
    wait_until(lambda: not server.metric(RESERVED), 120)
    watcher.is_done.set()
    watcher.join()
    outcome = response.json().get("code") or (response.json().get("optimum") or {}).get("stopped", "scored")
    worst = max(watcher.waits, default=0)
    return outcome, len(content), seconds, worst, watcher.reserved, high_water(process.pid) - before


def survey(server, names=()):
    """Prints a row for each request. Returns each check, and whether it held."""
    header("Request", "KB", "Outcome", "ms", "Worst `/health`, ms", "MiB reserved", "MiB taken")
    late, greedy, stalling = [], [], []
    server.ok(model=odd_requests.GPT2, json_schema={"type": "integer"}, banned=["a"], starts_with="1")
    for name, build in (odd_requests.TABLES | odd_requests.REFUSED | odd_requests.MODELS).items():
        if names and not any(part in name for part in names):
            continue
        outcome, size, seconds, worst, reserved, taken = send(server, *build())
        row(name, f"{size // 1000:,}", outcome, ms(seconds), ms(worst), reserved, taken)
        parsing = size / 2**20 * 0.06  # Parsing a body holds everything up, for at most about so long.
        late += [name] * (seconds > TIMEOUT + 1 + parsing)
        stalling += [name] * (worst > 0.1 + parsing)
        greedy += [name] * (taken > 2 * reserved + _NOISE_MIB)
    return {
        f"no odd request overran its timeout by a second {late or ''}": not late,
        f"none held /health for 100 ms beyond its parsing {stalling or ''}": not stalling,
        f"none took twice the memory that it reserved {greedy or ''}": not greedy,
    }
