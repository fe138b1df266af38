"""Any torch module as a backend."""

from itertools import product

import pytest
import torch

from beamgap.backends.custom import CustomModel
from beamgap.backends.neural import ModuleBackend
from beamgap.errors import InvalidRequest, ModelFailure
from beamgap.wire.operations import DECODE
from tests.support.local import Runner, decode, outcome, start


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embed, self.gru, self.out = (
            torch.nn.Embedding(3, 8),
            torch.nn.GRU(8, 8, batch_first=True),
            torch.nn.Linear(8, 3),
        )

    def forward(self, ids):
        return 9 * self.out(self.gru(self.embed(ids))[0])


def test_a_recurrent_module_is_solved_exactly():
    module = Recurrent()
    reply = decode(CustomModel(ModuleBackend(module, ["x", "y", "z"])), prompt="y z", max_tokens=5, beam_width=1)
    outputs = torch.tensor(list(product(range(3), repeat=5)))
    with torch.no_grad():
        rows = module(torch.cat([torch.tensor([[1, 2]] * len(outputs)), outputs], 1))[:, 1:-1].log_softmax(-1)
    totals = rows.gather(2, outputs[:, :, None]).sum((1, 2))
    best = reply["optimum"]["sequence"]
    assert (best["token_ids"], reply["optimum"]["proven"]) == (outputs[totals.argmax()].tolist(), True)
    assert best["logprob"] == pytest.approx(float(totals.max()), abs=1e-5)
    assert best["text"] == " ".join(best["tokens"])


def test_a_backends_own_text_binds_its_constraints():
    def encode(text):
        return ["xyz".index(letter) for letter in text.lower().split("-")]

    def spell(ids):
        return "-".join("XYZ"[token] for token in ids)

    model = CustomModel(ModuleBackend(Recurrent(), ["x", "y", "z"], encode=encode, decode=spell))
    reply = decode(model, prompt="X", regex="Z-[XY]-Z", banned=["X"])
    assert reply["best"]["text"] == reply["frontiers"][-1]["candidates"][0]["preview"] == "Z-Y-Z"
    assert decode(model, prompt="X", choices=["Y-Y"])["best"]["token_ids"] == [1, 1]
    assert decode(model, prompt="X", regex="(Z-Y-)+X", stop="Q", max_tokens=3)["best"]["text"] == "Z-Y-X"
    with pytest.raises(InvalidRequest, match="cannot spell"):
        decode(model, prompt="Q")


def test_a_module_that_needs_a_prompt_says_so():
    with pytest.raises(InvalidRequest, match=r"/prompt: .*needs a prompt"):
        decode(CustomModel(ModuleBackend(Recurrent(), ["x", "y", "z"])))


def test_nan_in_a_shared_pass_of_the_fast_path_stays_in_its_request(tiny, monkeypatch):
    model = tiny("gpt2").ours
    alone, embed = decode(model, prompt=[3, 4], max_tokens=4, banned=["b"]), model.network.embed
    monkeypatch.setattr(
        model.network,
        "embed",
        lambda tokens, at: embed(tokens, at).masked_fill(((tokens == 9) & (at == 0))[:, None], torch.nan),
    )
    jobs = [start(DECODE, model, prompt=prompt, max_tokens=4, banned=["b"]) for prompt in ([9, 4], [3, 4])]
    Runner(*jobs).finish()
    assert isinstance(jobs[0].outcome, ModelFailure)
    assert outcome(jobs[1])["best"]["logprob"] == pytest.approx(alone["best"]["logprob"], abs=1e-5)
