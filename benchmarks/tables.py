"""Tables."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx
import librosa
import numpy as np

from beamgap.backends.tables.presets import PRESETS
from benchmarks.common import header, ms, race, ratio, row, sender
from tests.support.server import free_port, serving, wait_until


def throughput():
    """cat-sat inline at width 3, the default reply (requests a second under wrk)"""
    if not shutil.which("wrk"):
        sys.exit("This part needs wrk: `apt-get install wrk`, or `brew install wrk`.")
    table = PRESETS["cat-sat"][1]
    rows = {key: table["prefixes"][key] for key in ("", "mat", "rug", "floor", "mat and", "mat ,", "rug and")}
    body, port = {"table": table | {"prefixes": rows}, "beam_width": 3}, str(free_port())
    empty = subprocess.Popen(
        [
            sys.executable,
            "-Wignore",
            "-m",
            "uvicorn",
            "benchmarks.empty_app:app",
            "--port",
            port,
            "--log-level",
            "error",
        ]
    )
    try:
        with serving() as server:
            wait_until(lambda: _listens(f"http://127.0.0.1:{port}"))
            assert server.ok(**body)["optimum"]["sequence"]["fraction"] == "21/125"
            header("Table", "beamgap", "An empty route", "Ratio")
            for name, fresh in (("The same table each time", False), ("Never the same table twice", True)):
                rounds = [
                    [_wrk(url, body, fresh) for url in (server.url, f"http://127.0.0.1:{port}")] for _ in range(5)
                ]
                ours, theirs = map(median, zip(*rounds, strict=True))
                row(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")
    finally:
        empty.kill()
        empty.wait()


def _listens(url):
    with suppress(httpx.TransportError):
        return httpx.get(url)


def _wrk(url, body, fresh):
    """With `fresh`, each request's table has another context."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(f"""
            local body, count = [[{json.dumps(body)}]], 0
            function request()
                count = count + {int(fresh)}
                return wrk.format("POST", nil, {{["Content-Type"] = "application/json"}}, (body:gsub("The", count)))
            end
        """)
        script.flush()
        report = subprocess.check_output(
            ["wrk", "-t1", "-c16", "-d3s", "-s", script.name, f"{url}/v1/decode"], text=True
        )
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])


def chain(weights):
    """A table whose first row of `weights` is the start."""
    rows = (weights / weights.sum(1, keepdims=True)).tolist()
    return {"vocabulary": [f"s{state:04}" for state in range(len(rows) - 1)], "start": rows[0], "matrix": rows[1:]}


def matrix():
    """A served 1,000-state matrix, 100 steps, the default reply (ms)"""
    random, shape = np.random.default_rng(0), (1001, 1000)
    absorbing = random.random(shape)
    absorbing[1] = np.eye(1000)[0]
    tables = {
        "Random": chain(random.random(shape)),
        "Every value equal": chain(np.ones(shape)),
        "Peaked rows": chain(random.gamma(0.05, size=shape)),
        "Two values": chain(random.permuted(np.tile([1.0, 2.0], (1001, 500)), axis=1)),
        "Sticky states": chain(random.random(shape) + np.eye(*shape, -1) * random.uniform(500, 5000, 1000)),
        "One absorbing state": chain(absorbing),
    }
    header("Matrix", "beamgap", "librosa", "Ratio", "Against our time on the random one")
    with tempfile.TemporaryDirectory() as folder:
        for index, table in enumerate(tables.values()):
            Path(folder, f"{index}.json").write_text(json.dumps(table))
        with serving(*(f"--model={file}" for file in Path(folder).iterdir())) as server:
            times = []
            for index, (name, table) in enumerate(tables.items()):
                moves, start = np.array(table["matrix"]), np.array(table["start"])
                (reply, (_, logprob)), (ours, theirs) = race(
                    sender(server, model=str(index), max_tokens=100),
                    lambda: librosa.sequence.viterbi(np.ones((1000, 100)), moves, p_init=start, return_logp=True),  # noqa: B023
                    rounds=5,
                )
                optimum = json.loads(reply)["optimum"]
                assert optimum["proven"] and np.isclose(optimum["sequence"]["logprob"], logprob), "the optimums differ"
                times.append(ours)
                row(name, ms(ours), ms(theirs), ratio(theirs / ours), ratio(ours / times[0]))
