"""A served model as `GET /v1/models` shows it."""

from contextlib import suppress

from beamgap.errors import InvalidRequest
from beamgap.jobs.decode import Decode
from beamgap.jobs.parameters import MODEL_NODES, TABLE_NODES, own_defaults
from beamgap.jobs.task import Json
from beamgap.serving.catalog import Served
from beamgap.settings import Settings
from beamgap_schemas import DecodeRequest


def describe(name: str, served: Served, limits: Settings) -> Json:
    model, table = served.model, served.kind == "table"
    defaults: Json = {
        "beam_width": 4,
        "n_best": 1,
        "max_tokens": 64 if served.kind == "seq2seq" else 16,
        "min_tokens": 0,
        "length_form": "power",
        "no_repeat_ngram_size": None,
        "max_nodes": TABLE_NODES if table else MODEL_NODES,
        **own_defaults(served.kind, {}),
    }
    longest = model and model.context
    if model:
        with suppress(InvalidRequest):  # One that needs a prompt has no defaults of its own to show.
            task = Decode(DecodeRequest(model=name), model, limits)
            defaults, longest = task.used, longest or task.session.depth
    return {
        "id": name,
        "object": "model",
        "kind": served.kind,
        "description": served.description,
        "loaded": model is not None,
        "defaults": defaults,
        "limits": {
            "beam_width": limits.max_table_width if table else limits.max_model_width,
            "max_tokens": min(longest or limits.max_tokens, limits.max_tokens),
            "max_nodes": limits.max_table_nodes if table else limits.max_model_nodes,
            "context": model and model.context,
        },
    }
