"""Who may call: the API key, and which sites' pages."""

from hashlib import sha256
from hmac import compare_digest

from starlette.responses import Response

from beamgap.errors import ForbiddenOrigin, Unauthorized, quote
from beamgap.settings import Settings

Headers = dict[bytes, bytes]

_EXPOSED = (b"access-control-expose-headers", b"Retry-After, Server-Timing, X-Request-ID")


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._key = settings.api_key and sha256(settings.api_key.encode()).digest()
        self._origins = {origin.rstrip("/").lower().encode() for origin in settings.cors_origin}

    def cors_headers(self, method: str, headers: Headers) -> list[tuple[bytes, bytes]]:
        """A site that is not listed may read its refusal and the preflight before it, and nothing else."""
        origin = headers.get(b"origin")
        if origin and (method in ("POST", "OPTIONS") or self._allows(origin, headers)):
            return [(b"access-control-allow-origin", origin), _EXPOSED, (b"vary", b"Origin")]
        return [(b"vary", b"Origin")]

    def check(self, method: str, path: str, headers: Headers) -> Response | None:
        """Raises a refusal, or returns the answer to a preflight."""
        if method == "OPTIONS" and b"access-control-request-method" in headers:
            allowed = {
                "Access-Control-Allow-Methods": "GET, POST",
                "Access-Control-Allow-Headers": "Authorization, Content-Type, *",
                "Access-Control-Max-Age": "600",
            }
            return Response(status_code=204, headers=allowed)
        origin = headers.get(b"origin")
        if method == "POST" and origin is not None and not self._allows(origin, headers):
            site = quote(origin.decode("latin-1"))
            raise ForbiddenOrigin(f"Pages on {site} may not call this server. List that site with `--cors-origin`.")
        if self._key and path.startswith("/v1"):
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            # Digests have one length, so the time taken does not even tell the key's.
            if scheme.lower() != b"bearer" or not compare_digest(sha256(key.strip()).digest(), self._key):
                raise Unauthorized("Send this server's API key, as `Authorization: Bearer KEY`.")
        return None

    def _allows(self, origin: bytes, headers: Headers) -> bool:
        return (
            origin.lower() in self._origins
            or b"*" in self._origins
            or headers.get(b"sec-fetch-site") == b"same-origin"
            or origin.partition(b"://")[2] == headers.get(b"host")
        )
