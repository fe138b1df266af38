"""The clients of a server, and their transport."""

import random
import time
from asyncio import sleep
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from email.utils import mktime_tz, parsedate_tz

import httpx2
from pydantic import ValidationError

from beamgap.client.api import Api
from beamgap.client.blocking import BlockingApi
from beamgap.client.errors import NoAnswer, ProblemError
from beamgap_schemas import Problem

_LOCAL = "http://127.0.0.1:8000"
_CONNECT_SECONDS = 10
_LONGEST_PAUSE = 60  # A caller would rather hear of a longer `Retry-After` than sit through it.


class AsyncClient(Api):
    """Holds open connections, so make one and share it. Cancelling a call stops its search on the server."""

    def __init__(
        self, url: str = _LOCAL, *, api_key: str | None = None, timeout: float = 600, retries: int = 3
    ) -> None:
        """`timeout` is the longest silence in seconds. The default covers a model's download and a whole search.

        `retries` is how often a request is sent again when the server asks for that with `Retry-After`.
        """
        super().__init__(_Http(url, api_key, timeout, retries))


class Client(BlockingApi):
    """Holds open connections, so make one and share it. Threads may call it at the same time."""

    def __init__(
        self, url: str = _LOCAL, *, api_key: str | None = None, timeout: float = 600, retries: int = 3
    ) -> None:
        """The arguments are those of `AsyncClient`."""
        super().__init__(lambda: AsyncClient(url, api_key=api_key, timeout=timeout, retries=retries))


class _Http:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        headers = {"Content-Type": "application/json"}
        if api_key:
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        self.name = str(httpx2.URL(url).copy_with(userinfo=b""))
        self._url = url.rstrip("/")  # Joined by hand: `base_url` would parse it twice more for each request.
        self._http = httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            limits=httpx2.Limits(max_connections=100, max_keepalive_connections=100),
        )
        self._retries = retries

    async def request(self, path: str, body: bytes | None) -> bytes:
        async with self._open(path, body) as response:
            return await response.aread()

    async def stream(self, body: bytes) -> AsyncGenerator[tuple[str, str]]:
        async with self._open("/v1/decode/stream", body) as response:
            async for event in httpx2.EventSource(response, max_event_size=None):
                yield event.event, event.data

    async def close(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def _open(self, path: str, body: bytes | None) -> AsyncIterator[httpx2.Response]:
        """A successful reply, still to be read. A failure while reading it is a `NoAnswer` too."""
        request = self._http.build_request("GET" if body is None else "POST", self._url + path, content=body)
        try:
            async with aclosing(await self._send(request)) as response:
                kind = response.headers.get("Content-Type", "").partition(";")[0]
                if kind == "application/problem+json":
                    raise ProblemError(Problem.model_validate_json(await response.aread()))
                if not response.is_success or kind not in ("application/json", "text/event-stream"):
                    raise NoAnswer(f"{self.name} answered {response.status_code}, but not as a beamgap server does.")
                yield response
        except httpx2.RequestError as error:
            cause = "timed out" if isinstance(error, httpx2.TimeoutException) else str(error) or type(error).__name__
            raise NoAnswer(f"No answer from {self.name}: {cause}") from error
        except ValidationError as error:
            raise NoAnswer(f"{self.name} answered, but not as a beamgap server does.") from error

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        for _ in range(self._retries):
            response = await self._http.send(request, stream=True)
            pause = _retry_after(response)
            if pause is None or pause > _LONGEST_PAUSE:
                return response
            await response.aread()  # Frees the connection for the next try.
            await sleep(pause * random.uniform(1, 1.25))  # Callers refused together should not return together.
        return await self._http.send(request, stream=True)


def _retry_after(response: httpx2.Response) -> float | None:
    """The seconds to wait, if the reply asks for another try. A proxy may give a date instead."""
    value = response.headers.get("Retry-After", "") if response.status_code in (429, 503) else ""
    if value.isdecimal():
        return int(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date else None
