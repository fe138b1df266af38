"""transformers and CTranslate2, in this process. Each is imported only when it is used."""

import tempfile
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


def converted(name):
    import ctranslate2

    folder = CONVERTED / name.strip("/")
    if not (folder / "model.bin").exists():
        ctranslate2.converters.TransformersConverter(name).convert(str(folder), quantization="float32", force=True)
    return str(folder)


class CTranslate2:
    def __init__(self, name, compute_type="float32", seq2seq=False):
        import ctranslate2

        self.seq2seq = seq2seq or name == T5
        kind = ctranslate2.Translator if self.seq2seq else ctranslate2.Generator
        self.model = kind(converted(name), compute_type=compute_type, intra_threads=THREADS)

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
