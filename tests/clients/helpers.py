"""Running the command, and a server that says only what it is told to."""

import csv
import json
import os
import pty
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import ROOT
from tests.support.tools import need

BEAMGAP = [sys.executable, "-m", "beamgap"]
COMMAND = [*BEAMGAP, "decode"]
ENV = {name: value for name, value in os.environ.items() if not name.startswith("BEAMGAP_")}


def beamgap(*arguments, stdin=b"", env=None):
    done = subprocess.run(
        [*BEAMGAP, *map(str, arguments)], input=stdin, capture_output=True, cwd=ROOT, env=ENV | (env or {}), timeout=600
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr
    return done


decode, sweep, score = (partial(beamgap, command) for command in ("decode", "sweep", "score"))


def on_a_terminal(*arguments):
    """All that the command shows there."""
    ours, theirs = pty.openpty()
    env, shown = ENV | {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "120"}, b""
    with subprocess.Popen([*BEAMGAP, *map(str, arguments)], stdout=theirs, stderr=theirs, cwd=ROOT, env=env):
        os.close(theirs)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def words(text):
    """Each line, with its padding taken out."""
    return [" ".join(line.split()) for line in text.splitlines()]


def answers(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def json_lines(requests):
    return "".join(json.dumps(request) + "\n" for request in requests).encode()


def output(*command, **options):
    """What a command prints. It must succeed."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def copy_typescript(root):
    """The example and the schema, laid out under `root` as in the checkout."""
    need("npm")
    shutil.copy(ROOT / "openapi.json", root)
    built = shutil.ignore_patterns("node_modules", "dist", "openapi.d.ts")
    return shutil.copytree(ROOT / "examples/typescript", root / "examples/typescript", ignore=built)


@contextmanager
def scripted(*replies):
    """Answers with each (status, headers, body) in turn, then with the last. Gives its URL and the bodies it got."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = replies[min(len(received), len(replies) - 1)]
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()
