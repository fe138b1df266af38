"""Clients for a beamgap server. Importing them loads neither NumPy nor FastAPI.

with Client("http://127.0.0.1:8000") as client:
    print(client.decode(model="greedy-trap", beam_width=2).best.text)
"""

from beamgap.client.api import StreamEvent
from beamgap.client.errors import ClientError, NoAnswer, ProblemError
from beamgap.client.http import AsyncClient, Client

__all__ = ["AsyncClient", "Client", "ClientError", "NoAnswer", "ProblemError", "StreamEvent"]
