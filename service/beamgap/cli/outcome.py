"""What a request comes back with, and the ways in which a command ends."""

from enum import IntEnum
from threading import RLock
from typing import Any

lazy from tqdm import tqdm

Json = dict[str, Any]


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    """A request got a problem."""
    USAGE = 2
    """A flag or a file is wrong."""
    UNAVAILABLE = 3
    """The server or the model cannot be used at all."""
    CLOSED_PIPE = 141
    """What a shell reports of a program that SIGPIPE ended."""


class Stop(Exception):
    """There is no point in going on."""

    def __init__(self, message: str, status: Exit = Exit.USAGE) -> None:
        super().__init__(message)
        self.status = status


def allow_abrupt_exit() -> None:
    """A model loads under tqdm's bar, whose own lock is a semaphore that Python reports as leaked after `os._exit`."""
    tqdm.set_lock(RLock())


def failed(answer: Json) -> bool:
    return "code" in answer
