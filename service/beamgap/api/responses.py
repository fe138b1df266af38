"""JSON replies, and problem documents for whatever went wrong."""

import logging

import orjson
from starlette.exceptions import HTTPException
from starlette.responses import Response

from beamgap.errors import BeamgapError, MethodNotAllowed, NotFound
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
    if isinstance(error, HTTPException):  # From the router or the static files.
        if error.status_code != 405:
            return NotFound("There is no such route. They are listed at /docs.")
        problem = MethodNotAllowed("This route does not take that method. The `Allow` header says what it takes.")
        problem.headers = error.headers or {"Allow": "GET"}
        return problem
    log.error("a request failed", exc_info=error)
    return BeamgapError("The server failed, through no fault of this request. Its log says where.")
