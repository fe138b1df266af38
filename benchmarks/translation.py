"""Translation, summaries and speech: the work that people run beam search for."""

import io
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean

import av
import ctranslate2
import numpy as np
import torch
from transformers import AutoFeatureExtractor

from beamgap import Decoder
from beamgap.client import Client
from benchmarks.common import BART, STORY, T5, THREADS, clock, fixed_length, header, ms, race, ratio, row, sender
from benchmarks.peers import CONVERTED, CTranslate2, apart, converted, tokenizer
from tests.support import translators
from tests.support.server import ROOT, serving
from tests.support.speech import as_field, as_file, spoken

NEWS = [
    f"translate English to German: {line}" for line in Path(__file__).with_name("news.txt").read_text().splitlines()
]
SEARCH = {"beam_width": 4, "length_penalty": 1, "early_stopping": True, "include": []}
FIRST_RELEASE = "9b71f01"


def together(calls):
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(lambda call: call(), calls))


def news():
    """128 sentences of news on T5-small, width 4, 32 clients (ms)"""
    header("Precision", "beamgap", "CTranslate2", "Ratio", "Texts as in our float32: ours", "Theirs")
    words, exact = tokenizer(T5), None

    def translate(peer):
        sources = [words.convert_ids_to_tokens(ids) for ids in words(NEWS).input_ids]
        results = peer.model.translate_batch(sources, max_batch_size=32, beam_size=4, length_penalty=1, patience=1)
        return [words.decode(words.convert_tokens_to_ids(each.hypotheses[0])) for each in results]

    for precision in ("float32", "int8"):
        peer = CTranslate2(T5, precision)
        with serving("--model", T5, "--precision", precision) as server:
            calls = [sender(server, model=T5, prompt=prompt, **SEARCH) for prompt in NEWS]
            (replies, theirs), times = race(partial(together, calls), partial(translate, peer), rounds=2)
        winners = [json.loads(reply)["best"] for reply in replies]
        ours = [words.decode(best["token_ids"], skip_special_tokens=True) for best in winners]
        exact = exact or ours
        same = (sum(map(str.__eq__, exact, texts, strict=True)) for texts in (ours, theirs))
        row(precision, *map(ms, times), ratio(times[1] / times[0]), *same)


def drift():
    """`--precision int8` on the news: the error in a winner's ln p"""
    header("Against", "Mean", "Largest")
    with serving("--model", T5) as exact, serving("--model", T5, "--precision", "int8") as rough:
        replies = together([sender(rough, model=T5, prompt=prompt, **SEARCH) for prompt in NEWS])
        winners = [json.loads(reply)["best"] for reply in replies]
        for name, server in (("float32", exact), ("Itself, scored alone", rough)):
            errors = [
                abs(best["logprob"] - server.ok("/v1/score", **body)["sequences"][0]["logprob"])
                for prompt, best in zip(NEWS, winners, strict=True)
                for body in [{"model": T5, "prompt": prompt, "sequences": [best["token_ids"]]}]
            ]
            row(name, f"{mean(errors):.3f}", f"{max(errors):.3f}")


def interfaces():
    """The same file through each interface, with its default concurrency (ms)"""
    header("Interface", "Time")
    requests = [{"model": T5, "prompt": prompt, **SEARCH} for prompt in NEWS]
    command = partial(subprocess.run, capture_output=True, check=True)
    decode = [sys.executable, "-m", "beamgap", "decode", "--lines", "-", "--model", T5]
    lines = [json.dumps(request).encode() + b"\n" for request in requests]
    with serving("--model", T5) as server, Client(server.url) as client, Decoder(T5) as decoder:
        runs = {
            "32 threads over HTTP": partial(together, [sender(server, **request) for request in requests]),
            "`Client.decode_many`": lambda: list(client.decode_many(requests)),
            "`Decoder.decode_many`": lambda: list(decoder.decode_many(requests)),
            "`beamgap decode --url`": partial(command, [*decode, "--url", server.url], input=b"".join(lines)),
            "`beamgap decode`": partial(command, decode, input=b"".join(lines)),
            "The same with one line, to start and load": partial(command, decode, input=lines[1]),
        }
        for name, seconds in zip(runs, race(*runs.values(), rounds=1)[1], strict=True):
            row(name, ms(seconds))


def marian():
    """A Marian of OPUS-MT's size with random weights, 32 tokens in and out, width 4 (ms)"""
    header("Requests", "beamgap", "CTranslate2", "Ratio")
    if not (folder := CONVERTED / "marian").exists():
        folder.mkdir(parents=True)
        family = partial(translators.marian, size=58_101, sizes=translators.bart_sizes(512, 6, 8, 2048))
        apart(translators.save, family, folder, 0)
    peer, spell = CTranslate2(str(folder), seq2seq=True), tokenizer(str(folder)).convert_ids_to_tokens
    sources = [[*ids, 0] for ids in np.random.default_rng(0).integers(2, 58_000, (32, 31)).tolist()]
    with serving("--model", folder) as server:
        for count in (1, 32):
            calls = [sender(server, **fixed_length("marian", ids) | {"include": []}) for ids in sources[:count]]
            (_, outputs), (ours, theirs) = race(
                partial(together, calls), partial(peer.generate, list(map(spell, sources[:count])), 4)
            )
            assert all(len(tokens) == 32 for tokens in outputs), "CTranslate2 did other work"
            row(count, ms(ours), ms(theirs), ratio(theirs / ours))


def speech():
    """Whisper on a 10 s clip, width 5, from a WAV file's bytes, with the language detected (ms)"""
    header("Model", "beamgap", "CTranslate2", "Ratio", "Same text")
    torch.set_num_threads(1)  # For the peer's spectrogram. See `Apart` for why.
    file = as_file(spoken(STORY[:330])[:160_000], rate=44_100)

    def transcribe(peer, words, extractor):
        with av.open(io.BytesIO(file)) as audio:
            resampler = av.AudioResampler("flt", "mono", 16_000)
            parts = [part.to_ndarray()[0] for frame in [*audio.decode(), None] for part in resampler.resample(frame)]
        features = extractor(np.concatenate(parts), sampling_rate=16_000, return_tensors="np").input_features
        states = peer.encode(ctranslate2.StorageView.from_array(features))
        prompt = ["<|startoftranscript|>", peer.detect_language(states)[0][0][0], "<|transcribe|>", "<|notimestamps|>"]
        return words.decode(peer.generate(states, [prompt], beam_size=5)[0].sequences_ids[0]).strip()

    for name in ("openai/whisper-tiny", "openai/whisper-base"):
        peer = ctranslate2.models.Whisper(converted(name), compute_type="float32", intra_threads=THREADS)
        with serving("--model", name) as server:
            (reply, text), (ours, theirs) = race(
                sender(server, model=name, audio=as_field(file), **SEARCH | {"beam_width": 5}),
                partial(transcribe, peer, tokenizer(name), AutoFeatureExtractor.from_pretrained(name)),
                rounds=11,
            )
        row(name.split("/")[1], ms(ours), ms(theirs), ratio(theirs / ours), json.loads(reply)["best"]["text"] == text)


def summary():
    """BART-large with its own settings, on a text of 600 tokens (ms)"""
    header("beamgap", "CTranslate2", "Ratio", "Tokens: ours", "Theirs")
    words, peer = tokenizer(BART), CTranslate2(BART, seq2seq=True)
    text = " ".join([STORY, *(prompt.partition(": ")[2] for prompt in NEWS)])
    ids = words(text, truncation=True, max_length=600).input_ids
    options = {"length_penalty": 2, "no_repeat_ngram_size": 3, "min_decoding_length": 55, "max_decoding_length": 141}
    with serving("--model", BART) as server:
        (reply, [result]), (ours, theirs) = race(
            sender(server, model=BART, prompt=ids, include=[]),
            lambda: peer.model.translate_batch([words.convert_ids_to_tokens(ids)], [["<s>"]], beam_size=4, **options),
            rounds=2,
        )
    lengths = json.loads(reply)["usage"]["completion_tokens"], len(result.hypotheses[0]) + 1
    row(ms(ours), ms(theirs), ratio(theirs / ours), *lengths)


def proofs():
    """Proving every fourth sentence of the news, one by one, at α = 0 (ms)"""
    header("`max_nodes`", "Proven, of 32", "beamgap", "The first release", "Ratio")
    fields = {"model": T5, "length_penalty": 0, "early_stopping": False, "include": ["optimum"]}
    with tempfile.TemporaryDirectory() as old:
        subprocess.run(f"git archive {FIRST_RELEASE} | tar -x -C {old}", shell=True, check=True, cwd=ROOT)
        path = {"PYTHONPATH": f"{old}/service:{old}/schemas"}
        with serving("--model", T5) as server, serving("--model", T5, env=path) as first:
            optimums = [server.ok(prompt=prompt, **fields)["optimum"] for prompt in NEWS[::4]]
            row("1,024", sum(optimum["proven"] for optimum in optimums), "", "", "")
            proven, ours, theirs, replies = 0, 0.0, 0.0, []
            for body in (fields | {"prompt": prompt, "max_nodes": 16_384} for prompt in NEWS[::4]):
                ours += clock(lambda body=body: replies.append(server.ok(**body)["optimum"]))
                theirs += clock(lambda body=body: replies.append(first.ok(**body)["optimum"]))
                new, before = replies[-2:]
                proven += new["proven"]
                if new["proven"] and before["proven"]:
                    assert abs(new["sequence"]["score"] - before["sequence"]["score"]) < 1e-3, "the optimums differ"
            row("16,384", proven, ms(ours), ms(theirs), ratio(theirs / ours))
