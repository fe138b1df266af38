"""Beam search that shows every frontier, and finds the optimum that the beam missed.

`Decoder` searches in this process, and `beamgap.client` asks a server.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beamgap.decoder import Decoder

__all__ = ["Decoder"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the client alone loads none of the search."""
    if name != "Decoder":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from beamgap.decoder import Decoder

    return Decoder
