"""Puts the application together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from beamgap.api import openapi
from beamgap.api.metrics import Metrics
from beamgap.api.middleware import Envelope
from beamgap.api.responses import json_response
from beamgap.api.routes import router
from beamgap.errors import MethodNotAllowed, NotFound
from beamgap.serving.service import Service

_PLAYGROUND = Path(__file__).parent.parent / "playground"
_OWN_ORIGIN_ONLY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'"}


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        loading = asyncio.create_task(service.catalog.load_required())
        yield
        loading.cancel()
        service.close()

    app = FastAPI(routes=router.routes[:], lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.state.service = service
    app.state.metrics = metrics = Metrics(service.gate)
    service.on_pass = metrics.record_pass
    app.add_middleware(Envelope, settings=service.settings, metrics=metrics)
    app.add_exception_handler(HTTPException, _raise_problem)

    # Links are relative, so the pages work under a proxy's path too.
    spec = cache(lambda: openapi.document(router))
    app.add_route("/openapi.json", lambda _: json_response(spec()))
    app.add_route("/docs", _docs)
    app.add_route("/", lambda _: FileResponse(_PLAYGROUND / "index.html", headers=_OWN_ORIGIN_ONLY))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/playground", StaticFiles(directory=_PLAYGROUND))
    return app


def _docs(request: Request) -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="beamgap",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="swagger/favicon.png",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )


async def _raise_problem(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code != 405:
        raise NotFound("There is no such route. They are listed at /docs.")
    allowed = (error.headers or {}).get("Allow", "GET")
    problem = MethodNotAllowed(f"This route takes {allowed} only.")
    problem.headers = {"Allow": allowed}
    raise problem
