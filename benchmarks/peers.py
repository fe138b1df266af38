"""transformers and CTranslate2, called as libraries. Each is imported only when it is used."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import STORY, T5, THREADS

CONVERTED = Path(tempfile.gettempdir()) / "beamgap-bench"


def tokenizer(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def prompt_of(name, length, text=STORY):
    """Exactly `length` token ids."""
    words = tokenizer(name)
    if name == T5:
        return [*words("translate English to German: " + text).input_ids[: length - 1], words.eos_token_id]
    return words(text * (1 + length // 256), verbose=False).input_ids[:length]


class Transformers:
    def __init__(self, name):
        import torch
        from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

        torch.set_num_threads(THREADS)
        self.seq2seq = name == T5
        auto = AutoModelForSeq2SeqLM if self.seq2seq else AutoModelForCausalLM
        self.model = auto.from_pretrained(name, dtype=torch.float32).eval()

    def generate(self, prompt, width, tokens=32):
        import torch

        ids = torch.tensor([prompt], device=self.model.device)
        with torch.inference_mode():
            output = self.model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                num_beams=width,
                do_sample=False,
                length_penalty=0.0,
                min_new_tokens=tokens,
                max_new_tokens=tokens,
            )
        return output[0, -tokens:].tolist()


class Apart:
    """A peer in a process of its own, with its methods.

    OpenMP stops spinning once a process has more of its threads than cores, even idle ones. Beside torch or a second
    model, that doubles the time of CTranslate2's single requests.
    """

    def __init__(self, kind, *arguments):
        self._pool = ProcessPoolExecutor(1, get_context("spawn"), _start, (kind, arguments))

    def __getattr__(self, method):
        return lambda *arguments: self._pool.submit(_call, method, arguments).result()


_own = []


def _start(kind, arguments):
    _own.append(kind(*arguments))


def _call(method, arguments):
    return getattr(_own[0], method)(*arguments)


def apart(work, *arguments):
    """For the same reason, whatever runs torch beside a peer."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def converted(name, precision="float32"):
    if not ((folder := CONVERTED / name.strip("/") / precision) / "model.bin").exists():
        apart(_convert, name, str(folder), precision)
    return str(folder)


def _convert(name, folder, precision):
    import ctranslate2

    ctranslate2.converters.TransformersConverter(name).convert(folder, quantization=precision, force=True)


class CTranslate2:
    def __init__(self, name, compute_type="float32", seq2seq=False):
        import ctranslate2

        self.seq2seq = seq2seq or name == T5
        kind = ctranslate2.Translator if self.seq2seq else ctranslate2.Generator
        self.model = kind(converted(name, compute_type), compute_type=compute_type, intra_threads=THREADS)

    def generate(self, prompts, width, tokens=32):
        """From lists of token strings to lists of token strings."""
        options = {"beam_size": width, "length_penalty": 0}
        if self.seq2seq:
            results = self.model.translate_batch(
                prompts, min_decoding_length=tokens, max_decoding_length=tokens, **options
            )
            return [result.hypotheses[0] for result in results]
        results = self.model.generate_batch(
            prompts, min_length=tokens, max_length=tokens, include_prompt_in_result=False, **options
        )
        return [result.sequences[0] for result in results]
