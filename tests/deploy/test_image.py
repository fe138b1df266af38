"""Builds the `tables` image, starts it as Compose does, and calls it."""

import gc
import warnings
from contextlib import ExitStack, closing, suppress

import docker
import httpx
import pytest

from tests.support.server import ROOT, wait_until


def connect():
    # The library leaves the socket of a failed connection open, which would fail whichever test collects it.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        with suppress(docker.errors.DockerException):
            return docker.from_env(timeout=600)
        gc.collect()
    return None


@pytest.fixture
def engine():
    if not (client := connect()):
        pytest.skip("no Docker engine answers, and building and running the image needs one")
    with closing(client):
        yield client


@pytest.fixture
def container(engine):
    with ExitStack() as cleanup:
        image, _ = engine.images.build(path=str(ROOT), target="tables", forcerm=True)
        if not image.tags:  # Otherwise it came from the cache, and is someone's own.
            cleanup.callback(image.remove)
        started = engine.containers.run(
            image.id,
            detach=True,
            environment={"BEAMGAP_API_KEY": "secret"},
            ports={"8000/tcp": ("127.0.0.1", None)},
            read_only=True,
            cap_drop=["ALL"],
        )
        cleanup.callback(started.remove, force=True, v=True)
        yield started


def test_the_image_decodes_a_table(container):
    def healthy():
        container.reload()
        assert container.status != "exited", container.logs().decode()
        return container.health == "healthy"

    wait_until(healthy, 120)
    url = f"http://127.0.0.1:{container.ports['8000/tcp'][0]['HostPort']}/v1/decode"
    body = {"model": "greedy-trap", "beam_width": 1}

    reply = httpx.post(url, json=body, headers={"Authorization": "Bearer secret"}).json()
    assert (reply["best"]["fraction"], reply["optimum"]["sequence"]["fraction"]) == ("3/10", "99/250")
    assert httpx.post(url, json=body).status_code == 401
    assert container.exec_run(["id", "-u"]).output == b"10001\n"
    container.stop(timeout=25)
    assert container.wait()["StatusCode"] == 0
