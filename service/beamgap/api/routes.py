"""The routes. They read their own bodies, so that limits apply before parsing and errors are problems."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from beamgap.api.body import read_body
from beamgap.api.openapi import documented
from beamgap.api.responses import json_response
from beamgap.api.stream import EventStream
from beamgap.backends.tables.presets import PRESETS
from beamgap.errors import ModelUnavailable, Overloaded
from beamgap.jobs.decode import Decode
from beamgap.jobs.score import Score
from beamgap.jobs.sweep import Sweep
from beamgap.jobs.task import Task
from beamgap.serving.describe import describe
from beamgap.serving.service import Call, Service
from beamgap_schemas import (
    DecodeReply,
    DecodeRequest,
    ModelInfo,
    ModelList,
    PromptRequest,
    ScoreReply,
    ScoreRequest,
    Status,
    SweepReply,
    SweepRequest,
)

router = APIRouter(generate_unique_id_function=lambda route: route.name)


@router.post("/v1/decode", **documented("Decoding", DecodeReply, DecodeRequest))
async def decode(request: Request) -> Response:
    """The winning sequence, every step's frontier, and the exhaustive optimum."""
    return await _answer(request, DecodeRequest, Decode)


@router.post("/v1/decode/stream", **documented("Decoding", None, DecodeRequest))
async def stream(request: Request) -> Response:
    """The same as server-sent events: each `frontier`, the `beam`, each better `optimum`, then the `result`.

    A bad request is an ordinary problem. A later failure is an `error` event.
    """
    return EventStream(await _admit(request, DecodeRequest, Decode))


@router.post("/v1/sweep", **documented("Decoding", SweepReply, SweepRequest))
async def sweep(request: Request) -> Response:
    """One input at several beam widths, against one optimum."""
    return await _answer(request, SweepRequest, Sweep)


@router.post("/v1/score", **documented("Decoding", ScoreReply, ScoreRequest))
async def score(request: Request) -> Response:
    """The probability of sequences that you supply."""
    return await _answer(request, ScoreRequest, Score)


@router.get("/v1/models", **documented("Models", ModelList))
def list_models(request: Request) -> Response:
    """Every table and model that is served."""
    service: Service = request.app.state.service
    entries = [describe(name, served, service.settings) for name, served in service.catalog.served.items()]
    return json_response({"object": "list", "data": entries})


@router.get("/v1/models/{id:path}", **documented("Models", ModelInfo))
def get_model(
    request: Request, id: Annotated[str, Path(description="May hold a slash.", examples=["cat-sat"])]
) -> Response:
    """One table or model. A built-in table comes with its definition."""
    service: Service = request.app.state.service
    entry = describe(id, service.catalog.find(id), service.settings)
    return json_response(entry | {"table": PRESETS[id][1]} if id in PRESETS else entry)


@router.get("/health", **documented("Operations", Status))
async def health() -> Response:
    """Whether the process is alive."""
    return json_response({"status": "ok"})


@router.get("/ready", **documented("Operations", Status))
async def ready(request: Request) -> Response:
    """Whether to send requests here: 503 until the named models have loaded, and from SIGTERM on."""
    service: Service = request.app.state.service
    if service.draining:
        raise Overloaded("The server is shutting down.")
    if missing := service.catalog.missing():
        raise ModelUnavailable(f"{len(missing)} of the named models have not loaded yet. The log says more.")
    return json_response({"status": "ok"})


@router.get("/metrics", tags=["Operations"], response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Counters and gauges for Prometheus."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)


async def _answer(request: Request, schema: type[PromptRequest], kind: Callable[..., Task]) -> Response:
    call = await _admit(request, schema, kind)
    try:
        return json_response(await call.run())
    finally:
        call.close()


async def _admit(request: Request, schema: type[PromptRequest], kind: Callable[..., Task]) -> Call[Any]:
    service: Service = request.app.state.service
    # Once the body is read, the only message left to receive is that the caller has gone.
    call = request.scope["state"]["call"] = Call[Any](service, request.receive)
    try:
        await call.admit(await read_body(request, call, service.settings), schema, kind)
    except BaseException:
        call.close()
        raise
    return call
