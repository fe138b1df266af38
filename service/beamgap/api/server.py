"""Runs the application under uvicorn, and ends it gracefully."""

import asyncio
import signal
from types import FrameType

import uvicorn

from beamgap.api.app import App
from beamgap.api.connection import Connection
from beamgap.serving.service import Service


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        settings = service.settings
        config = uvicorn.Config(
            App(service),
            host=settings.host,
            port=settings.port,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            http=Connection,
            ws="none",
            timeout_keep_alive=75,  # Longer than a proxy's, so that it never sends on a closing connection.
        )
        super().__init__(config)
        self._service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        asyncio.get_running_loop().call_soon_threadsafe(self._drain, sig == signal.SIGINT)

    def _drain(self, interactive: bool) -> None:
        """Fail /ready; after `drain` stop listening; and just before `grace` refuse what still runs."""
        settings, later = self._service.settings, asyncio.get_running_loop().call_later
        grace = 0.5 if interactive else settings.grace
        self._service.drain()
        later(0 if interactive else min(settings.drain, grace / 2), setattr, self, "should_exit", True)
        later(max(grace - 1, grace / 2), self._service.close)
        later(max(grace - 0.5, grace * 0.75), setattr, self, "force_exit", True)
