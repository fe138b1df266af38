"""Why a call failed."""

from typing import Self

import orjson

from beamgap.errors import BeamgapError
from beamgap_schemas import Problem


class ClientError(Exception):
    """A call failed."""


class ProblemError(ClientError):
    """The server said why. `problem.code` is for programs, and `problem.errors` names the wrong places."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem

    @classmethod
    def of(cls, error: BeamgapError) -> Self:
        """What a server would have answered. By way of JSON, since parts of a problem may be rendered already."""
        return cls(Problem.model_validate_json(orjson.dumps(error.document())))

    def __str__(self) -> str:
        return f"{self.problem.code}: {self.problem.detail}"


class NoAnswer(ClientError):
    """The server could not be reached, the reply was late or cut short, or it was not beamgap's."""
