"""The OpenAPI document. Routes parse their own bodies, so their schemas are attached here."""

from importlib.metadata import version
from typing import Any

from fastapi import Response
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRouter
from pydantic import BaseModel, TypeAdapter

from beamgap.api.examples import EXAMPLES
from beamgap.api.responses import PROBLEM
from beamgap.wire.rendering import Json
from beamgap_schemas import (
    DecodeReply,
    DecodeRequest,
    Event,
    ModelList,
    Problem,
    ScoreReply,
    ScoreRequest,
    Status,
    SweepReply,
    SweepRequest,
)

_REF = "#/components/schemas/{model}"
_MODELS: tuple[Any, ...] = (
    DecodeRequest,
    SweepRequest,
    ScoreRequest,
    DecodeReply,
    SweepReply,
    ScoreReply,
    ModelList,
    Status,
    Problem,
    Event,
)
_PROBLEMS = {
    "Decoding": {
        400: "`invalid_json`: not JSON, not UTF-8, or a key twice in one object.",
        401: "`unauthorized`: the API key is missing or wrong.",
        403: "`forbidden_origin`: a browser's call from a site that is not listed.",
        404: "`unknown_model`: the id is not served.",
        413: "`body_too_large`.",
        422: "`invalid_request`, `limit_exceeded`, or `no_sequence` where the beam completed nothing.",
        500: "`model_failure`: the model gave NaN or raised.",
        503: "`overloaded` or `model_unavailable`. Try again after `Retry-After` seconds.",
        504: "`timeout`: the beam did not end in time.",
    },
    "Models": {401: "`unauthorized`: the API key is missing or wrong.", 404: "`unknown_model`: the id is not served."},
    "Operations": {503: "`model_unavailable` while models load, or `overloaded` during shutdown."},
}


def documented(tag: str, reply: type[BaseModel] | None, request: type[BaseModel] | None = None) -> Json:
    """A route's options. With no `reply`, it streams events."""
    media, name = ("application/json", reply.__name__) if reply else ("text/event-stream", "Event")
    responses = {
        status: {"description": text, "content": _content(PROBLEM, "Problem")}
        for status, text in _PROBLEMS[tag].items()
    }
    extra: Json = {} if tag == "Operations" else {"security": [{}, {"apiKey": []}]}
    if request:
        examples = EXAMPLES[request.__name__].items()
        content = _content("application/json", request.__name__)
        content["application/json"]["examples"] = {title: {"value": value} for title, value in examples}
        extra["requestBody"] = {"required": True, "content": content}
    success = {"description": "Success.", "content": _content(media, name)}
    return {"tags": [tag], "response_class": Response, "responses": {200: success, **responses}, "openapi_extra": extra}


def document(router: APIRouter) -> Json:
    spec = get_openapi(
        title="beamgap",
        version=version("beamgap"),
        description="Beam search that shows every frontier, and finds the optimum that the beam missed.",
        routes=router.routes,
    )
    adapters: Any = [(model, "validation", TypeAdapter(model)) for model in _MODELS]
    roots, definitions = TypeAdapter.json_schemas(adapters, ref_template=_REF)
    schemas = definitions["$defs"] | {"Event": roots[adapters[-1][:2]]}
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            field.pop("default", None)  # Generators would take a field with a default for one that is required.
    del spec["paths"]["/v1/models/{id}"]["get"]["responses"]["422"]  # Any id is well-formed.
    key = {"type": "http", "scheme": "bearer", "description": "Needed where the server has an `--api-key`."}
    spec["components"] = {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"apiKey": key}}
    return spec


def _content(media: str, model: str) -> Json:
    return {media: {"schema": {"$ref": _REF.format(model=model)}}}
