"""Puts the application together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import cast

from fastapi import FastAPI, Request, Response
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route
from starlette.types import ASGIApp

from beamgap import heap
from beamgap.api import openapi
from beamgap.api.metrics import Metrics
from beamgap.api.middleware import Envelope
from beamgap.api.responses import json_response
from beamgap.api.routes import router
from beamgap.serving.service import Service

_PLAYGROUND = Path(__file__).parent.parent / "playground"
_OWN_ORIGIN_ONLY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'"}


class App(FastAPI):
    def __init__(self, service: Service) -> None:
        # The searches take no parameter but the request, so they can skip FastAPI's work on parameters.
        routes = [
            Route(route.path, route.endpoint, methods=["POST"]) if route.methods == {"POST"} else route
            for route in cast(list[APIRoute], router.routes)
        ]
        super().__init__(
            routes=[*routes],
            lifespan=_lifespan,
            openapi_url=None,
            redirect_slashes=False,
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self.state.service = service
        self.state.metrics = Metrics(service.gate)
        service.on_pass = self.state.metrics.record_pass

        # Links are relative, so the pages work under a proxy's path too.
        spec = cache(lambda: openapi.document(router))
        self.add_route("/openapi.json", lambda _: json_response(spec()))
        self.add_route("/docs", _docs)
        self.add_route("/", lambda _: FileResponse(_PLAYGROUND / "index.html", headers=_OWN_ORIGIN_ONLY))
        self.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
        self.mount("/playground", StaticFiles(directory=_PLAYGROUND))

    def build_middleware_stack(self) -> ASGIApp:
        """Ours alone: the stock layers answer errors in plain text, with no CORS headers."""
        paths = {route.path for route in self.routes if isinstance(route, Route)}
        return Envelope(AsyncExitStackMiddleware(self.router), paths, self.state.service.settings, self.state.metrics)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    chores = [asyncio.create_task(app.state.service.catalog.load_required()), asyncio.create_task(heap.keep_tidy())]
    yield
    for chore in chores:
        chore.cancel()
    app.state.service.close()


def _docs(request: Request) -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="beamgap",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="swagger/favicon.png",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
