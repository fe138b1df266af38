"""Tables."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import httpx
import numpy as np
from hmmlearn.hmm import CategoricalHMM
lazy import pyctcdecode

from beamgap.backends.tables.presets import PRESETS
from benchmarks.common import header, ms, race, ratio, row, sender
from tests.support.server import free_port, serving, wait_until
from tests.tables.test_ctc import peaked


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


def _matrices(random):
    """Of 1,000 states, each with a first row for the start."""
    shape = 1001, 1000
    absorbing = random.random(shape)
    absorbing[1] = np.eye(1000)[0]
    return {
        "Random": random.random(shape),
        "Every value equal": np.ones(shape),
        "Peaked rows": random.gamma(0.05, size=shape),
        "Two values": random.permuted(np.tile([1.0, 2.0], (1001, 500)), axis=1),
        "Sticky states": random.random(shape) + np.eye(*shape, -1) * random.uniform(500, 5000, 1000),
        "Sticky, and all else equal": 1 + np.eye(*shape, -1) * 9000,
        "One absorbing state": absorbing,
    }


@contextmanager
def _served(tables):
    """Their ids are 0, 1 and so on."""
    with tempfile.TemporaryDirectory() as folder:
        for index, table in enumerate(tables):
            Path(folder, f"{index}.json").write_text(json.dumps(table))
        with serving(*(f"--model={file}" for file in Path(folder).iterdir())) as server:
            yield server


def n_best():
    """A served 1,000-state matrix, 100 steps, the default reply (ms)"""
    matrices = _matrices(np.random.default_rng(0))
    header("Matrix", "The best", "The 10 best", "Ratio")
    with _served(map(chain, matrices.values())) as server:
        for index, name in enumerate(matrices):
            calls = [sender(server, model=str(index), max_tokens=100, n_best=count) for count in (1, 10)]
            replies, (one, ten) = race(*calls, rounds=11)
            assert [json.loads(reply)["optimum"]["proven_count"] for reply in replies] == [1, 10]
            row(name, ms(one), ms(ten), ratio(ten / one))


def hidden_markov_model(moves, emits):
    """As our table, and as hmmlearn's model."""
    table, theirs = chain(moves), CategoricalHMM(len(emits))
    theirs.startprob_, theirs.transmat_ = np.array(table["start"]), np.array(table["matrix"])
    theirs.emissionprob_ = emits / emits.sum(1, keepdims=True)
    rows = zip(table["vocabulary"], theirs.emissionprob_.tolist(), strict=True)
    return table | {"emissions": {state: dict(enumerate(row)) for state, row in rows}}, theirs


def hmm():
    """A served hidden Markov model of 1,000 states and 50 symbols, with `include: ["optimum"]` (ms)"""
    random = np.random.default_rng(0)
    matrices, shape = _matrices(random), (1000, 50)
    emissions = {"random": random.random(shape), "peaked": random.gamma(0.1, size=shape)}
    cases = [(name, "random") for name in matrices] + [(name, "peaked") for name in ("Random", "Sticky states")]
    models = [hidden_markov_model(matrices[moves], emissions[emits]) for moves, emits in cases]
    header("Transitions", "Emissions", "Observations", "beamgap", "hmmlearn", "Ratio")
    with _served(table for table, _ in models) as server:
        for index, length in [*((index, 100) for index in range(len(cases))), (0, 1000)]:
            observed, _ = models[index][1].sample(length, random_state=0)
            (reply, (logprob, _)), (ours, theirs) = race(
                sender(server, model=str(index), observations=observed.ravel().tolist(), include=["optimum"]),
                partial(models[index][1].decode, observed),
                rounds=11,
            )
            optimum = json.loads(reply)["optimum"]
            assert optimum["proven"] and np.isclose(optimum["sequence"]["logprob"], logprob), "the optimums differ"
            row(*cases[index], f"{length:,}", ms(ours), ms(theirs), ratio(theirs / ours))


def ctc():
    """An inline CTC matrix of peaked rows and 32 labels, with `include: ["optimum"]` (ms)"""
    if not find_spec("pyctcdecode"):  # It asks for NumPy 1, and works with 2.
        sys.exit("This part needs pyctcdecode: `.venv/bin/pip install --no-deps pyctcdecode pygtrie`.")
    header(
        "Rows",
        "The beam alone",
        "With the optimum",
        "Nodes",
        "Proven",
        "pyctcdecode",
        "Our time ÷ theirs",
        "Our ln p − theirs",
    )
    with serving() as server:
        for frames in (400, 4000):
            table = peaked(frames, 32)
            peer = pyctcdecode.build_ctcdecoder(table["vocabulary"])
            (_, reply, text), (beam, ours, theirs) = race(
                sender(server, table=table, include=[]),
                sender(server, table=table, include=["optimum"]),
                partial(peer.decode, np.array(table["steps"])),
                rounds=5,
            )
            optimum = json.loads(reply)["optimum"]
            [their_best] = server.ok("/v1/score", table=table, sequences=[text], add_eos=True)["sequences"]
            lead = optimum["sequence"]["logprob"] - their_best["logprob"]
            assert lead > -1e-9 or not optimum["proven"], "pyctcdecode found a better text"
            proof = f"{optimum['nodes']:,}", optimum["proven"]
            row(f"{frames:,}", ms(beam), ms(ours), *proof, ms(theirs), ratio(ours / theirs), f"{lead:.2f}")
