"""Keeps the process's memory flat."""

import asyncio
import ctypes
import gc
import platform
import time


def trim() -> None:
    """Give freed memory back to the system, which glibc does not do unasked."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


async def keep_tidy() -> None:
    """Collect and trim every few seconds, and less often the longer that takes.

    A search makes many nodes and no cycles, so Python's own full collections would only stall the server
    again and again while a large one grows.
    """
    gc.set_threshold(20_000, 4, 10**6)
    while True:
        began = time.thread_time()
        gc.collect()
        pause = min(60, max(3, 200 * (time.thread_time() - began)))
        await asyncio.to_thread(trim)
        await asyncio.sleep(pause)
