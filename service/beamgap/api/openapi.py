"""The OpenAPI document. Routes parse their own bodies, so their schemas are attached here."""

from collections.abc import Collection
from importlib.metadata import version
from typing import Any

from fastapi import Response
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRouter
from pydantic import BaseModel, TypeAdapter

from beamgap.api.examples import examples
from beamgap.api.responses import JSON, PROBLEM
from beamgap.backends.tables.presets import PRESETS
from beamgap.runtime.sources import OFFERED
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
_ONE_MODEL = "/v1/models/{id}"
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
        413: "`body_too_large`: the request is larger than the server takes.",
        422: "`invalid_request`, `limit_exceeded`, or `no_sequence` if the beam could complete no sequence.",
        500: "`model_failure`: the model gave NaN, or raised an exception.",
        503: "`overloaded` or `model_unavailable`. Try again after `Retry-After` seconds.",
        504: "`timeout`: the beam did not end in time.",
    },
    "Models": {401: "`unauthorized`: the API key is missing or wrong.", 404: "`unknown_model`: the id is not served."},
    "Operations": {503: "`model_unavailable` while models load, or `overloaded` during shutdown."},
}


def documented(tag: str, reply: type[BaseModel] | None, request: type[BaseModel] | None = None) -> Json:
    """A route's options. With no `reply`, it streams events."""
    media, name = (JSON, reply.__name__) if reply else ("text/event-stream", "Event")
    responses = {
        status: {"description": text, "content": _content(PROBLEM, "Problem")}
        for status, text in _PROBLEMS[tag].items()
    }
    extra: Json = {} if tag == "Operations" else {"security": [{}, {"apiKey": []}]}
    if request:
        extra["requestBody"] = {"required": True, "content": _content(JSON, request.__name__)}
    success = {"description": "Success.", "content": _content(media, name)}
    return {"tags": [tag], "response_class": Response, "responses": {200: success, **responses}, "openapi_extra": extra}


def document(router: APIRouter, served: Collection[str] = (*PRESETS, *OFFERED), chat_model: str | None = None) -> Json:
    """With the examples that the `served` ids can run. By default, those are the ids of a server with no `--model`."""
    spec = get_openapi(
        title="beamgap",
        version=version("beamgap"),
        description="Beam search that shows every step, and finds the best sequence that the beam missed. To try a "
        "call, open it, pick one of its **Examples** and press **Execute**.",
        routes=router.routes,
    )
    adapters: Any = [(model, "validation", TypeAdapter(model)) for model in _MODELS]
    roots, definitions = TypeAdapter.json_schemas(adapters, ref_template=_REF)
    schemas = definitions["$defs"] | {"Event": roots[adapters[-1][:2]]}
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            field.pop("default", None)  # Generators would take a field with a default for one that is required.
    del spec["paths"][_ONE_MODEL]["get"]["responses"]["422"]  # Any id is well-formed.
    key = {"type": "http", "scheme": "bearer", "description": "Needed where the server has an `--api-key`."}
    spec["components"] = {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"apiKey": key}}
    _add_examples(spec, served, chat_model)
    return spec


def _add_examples(spec: Json, served: Collection[str], chat_model: str | None) -> None:
    by_schema = {_REF.format(model=name): group for name, group in examples(served, chat_model).items()}
    for body in (item["post"]["requestBody"]["content"][JSON] for item in spec["paths"].values() if "post" in item):
        group = by_schema[body["schema"]["$ref"]]
        body["examples"] = {title: {"description": look_for, "value": request} for title, request, look_for in group}
    [id_parameter] = spec["paths"][_ONE_MODEL]["get"]["parameters"]
    id_parameter["examples"] = {name: {"value": name} for name in served}


def _content(media: str, model: str) -> Json:
    return {media: {"schema": {"$ref": _REF.format(model=model)}}}
