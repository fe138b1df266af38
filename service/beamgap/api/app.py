"""Puts the application together."""

import asyncio
import gc
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from beamgap import heap
from beamgap.api import openapi
from beamgap.api.guard import Guard
from beamgap.api.metrics import Metrics
from beamgap.api.middleware import Recorder
from beamgap.api.responses import handle_error, json_response
from beamgap.api.routes import router
from beamgap.errors import BeamgapError
from beamgap.runtime.service import Service

_PLAYGROUND = Path(__file__).parent.parent / "playground"
_OWN_ORIGIN_ONLY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; media-src blob:; base-uri 'none'"
}
# Some Windows registries say that a script is plain text, and a browser then refuses to run it.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        routes=[*router.routes],
        lifespan=_lifespan,
        exception_handlers={BeamgapError: handle_error, HTTPException: handle_error},
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    app.state.metrics = metrics = Metrics(service)
    service.on_pass = metrics.record_pass
    service.on_load = gc.freeze  # torch alone has a million objects, which every full collection would visit.

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    # Links are relative, so the pages work under a proxy's path too.
    spec = cache(lambda chat_model: openapi.document(router, service.catalog.served, chat_model))
    app.add_route("/openapi.json", lambda _: json_response(spec(_chat_model(service))))
    app.add_route("/docs", _docs)
    app.add_route("/", lambda _: FileResponse(_PLAYGROUND / "index.html", headers=_OWN_ORIGIN_ONLY))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/playground", StaticFiles(directory=_PLAYGROUND))

    app.add_middleware(Guard, settings=service.settings)
    app.add_middleware(Recorder, paths={getattr(route, "path", "") for route in app.routes}, metrics=metrics)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    chores = service.catalog.load_required(), heap.keep_tidy(lambda: not service.budget.reserved)
    tasks = [asyncio.create_task(chore) for chore in chores]
    yield
    for task in tasks:
        task.cancel()
    service.close()


def _chat_model(service: Service) -> str | None:
    """The first that takes `messages`. That is known only once it has loaded."""
    return next((name for name, served in service.catalog.served.items() if served.traits.has_chat_template), None)


def _docs(request: Request) -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="beamgap",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="swagger/favicon.png",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
