"""Peak resident memory, each side in a process of its own. Linux only."""

import multiprocessing
import os
import re
from pathlib import Path

from benchmarks.common import GPT2, SMOL, T5, fixed_length, header, row
from benchmarks.peers import CTranslate2, Transformers, prompt_of, tokenizer
from tests.support.server import serving


def high_water(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


def _peer(kind, name, prompt):
    words = tokenizer(name)  # Each side needs one to serve text.
    kind(name).generate(prompt if kind is Transformers else [words.convert_ids_to_tokens(prompt)], 8)
    return high_water(os.getpid())


def peak():
    """Peak resident memory: loading, then 256 prompt tokens, width 8, 32 new tokens (MiB)"""
    header("Model", "beamgap", "transformers", "CTranslate2")
    for name in (GPT2, SMOL, T5):
        prompt = prompt_of(name, 256)
        with serving("--model", name) as server:
            server.ok(**fixed_length(name, prompt, 8))
            peaks = [high_water(server.process.pid)]
        CTranslate2(name)  # Converts the model, which is no part of serving it.
        for kind in (Transformers, CTranslate2):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                peaks.append(pool.apply(_peer, (kind, name, prompt)))
        row(name.split("/")[1], *(f"{peak:,}" for peak in peaks))
