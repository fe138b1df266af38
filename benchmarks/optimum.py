"""The optimum on models."""

import json
import time
from statistics import geometric_mean, mean, median

import torch
from transformers import DynamicCache

from benchmarks.common import GPT2, OPENINGS, SENTENCES, T5, header, ms, race, ratio, row, sender
from benchmarks.peers import Transformers, tokenizer
from tests.support.server import serving


@torch.inference_mode()
def depth_first(peer, prompt, length):
    """Exact search as it is usually written: one node at a time on a cache, seeded with a beam of 4."""
    model, end = peer.model, peer.model.config.eos_token_id
    seed = peer.generate(prompt, 4, length)
    rows = model(torch.tensor([prompt + seed])).logits[0, len(prompt) - 1 :].log_softmax(-1)
    best, cache = (float(rows[range(length), seed].sum()), seed), DynamicCache(config=model.config)

    def visit(unread, tokens, logprob):
        nonlocal best
        output = model(torch.tensor([unread]), cache, use_cache=True, logits_to_keep=1)
        totals = logprob + output.logits[0, -1].log_softmax(-1)
        values, children = totals.topk(int((totals > best[0]).sum()))
        for total, token in zip(values.tolist(), children.tolist(), strict=True):
            if total <= best[0]:
                break
            if token == end or len(tokens) + 1 == length:
                best = total, [*tokens, token]
            else:
                visit([token], [*tokens, token], total)
                cache.crop(-1)

    visit(prompt, [], 0.0)
    return best[1]


def proof():
    """Time to a proof on GPT-2 (ms)"""
    header("Prompt", "Tokens", "Nodes", "beamgap", "Depth first", "Ratio")
    peer, words, ratios = Transformers(GPT2), tokenizer(GPT2), []
    with serving("--model", GPT2) as server:
        for prompt in ("The cat sat on the", "In the morning we", "The results show that"):
            for length in (4, 5):
                request = sender(server, model=GPT2, prompt=prompt, max_tokens=length, max_nodes=50_000)
                [reply], [ours] = race(request)
                optimum, began = json.loads(reply)["optimum"], time.perf_counter()
                tokens = depth_first(peer, words(prompt).input_ids, length)
                theirs = time.perf_counter() - began
                assert optimum["proven"] and optimum["sequence"]["token_ids"] == tokens, "the optimums differ"
                ratios.append(theirs / ours)
                row(prompt, length, f"{optimum['nodes']:,}", ms(ours), ms(theirs), ratio(ratios[-1]))
    row("Geometric mean", "", "", "", "", f"**{ratio(geometric_mean(ratios))}**")


def budget():
    """What the default budget of 1,024 nodes buys"""
    with serving("--model", GPT2, "--model", T5) as server:
        gains, good = [], 0
        for prompt in OPENINGS:
            optimum = server.ok(model=GPT2, prompt=prompt)["optimum"]
            wide = server.ok(model=GPT2, prompt=prompt, beam_width=32, include=[])["best"]
            good += optimum["sequence"]["score"] >= wide["score"] - 1e-3
            gains.append(optimum["gap"])
        print(
            f"- GPT-2, 16 new tokens: as good as width 32 on {good} of {len(gains)} prompts; "
            f"{mean(gains):.1f} nats above width 4."
        )

        # The openings of sentences, in both languages, keeping those that come out at about 20 tokens.
        sources = [" ".join(sentence.split()[:n]).rstrip(",.") + "." for sentence in SENTENCES for n in (9, 12)]
        times, total = [], 0
        for prompt in (
            f"translate English to {language}: {text}" for text in sources for language in ("German", "French")
        ):
            began = time.perf_counter()
            reply = server.ok(model=T5, prompt=prompt, length_penalty=0)
            if 17 <= reply["usage"]["completion_tokens"] <= 23:
                total += 1
                times += [time.perf_counter() - began] * reply["optimum"]["proven"]
        quick = sum(seconds < 1 for seconds in times)
        print(
            f"- T5-small, translations of 17 to 23 tokens: {len(times)} of {total} proven, "
            f"{quick} within a second; median {ms(median(times))} ms."
        )
