"""Each way in which an output and its reference can stand to each other gets its own name."""

import pytest

from beamgap import Decoder
from beamgap.cli.decode import Decode
from beamgap.cli.sweep import Sweep
from beamgap.client import Client, ProblemError
from beamgap.client.blocking import wait

TRAP, SHORT = {"model": "greedy-trap"}, {"model": "short-bias"}
EVEN = {"table": {"prefixes": {"": {"a": 0.5, "b": 0.5}}}}
TWO_ENDS = {
    "table": {"prefixes": {"": {"a": 0.6, "b": 0.4}, "a": {"E": 0.5, "F": 0.5}, "b": {"F": 1}}, "eos": ["E", "F"]}
}
ACCENTS = {"table": {"prefixes": {"": {"thé": 0.6, "café": 0.4}}}}
HMM = {
    "table": {
        "transitions": {"": {"a": 0.6, "b": 0.4}, "a": {"a": 1}, "b": {"b": 1}},
        "emissions": {"a": {"x": 0.9, "y": 0.1}, "b": {"x": 0.5, "y": 0.5}},
    },
    "observations": "x y",
}
CTC = {"table": {"vocabulary": ["a", "-"], "blank": "-", "steps": [[0.4, 0.6]] * 2}}


@pytest.fixture(scope="module")
def decoder():
    with Decoder() as decoder:
        yield decoder


def ask(study, service, request, reference):
    return wait(study.ask(service.api.post, request, reference))


@pytest.mark.parametrize(
    ("request_", "reference", "diagnosis"),
    [
        (TRAP | {"beam_width": 2}, "BA", "correct"),
        (TRAP | {"beam_width": 1}, "AA", "lucky"),
        (TWO_ENDS | {"beam_width": 1, "include": []}, "b", "search_error"),
        (TRAP | {"beam_width": 1}, "BA", "search_error"),
        (TRAP | {"beam_width": 1, "include": []}, "BA", "search_error"),
        (TRAP | {"beam_width": 2}, "AA", "model_error"),
        (TRAP | {"beam_width": 1}, "BB", "both_errors"),
        (TRAP | {"beam_width": 1}, "AB", "both_errors"),
        (EVEN, "b", "tie"),
        (ACCENTS, "the\u0301", "correct"),  # As a Mac may save it.
        (ACCENTS, "cafe\u0301", "model_error"),
        (HMM | {"beam_width": 1}, "b b", "search_error"),
        (CTC, "a", "correct"),
        (CTC, "", "model_error"),
        (TRAP, "B", "unreachable"),
        (TRAP, "BAA", "unreachable"),
        (TRAP | {"banned": ["BA"]}, "BA", "unreachable"),
        (SHORT | {"min_tokens": 2}, "No", "unreachable"),
        (SHORT | {"beam_width": 1}, "I would love to", "model_error"),
        (SHORT | {"beam_width": 1, "length_penalty": 1}, "I would love to", "search_error"),
        (SHORT | {"beam_width": 1, "max_tokens": 2}, "I would", "search_error"),
        (SHORT, "No would", "model_error"),
    ],
)
def test_each_case(decoder, request_, reference, diagnosis):
    assert ask(Decode(), decoder, request_, reference)["diagnosis"] == diagnosis


def test_a_width_that_completes_nothing_is_a_search_error(decoder):
    table = {"prefixes": {"": {"a": 0.6, "b": 0.4}, "b": {"c": 1}}}
    reply = ask(Sweep(), decoder, {"table": table, "beam_widths": [1, 2]}, "b c")
    assert [width["diagnosis"] for width in reply["widths"]] == ["search_error", "correct"]


def test_a_stop_string_is_refused(decoder):
    with pytest.raises(ProblemError, match="cannot be compared with a reference"):
        ask(Decode(), decoder, TRAP | {"stop": "A"}, "B")


def test_a_reference_is_scored_as_a_model_would_write_it(server):
    cat = {"model": "openai-community/gpt2", "prompt": "The cat sat on the", "max_tokens": 5, "include": []}
    house = {"model": "google-t5/t5-small", "prompt": "translate English to German: The house is wonderful."}
    with Client(server.url) as client:
        continued = ask(Decode(), client, cat, "edge of the bed,")
        translated = ask(Decode(), client, house | {"include": []}, "Das Haus ist wunderbar.")
        unspellable = ask(Decode(), client, house | {"include": []}, "家")
    assert (continued["diagnosis"], round(continued["reference"]["score"], 2)) == ("search_error", -6.08)
    assert translated["diagnosis"] == "correct"
    assert translated["reference"]["score"] == pytest.approx(translated["best"]["score"], abs=1e-3)
    assert unspellable["diagnosis"] == "unreachable"
