from functools import cache

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer, ByT5Tokenizer

from beamgap.backends.neural.batch import DecoderBatch
from beamgap.backends.neural.linear import Packer
from beamgap.backends.neural.load import load
from tests.neural import tiny_models
from tests.support import translators


class Pair:
    """Our model, beside transformers' own as the oracle."""

    def __init__(self, source, device):
        self.ours = load(source, device)
        self.seq2seq = AutoConfig.from_pretrained(source).is_encoder_decoder
        auto = AutoModelForSeq2SeqLM if self.seq2seq else AutoModelForCausalLM
        self.theirs = auto.from_pretrained(source, dtype=torch.float32).eval().to(device)
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        self.device = device

    def ids(self, prompt):
        return self.tokenizer(prompt).input_ids if isinstance(prompt, str) else prompt

    @torch.no_grad()
    def rows(self, prompt, tokens):
        """One uncached pass: the row before each token, and the one after the last."""
        ids, settings = self.ids(prompt), self.theirs.generation_config
        if self.seq2seq:
            inputs = {"input_ids": ids, "decoder_input_ids": [settings.decoder_start_token_id, *tokens]}
        else:
            inputs = {"input_ids": [*ids, *tokens]}
        logits = self.theirs(
            **{name: torch.tensor([value], device=self.device) for name, value in inputs.items()}
        ).logits
        rows = logits[0, -len(tokens) - 1 :].log_softmax(-1).double().cpu()
        if settings.forced_bos_token_id is not None:
            rows[0] = -torch.inf
            rows[0, settings.forced_bos_token_id] = 0
        return rows

    def logprob(self, prompt, tokens):
        return float(self.rows(prompt, tokens)[range(len(tokens)), list(tokens)].sum())

    def generate(self, prompt, **options):
        """transformers' n best, each cut after its end token, less any whose text came before."""
        ids, end = self.ids(prompt), self.theirs.generation_config.eos_token_id
        inputs = torch.tensor([ids], device=self.device)
        output = self.theirs.generate(inputs, attention_mask=torch.ones_like(inputs), do_sample=False, **options)
        sequences = output[:, 1 if self.seq2seq else len(ids) :].tolist()
        return tiny_models.distinct(
            (each[: each.index(end) + 1] if end in each else each for each in sequences), self.text
        )

    def text(self, tokens):
        if isinstance(self.tokenizer, ByT5Tokenizer):  # Its `decode` drops the bytes that make no character.
            return "".join(self.tokenizer.convert_ids_to_tokens(tokens, skip_special_tokens=True))
        return self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)


@pytest.fixture(scope="session")
def device(pytestconfig):
    return pytestconfig.getoption("device")


@pytest.fixture(scope="session")
def pair(device):
    return cache(lambda source: Pair(source, device))


@pytest.fixture(scope="session")
def tiny(pair, tmp_path_factory):
    return cache(lambda name: pair(tiny_models.save(name, tmp_path_factory.mktemp(name))))


@pytest.fixture(scope="session")
def translator(pair, tmp_path_factory):
    return cache(lambda name: pair(translators.save(translators.FAMILIES[name], tmp_path_factory.mktemp(name))))


@pytest.fixture
def load_as_on_a_gpu(device, monkeypatch):
    """So that the code that only a GPU takes is tested where there is none, too."""

    def load_so(source):
        with monkeypatch.context() as patch:
            patch.setattr(Packer, "is_cpu", False)
            model = load(source, device)
        if model.path == "fast":
            model.cache.is_cpu = False
        return model

    return load_so


@pytest.fixture
def passes(monkeypatch):
    """For each pass of a decoder: its tokens, and the slots of the cache that are then in use."""
    recorded, make = [], DecoderBatch.__init__

    def record(batch, chunks, cache):
        recorded.append((sum(len(chunk.tokens) for chunk in chunks), int(cache._is_taken.sum())))
        make(batch, chunks, cache)

    monkeypatch.setattr(DecoderBatch, "__init__", record)
    return recorded


@pytest.fixture
def gpt2(pair):
    return pair("openai-community/gpt2")


@pytest.fixture
def t5(pair):
    return pair("google-t5/t5-small")
