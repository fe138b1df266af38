"""Keeps the process's memory flat, without ever holding up its threads for long."""

import asyncio
import ctypes
import gc
import os
import platform
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

_QUICK_TO_FREE = 50_000  # Items. That takes about 20 ms.
_QUICK_TO_COLLECT = 250_000  # Objects that have not been frozen. That takes 20 to 50 ms.
_PAUSE_SECONDS = 3
_LONGEST_WAIT = 600
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From malloc.h.


def keep_large_blocks() -> None:
    """For a process that is ours alone, before it starts a thread.

    Each pass of a model takes and frees blocks of many megabytes. glibc would hand them back to the system each time,
    and faulting them in again takes up to a tenth of the pass. Now only `trim` does.
    """
    if libc := _glibc():
        for option, value in {_M_TRIM_THRESHOLD: 2**28, _M_MMAP_THRESHOLD: 2**25, _M_ARENA_MAX: 1}.items():
            libc.mallopt(option, value)
        # With one arena, a tokenizer's threads would queue for it, and take longer than one thread alone.
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


def trim() -> None:
    """Give freed memory back to the system, which glibc does not do unasked."""
    if libc := _glibc():
        libc.malloc_trim(0)


def is_large(containers: list[Any]) -> bool:
    return sum(map(len, containers)) > _QUICK_TO_FREE


def empty(containers: list[Any]) -> None:
    """Free their items one by one. `clear` would hold the interpreter lock until the last was gone."""
    for container in reversed(containers):
        take = container.popitem if isinstance(container, dict) else container.pop
        while container:
            take()


async def keep_tidy(is_idle: Callable[[], bool]) -> None:
    """Takes over full collections, for a process that is ours alone.

    A search makes millions of nodes and no cycles, and a full collection stops every thread while it visits them all.
    So one is made only while few objects are about.
    """
    gc.set_threshold(20_000, 4, 10**6)
    gc.freeze()
    fewest, collected = sys.getallocatedblocks(), time.monotonic()
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        is_overdue = time.monotonic() > collected + _LONGEST_WAIT
        if is_idle() or is_overdue or sys.getallocatedblocks() < fewest + _QUICK_TO_COLLECT:
            gc.collect()
            collected = time.monotonic()
            fewest = sys.getallocatedblocks() if is_idle() else fewest
        await asyncio.to_thread(trim)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
