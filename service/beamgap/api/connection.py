"""uvicorn's HTTP/1.1 connection, made to decline an upgrade without losing the request's body."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Connection(HttpToolsProtocol):
    """Java's `HttpClient` and `curl --http2` offer `Upgrade: h2c` with an ordinary request.

    httptools takes all that follows such a head for another protocol. So the head is parsed once more without
    the offer, and the body after it.
    """

    _offered = False

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserError:
                return self.send_400_response("Invalid HTTP request received.")
            except httptools.HttpParserUpgrade as upgrade:
                if not self._offered:  # CONNECT, which has been given its refusal.
                    return None
                data = self._head_without_offer() + data[upgrade.args[0] :]
                self.parser, self._offered = httptools.HttpRequestParser(self), False

    def on_headers_complete(self) -> None:
        self._offered = self.parser.should_upgrade() and self.parser.get_method() != b"CONNECT"
        if not self._offered:
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self._offered:
            super().on_message_complete()

    def _head_without_offer(self) -> bytes:
        start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = (b"%b: %b" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([start, *headers, b"", b""])
