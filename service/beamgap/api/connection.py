"""uvicorn's HTTP/1.1 connection, with what it lacks to face callers directly."""

import asyncio
import time
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LONGEST_HEAD = 64 * 1024
_HEAD_SECONDS = 10


class Connection(HttpToolsProtocol):
    """Drops a caller that never finishes its request or never reads. Declines an upgrade, and keeps the body."""

    def __init__(self, *arguments: Any, patience: float, **options: Any) -> None:
        """`patience` is the seconds that a body may take to arrive, or a reader to take anything."""
        super().__init__(*arguments, **options)
        self._patience = patience
        self._head_bytes: int | None = 0  # None once a request's head is whole.
        self._arriving_since: float | None = time.monotonic()
        self._unread = 0, 0.0  # The bytes that wait to be read, and since when just so many have.
        self._is_offer = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._unset_keepalive_if_required()
        self._arriving_since = self._arriving_since or time.monotonic()
        is_in_head = self._head_bytes is not None
        try:
            self._parse(data)
        except httptools.HttpParserError:
            return self.send_400_response("Invalid HTTP request received.")
        if is_in_head and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _LONGEST_HEAD:
                self.send_400_response("The request's head is too long.")
        return None

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes, self._arriving_since = 0, self._arriving_since or time.monotonic()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._is_offer = self.parser.should_upgrade() and self.parser.get_method() != b"CONNECT"
        if not self._is_offer:
            super().on_headers_complete()
            if self.scope["method"] == "POST":
                self.cycle.transport = _OneWrite(self.transport)  # type: ignore[assignment]

    def on_message_complete(self) -> None:
        if not self._is_offer:
            self._arriving_since = None
            super().on_message_complete()

    def _parse(self, data: bytes | memoryview) -> None:
        """Java's `HttpClient` and `curl --http2` offer `Upgrade: h2c` with an ordinary request.

        httptools takes all that follows such a head for another protocol. So the head is parsed once more without the
        offer, and the body after it.
        """
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                if not self._is_offer:  # CONNECT, which has been given its refusal.
                    return None
                start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
                headers = (b"%b: %b" % header for header in self.headers if header[0] != b"upgrade")
                data = b"\r\n".join([start, *headers, b"", data[upgrade.args[0] :]])
                self.parser, self._is_offer = httptools.HttpRequestParser(self), False

    def _watch(self) -> None:
        now, unread = time.monotonic(), self.transport.get_write_buffer_size()
        if not unread or unread != self._unread[0]:
            self._unread = unread, now
        # A late body gets a second more, in which the application says so. A pipelined one is not being read yet.
        allowed = self._patience + 1 if self._head_bytes is None else min(self._patience, _HEAD_SECONDS)
        is_late = self._arriving_since and now > self._arriving_since + allowed and not self.pipeline
        if is_late or now > self._unread[1] + self._patience:
            self.transport.abort()
        self._timer = self.loop.call_later(min(self._patience, _HEAD_SECONDS) / 4, self._watch)


class _OneWrite:
    """Holds a short reply's head until its body comes. A second write would add 4% to a small table's time."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None
        self.close, self.is_closing = transport.close, transport.is_closing

    def write(self, data: bytes) -> None:
        if self._head is None and data.startswith(b"HTTP/1.1 200 ") and b"\r\ncontent-length: " in data:
            self._head = data
        else:
            self._transport.write(self._head + data if self._head else data)
            self._head = b""
