"""beamgap's wire contract: pydantic models, and in `report` how a reply reads."""

from beamgap_schemas.events import (
    BeamEvent,
    ErrorEvent,
    Event,
    FrontierEvent,
    GreedyEvent,
    OptimumEvent,
    ProgressEvent,
    ResultEvent,
)
from beamgap_schemas.models import ModelInfo, ModelList, Status
from beamgap_schemas.problems import Problem
from beamgap_schemas.replies import Candidate, DecodeReply, Frontier, Optimum, ScoreReply, Sequence, SweepReply
from beamgap_schemas.requests import DecodeRequest, Message, PromptRequest, ScoreRequest, SearchRequest, SweepRequest
from beamgap_schemas.table import Table

__all__ = [
    "BeamEvent",
    "Candidate",
    "DecodeReply",
    "DecodeRequest",
    "ErrorEvent",
    "Event",
    "Frontier",
    "FrontierEvent",
    "GreedyEvent",
    "Message",
    "ModelInfo",
    "ModelList",
    "Optimum",
    "OptimumEvent",
    "Problem",
    "ProgressEvent",
    "PromptRequest",
    "ResultEvent",
    "ScoreReply",
    "ScoreRequest",
    "SearchRequest",
    "Sequence",
    "Status",
    "SweepReply",
    "SweepRequest",
    "Table",
]
