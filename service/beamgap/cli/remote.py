"""Decoding on a server."""

import httpx
import orjson

from beamgap.cli.outcome import Exit, Json, Stop
from beamgap.client import Client, NoAnswer, ProblemError

_SAME_FOR_ALL = {  # Problems that every later request would get too.
    "unauthorized": "The server wants its API key. Give it as --api-key, or in BEAMGAP_API_KEY.",
    "not_found": "The server has no /v1/decode under this --url. Give its address alone, without /v1.",
}


class Remote:
    model: str | None
    """The id of the first of `models`."""

    def __init__(self, models: list[str], url: str, api_key: str | None) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise Stop("--url starts with http:// or https://.")
        try:
            self._client = Client(url, api_key=api_key)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Stop(f"--url or --api-key cannot be sent: {error}") from None
        self.model = models[0] if models else None

    def decode(self, body: bytes) -> Json:
        try:
            reply: Json = orjson.loads(self._client.post("/v1/decode", body))
        except NoAnswer as error:
            raise Stop(str(error), Exit.UNAVAILABLE) from None
        except ProblemError as error:
            if error.problem.code in _SAME_FOR_ALL:
                raise Stop(_SAME_FOR_ALL[error.problem.code], Exit.UNAVAILABLE) from None
            return error.problem.model_dump(exclude_unset=True)
        return reply
