"""JSON replies, and problem documents for whatever went wrong."""

import logging

import orjson
from starlette.responses import Response

from beamgap.errors import BeamgapError
from beamgap.jobs.task import Json

log = logging.getLogger(__name__)

PROBLEM = "application/problem+json"


def json_response(content: Json) -> Response:
    return Response(orjson.dumps(content), media_type="application/json")


def problem_response(error: BeamgapError) -> Response:
    return Response(orjson.dumps(error.document()), error.status, error.headers, PROBLEM)


def as_problem(error: Exception) -> BeamgapError:
    if isinstance(error, BeamgapError):
        return error
    log.error("a request failed", exc_info=error)
    return BeamgapError("The server failed, through no fault of this request. Its log says where.")
