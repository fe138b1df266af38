"""The application as an object, in this process."""

import asyncio
import mimetypes

import httpx
from starlette.middleware.gzip import GZipMiddleware

from beamgap.api.app import create_app
from beamgap.runtime.service import Service
from beamgap.settings import Settings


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
