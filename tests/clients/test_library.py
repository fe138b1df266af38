"""`Decoder`, and what it shares with the two clients."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest
from IPython.core.formatters import DisplayFormatter
from pydantic import BaseModel, ValidationError

from beamgap import Decoder
from beamgap.client import AsyncClient, Client, ProblemError
from tests.clients.helpers import decode
from tests.clients.toys import Coin
from tests.rules.letters import Letters
from tests.support.server import wait_until

REQUESTS = [{"model": "greedy-trap", "beam_width": width} for width in (1, 0, 2)]


class Watched(Coin):
    """Records its passes, and holds the first until it is let go."""

    def __init__(self):
        super().__init__()
        Watched.sizes, Watched.go = [], threading.Event()

    def logprobs(self, prefixes):
        self.sizes.append(len(prefixes))
        self.go.wait()
        return super().logprobs(prefixes)


def json_letters():
    return Letters('{}":, moodglasd')


@pytest.fixture(params=["Decoder", "Client"])
def either(request, server):
    with Decoder() if request.param == "Decoder" else Client(server.url) as api:
        yield api


def test_it_gives_the_servers_replies_and_problems(server):
    with Decoder("cat-sat") as decoder, Client(server.url) as client:
        for method, fields in {"decode": {"beam_width": 2}, "sweep": {}, "score": {"sequences": ["mat"]}}.items():
            assert getattr(decoder, method)(**fields) == getattr(client, method)(model="cat-sat", **fields)
        assert list(decoder.stream()) == list(client.stream(model="cat-sat"))
        assert decoder.models()[:4] == client.models()[:4]
        with pytest.raises(ProblemError) as raised:
            decoder.decode(beam_width=0)
    assert raised.value.problem.model_dump(exclude_unset=True) == server.post(model="cat-sat", beam_width=0).json()


def test_settings_are_keywords():
    with Decoder("cat-sat", max_table_width=2) as decoder, pytest.raises(ProblemError, match="the limit is 2"):
        decoder.decode(beam_width=3)
    with pytest.raises(ValidationError, match="thread"):
        Decoder(thread=2)
    with pytest.raises(ProblemError, match="did not load"):
        Decoder("tests.clients.toys:absent")


def test_it_works_inside_a_running_event_loop():
    async def cell():
        with Decoder("greedy-trap") as decoder:
            return decoder.decode().best.text, [event.event for event in decoder.stream()][-1]

    assert asyncio.run(cell()) == ("BA", "result")


def test_calls_from_several_threads_share_a_pass():
    with Decoder(f"{__name__}:Watched") as decoder, ThreadPoolExecutor(8) as pool:
        replies = [pool.submit(decoder.decode, beam_width=1, max_tokens=3, include=[]) for _ in range(8)]
        wait_until(lambda: len(decoder.api._transport._service.engine.scheduler.jobs) == 8)
        Watched.go.set()
        assert {reply.result().best.text for reply in replies} == {"heads heads heads"}
    assert max(Watched.sizes) == 8


def test_decode_many_keeps_the_order_and_a_problem_costs_only_itself(either, capsys):
    first, problem, last = either.decode_many(REQUESTS, progress=True)
    assert (first.best.text, problem.problem.code, last.best.text) == ("AA", "invalid_request", "BA")
    assert "3/3" in capsys.readouterr().err


def test_decode_many_reads_only_a_little_ahead(either):
    read = itertools.count()
    replies = either.decode_many((REQUESTS[0] for _ in read), concurrency=2)
    assert len(list(itertools.islice(replies, 50))) == 50
    replies.close()
    assert next(read) <= 60


def test_the_async_client(server):
    async def calls():
        async with AsyncClient(server.url) as client:
            many = [reply async for reply in client.decode_many(REQUESTS)]
            return await client.decode(**REQUESTS[0]), many, [event async for event in client.stream(**REQUESTS[2])]

    reply, many, events = asyncio.run(calls())
    assert (many[0], type(many[1]), many[2]) == (reply, ProblemError, events[-1].data)


def test_cancelling_an_async_call_stops_its_search(narrow):
    async def cancel():
        async with AsyncClient(narrow.url, api_key="secret") as client:
            call = asyncio.ensure_future(client.decode(model="slow", max_tokens=2000))
            await asyncio.to_thread(wait_until, lambda: narrow.metric("beamgap_requests_running") == 1)
            call.cancel()
            await asyncio.to_thread(wait_until, lambda: narrow.metric("beamgap_requests_running") == 0, 10)
            return call.cancelled()

    assert asyncio.run(cancel())


def test_a_pydantic_class_is_a_schema():
    class Answer(BaseModel):
        mood: Literal["glad", "sad"]

    with Decoder(f"{__name__}:json_letters") as decoder:
        assert Answer.model_validate_json(decoder.decode(json_schema=Answer).best.text).mood in ("glad", "sad")


def test_a_notebook_shows_the_terminals_report_and_text_stays_text():
    with Decoder() as decoder:
        shown, _ = DisplayFormatter().format(decoder.decode(model="greedy-trap", beam_width=1))
        hostile, _ = DisplayFormatter().format(decoder.decode(table={"prefixes": {"": {"<b>": 1}}}))
    assert shown["text/plain"].strip() == decode("--model", "greedy-trap", "--beam-width", 1).stdout.strip()
    assert "&lt;b&gt;" in hostile["text/html"] and "<b>" not in hostile["text/html"]
