"""A real nginx on deploy/nginx.conf, with only its addresses and paths replaced."""

import re
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.server import ROOT, free_port, wait_until
from tests.support.tools import need


def configuration(port, replica_ports, folder):
    def each_replica(match):
        return " ".join(f"server 127.0.0.1:{replica}{match[1]}" for replica in replica_ports)

    text = (ROOT / "deploy/nginx.conf").read_text().replace("/tmp/", f"{folder}/")
    text, upstreams = re.subn(r"server beamgap:8000(.*;)", each_replica, text)
    text, listeners = re.subn(r"listen 8080", f"listen 127.0.0.1:{port}", text)
    assert upstreams == listeners == 1
    return text


@contextmanager
def proxying(*replica_ports):
    """Yields a client of the proxy."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as http:
        Path(folder).chmod(0o755)  # Under root, the workers are another user.
        file = Path(folder, "nginx.conf")
        file.write_text(configuration(port, replica_ports, folder))
        process = subprocess.Popen([need("nginx"), "-c", file, "-g", "daemon off;"], env={})

        def answers():
            assert process.poll() is None, "nginx refused its configuration"
            with suppress(httpx.TransportError):
                return http.get("/metrics")

        try:
            wait_until(answers)
            yield http
        finally:
            process.terminate()
            process.wait()
