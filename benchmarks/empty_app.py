"""The floor under any FastAPI service: a route that takes a decode request and does nothing."""

from fastapi import FastAPI

from beamgap_schemas import DecodeRequest

app = FastAPI()


@app.post("/v1/decode")
async def decode(body: DecodeRequest) -> None:
    return None
