"""Who may call: the API key, and which sites' pages.

Starlette's CORS middleware would run a foreign page's request and only hide the reply. This one refuses it, and lets
the page read why.
"""

from hashlib import sha256
from hmac import compare_digest

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from beamgap.api.responses import add_headers, problem_response
from beamgap.errors import ForbiddenOrigin, Unauthorized, quote
from beamgap.settings import Settings

Headers = dict[bytes, bytes]

_EXPOSED = (b"access-control-expose-headers", b"Retry-After, Server-Timing, X-Request-ID")
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, *",
    "Access-Control-Max-Age": "600",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._key = settings.api_key and sha256(settings.api_key.encode()).digest()
        self._origins = {origin.rstrip("/").lower().encode() for origin in settings.cors_origin}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers: Headers = dict(scope["headers"])
        # A site that is not listed may read its refusal and the preflight before it, and nothing else.
        origin = headers.get(b"origin")
        if origin and (scope["method"] in ("POST", "OPTIONS") or self._allows(origin, headers)):
            add_headers(scope, (b"access-control-allow-origin", origin), _EXPOSED)
        add_headers(scope, (b"vary", b"Origin"))
        answer = (
            self._own_answer(scope, headers)
            if origin is not None or self._key or scope["method"] == "OPTIONS"
            else None
        )
        return await (answer or self._app)(scope, receive, send)

    def _own_answer(self, scope: Scope, headers: Headers) -> Response | None:
        """A refusal, or the answer to a preflight."""
        if scope["method"] == "OPTIONS" and b"access-control-request-method" in headers:
            return Response(status_code=204, headers=_PREFLIGHT)
        origin = headers.get(b"origin")
        if scope["method"] == "POST" and origin is not None and not self._allows(origin, headers):
            site = quote(origin.decode("latin-1"))
            detail = f"Pages on {site} may not call this server. List that site with `--cors-origin`."
            return problem_response(scope, ForbiddenOrigin(detail))
        if self._key and scope["path"].startswith("/v1"):
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            # Digests have one length, so the time taken does not even tell the key's.
            if scheme.lower() != b"bearer" or not compare_digest(sha256(key.strip()).digest(), self._key):
                return problem_response(
                    scope, Unauthorized("Send this server's API key, as `Authorization: Bearer KEY`.")
                )
        return None

    def _allows(self, origin: bytes, headers: Headers) -> bool:
        return (
            origin.lower() in self._origins
            or b"*" in self._origins
            or headers.get(b"sec-fetch-site") == b"same-origin"
            or origin.partition(b"://")[2] == headers.get(b"host")
        )
