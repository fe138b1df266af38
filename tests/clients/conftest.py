import socket

import pytest

from tests.support.server import serving


@pytest.fixture(scope="session")
def narrow():
    """A server with a key, room for one search and none waiting, and the backends of `toys`."""
    models = [f"--model={name}=tests.clients.toys:{name}" for name in ("slow", "broken")]
    with serving("--api-key=secret", "--max-running=1", "--max-waiting=0", *models) as running:
        yield running


@pytest.fixture(params=["in process", "on a server"])
def where(request, server):
    return [] if request.param == "in process" else ["--url", server.url]


@pytest.fixture
def dead_url():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
