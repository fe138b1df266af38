"""The application as an object, in this process."""

import asyncio
import gc
import mimetypes

import httpx
import pytest
from starlette.middleware.gzip import GZipMiddleware

from beamgap.api.app import create_app
from beamgap.runtime.service import Service
from beamgap.settings import Settings
from beamgap_schemas import Table
from tests.support.server import wait_until


def call(app, method, path, **options):
    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://own") as http:
            return await http.request(method, path, **options)

    return asyncio.run(send())


def test_added_middleware_runs():
    app = create_app(Service(Settings()))
    app.add_middleware(GZipMiddleware)
    reply = call(app, "POST", "/v1/decode", json={"model": "cat-sat"})
    assert (reply.headers["Content-Encoding"], reply.json()["best"]["text"]) == ("gzip", "rug and purred")


def test_a_script_gets_its_type_whatever_the_hosts_registry_says():
    mimetypes.add_type("text/plain", ".js")
    reply = call(create_app(Service(Settings())), "GET", "/playground/main.js")
    assert reply.headers["Content-Type"].startswith("text/javascript")
    assert reply.headers["Cache-Control"] == "no-cache"


LARGE = {"context": "a" * 40_000}  # So that it is read on a thread.


@pytest.mark.parametrize("padding", [{}, LARGE], ids=["small", "large"])
@pytest.mark.parametrize(
    "fields",
    [
        {"table": {"vocabulary": ["a"], "steps": [[]] * 3}},
        {"table": {"vocabulary": ["a"], "steps": [[]] * 300}},
        {"table": {"vocabulary": ["a", "b"], "matrix": [[0.9, 0.9], [0.1, 0.1]]}},
        {"table": {"transitions": {"": {"a": "x"}}}},
        {"table": {"transitions": {"": {"a": 1}}, "emissions": {"a": {"x": 2}}}},
        {"table": {"csv": ",a,b\na,1,x\nb,0,1"}},
        {"table": {"vocabulary": ["a", "_"], "blank": "_", "steps": [[2, 2]]}},
        {"table": {"transitions": {"": {"a": 1}}}, "prompt": "b"},
        {"table": {"transitions": {"": {"a": 1}}}, "banned": ["a"]},
    ],
)
def test_a_refused_request_is_freed_without_the_garbage_collector(fields, padding):
    """A large one would keep its memory outside the budget, and then stall a full collection."""
    app = create_app(Service(Settings()))
    gc.disable()
    try:
        before = tables_in_memory()
        reply = call(app, "POST", "/v1/decode", json=fields | {"table": fields["table"] | padding})
        assert reply.status_code == 422
        wait_until(lambda: tables_in_memory() <= before, 2)
    finally:
        gc.enable()


def tables_in_memory():
    return sum(type(each) is Table for each in gc.get_objects(generation=0))
