"""Beam search that shows every frontier, and finds the optimum that the beam missed.

`Decoder` searches in this process, and `beamgap.client` asks a server.
"""

lazy from beamgap.decoder import Decoder  # So that the client alone loads none of the search.

__all__ = ["Decoder"]
