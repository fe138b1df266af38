"""The routes. They read their own bodies, so that limits apply before parsing and errors are problems."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from beamgap.api.body import read_body
from beamgap.api.openapi import documented
from beamgap.api.responses import JSON, PacedResponse, json_response, problem_response
from beamgap.api.stream import HEADERS, server_sent_events
from beamgap.errors import NoSequence
from beamgap.runtime.call import SMALL_BYTES, Call
from beamgap.runtime.service import Service
from beamgap.wire.operations import DECODE, SCORE, SWEEP, Operation
from beamgap_schemas import (
    DecodeReply,
    DecodeRequest,
    ModelInfo,
    ModelList,
    ScoreReply,
    ScoreRequest,
    Status,
    SweepReply,
    SweepRequest,
)


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """FastAPI takes 20 µs to find that an endpoint has no parameters, a twentieth of a small table's whole time."""
        return super().get_route_handler() if self.param_convertors else self.endpoint


router = APIRouter(route_class=_Route, generate_unique_id_function=lambda route: route.name)


@router.post("/v1/decode", **documented("Decoding", DecodeReply, DecodeRequest))
async def decode(request: Request) -> Response:
    """Run a beam search. The reply has its winner, each step's candidates, and the best sequence of all.

    On a model, the search for that best sequence takes most of the time. Send `"include": []` to skip it.
    """
    return await _answer(request, DECODE)


@router.post("/v1/decode/stream", **documented("Decoding", None, DecodeRequest))
async def stream(request: Request) -> Response:
    """The same search, sent as server-sent events while it runs.

    Each step sends a `frontier`. `beam` and `greedy` come when those searches end. The search for the optimum sends
    `optimum` for each better sequence, and `progress` a few times a second. The last event is `result`, or `error` if
    the search failed. A request that is refused gets an ordinary problem, and no stream.
    """
    call = await _start(request, DECODE, streams=True)
    events = server_sent_events(call, request.scope)
    return PacedResponse(events, 200, HEADERS, _service(request).settings.timeout, call.close)


@router.post("/v1/sweep", **documented("Decoding", SweepReply, SweepRequest))
async def sweep(request: Request) -> Response:
    """Run one input at several beam widths, to see which of them find the optimum."""
    return await _answer(request, SWEEP)


@router.post("/v1/score", **documented("Decoding", ScoreReply, ScoreRequest))
async def score(request: Request) -> Response:
    """Get the probability of sequences that you supply, and how it is shared among them."""
    return await _answer(request, SCORE)


@router.get("/v1/models", **documented("Models", ModelList))
async def list_models(request: Request) -> Response:
    """Every table and model that is served."""
    return json_response(_service(request).list_models())


@router.get("/v1/models/{id:path}", **documented("Models", ModelInfo))
async def get_model(request: Request, id: Annotated[str, Path(description="It may hold a slash.")]) -> Response:
    """One table or model. A built-in table comes with its definition."""
    return json_response(_service(request).get_model(id))


@router.get("/health", **documented("Operations", Status))
async def health(request: Request) -> Response:
    """Whether the process is alive."""
    return json_response({"status": "ok"})


@router.get("/ready", **documented("Operations", Status))
async def ready(request: Request) -> Response:
    """Whether to send requests here. It is a 503 while a `--model` is loading or hangs, and during shutdown."""
    _service(request).check_ready()
    return json_response({"status": "ok"})


@router.get("/metrics", tags=["Operations"], response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Counters and gauges for Prometheus."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _start(request: Request, operation: Operation, streams: bool = False) -> Call:
    service = _service(request)
    # Once the body is read, the only message left to receive is that the caller has gone.
    call = request.scope["state"]["call"] = Call(service, request.receive)
    try:
        await call.start(operation, await read_body(request, call, service.settings), streams)
    except BaseException:
        call.close()
        raise
    return call


async def _answer(request: Request, operation: Operation) -> Response:
    call = await _start(request, operation)
    try:
        response = Response(await call.reply(), media_type=JSON)
    except NoSequence as problem:  # It holds the frontiers, so it can be as long as a reply.
        response = problem_response(request.scope, problem)
    except BaseException:
        call.close()
        raise
    if len(response.body) <= SMALL_BYTES:
        call.close()
        return response

    async def body() -> AsyncGenerator[bytes]:
        yield bytes(response.body)

    call.hold(len(response.body))
    return PacedResponse(body(), response.status_code, response.headers, _service(request).settings.timeout, call.close)
