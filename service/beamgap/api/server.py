"""Runs the application under uvicorn, and ends it gracefully."""

import asyncio
import os
import signal
import threading
from functools import partial
from types import FrameType
from typing import Any

import uvicorn

from beamgap import heap
from beamgap.api.app import create_app
from beamgap.api.connection import Connection
from beamgap.runtime.service import Service


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        heap.keep_large_blocks()
        settings = service.settings
        connection: Any = partial(Connection, patience=settings.timeout)
        config = uvicorn.Config(
            create_app(service),
            host=settings.host,
            port=settings.port,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            http=connection,
            ws="none",
            timeout_keep_alive=75,  # Longer than a proxy's, so that it never sends on a closing connection.
        )
        super().__init__(config)
        self._service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        interactive = sig == signal.SIGINT
        grace = 0.5 if interactive else self._service.settings.grace
        asyncio.get_running_loop().call_soon_threadsafe(self._drain, interactive, grace)
        # Whatever the event loop is still waiting for by then, such as a thread or a reader, is not waited for.
        last_resort = threading.Timer(max(grace - 0.25, grace * 0.9), os._exit, [0])
        last_resort.daemon = True
        last_resort.start()

    def _drain(self, interactive: bool, grace: float) -> None:
        """Fail /ready; after `drain` stop listening; and just before `grace` refuse what still runs."""
        settings, later = self._service.settings, asyncio.get_running_loop().call_later
        self._service.drain()
        later(0 if interactive else min(settings.drain, grace / 2), setattr, self, "should_exit", True)
        later(max(grace - 1, grace / 2), self._service.close)
        later(max(grace - 0.5, grace * 0.75), setattr, self, "force_exit", True)
