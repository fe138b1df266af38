"""A real `beamgap serve` process on a free loopback port."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]


@dataclass
class Server:
    url: str
    port: int
    process: subprocess.Popen
    log: Path
    http: httpx.Client

    def post(self, path="/v1/decode", /, **body):
        return self.http.post(path, json=body)

    def ok(self, path="/v1/decode", /, **body):
        response = self.post(path, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def metric(self, name):
        """One sample, named with its labels. 0 if it has not been written yet."""
        samples = dict(line.rsplit(" ", 1) for line in self.http.get("/metrics").text.splitlines())
        return float(samples.get(name, 0))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@contextmanager
def serving(*flags, env=None, python=sys.executable, cwd=ROOT, wait_for="/ready"):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BEAMGAP_")}
    command = [python, "-m", "beamgap", "serve", "--port", str(port), *map(str, flags)]
    with tempfile.NamedTemporaryFile(suffix=".log") as log, httpx.Client(base_url=url, timeout=900) as http:
        process = subprocess.Popen(command, env=inherited | (env or {}), cwd=cwd, stdout=log, stderr=log)

        def answers():
            assert process.poll() is None, Path(log.name).read_text()
            with suppress(httpx.TransportError):
                return http.get(wait_for).status_code == 200

        try:
            wait_until(answers, 900)
            yield Server(url, port, process, Path(log.name), http)
        finally:
            process.kill()
            process.wait()
