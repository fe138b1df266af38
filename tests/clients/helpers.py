"""Running the command, and a server that says only what it is told to."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import ROOT
from tests.support.tools import need

COMMAND = [sys.executable, "-m", "beamgap", "decode"]
ENV = {name: value for name, value in os.environ.items() if not name.startswith("BEAMGAP_")}


def decode(*arguments, stdin=b"", env=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, cwd=ROOT, env=ENV | (env or {}), timeout=600
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr
    return done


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
