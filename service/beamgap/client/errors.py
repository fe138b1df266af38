"""Why a call failed."""

from beamgap_schemas import Problem


class ClientError(Exception):
    """A call failed."""


class ProblemError(ClientError):
    """The server said why. `problem.code` is for programs, and `problem.errors` names the wrong places."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.problem.code}: {self.problem.detail}"


class NoAnswer(ClientError):
    """The server could not be reached, the reply was late or cut short, or it was not beamgap's."""
