"""Any torch module from token ids to logits, as a custom backend."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_TOKENS_PER_CALL = 1024  # A module gives logits for every position, so a call's size must be bounded.


class ModuleBackend:
    """Serves a module that maps ids (batch, length) to logits (batch, length, vocabulary).

    Logits of the last position alone, (batch, vocabulary), do too, as does an object with `.logits`. Prefixes
    of one length are batched together, so the module never sees padding. `optional` takes the optional members
    of `Backend`, such as `encode` and `decode`.
    """

    needs_prompt = True

    def __init__(
        self, module: torch.nn.Module, vocabulary: Sequence[str], end_tokens: Sequence[int] = (), **optional: Any
    ) -> None:
        if unknown := optional.keys() - {"encode", "decode", "separator", "context", "description"}:
            raise TypeError(f"ModuleBackend takes no {', '.join(sorted(unknown))}")
        vars(self).update(optional)
        self.module = module.eval()
        self.vocabulary = vocabulary
        self.end_tokens = end_tokens

    def logprobs(self, prefixes: list[list[int]]) -> NDArray[np.float32]:
        device = next(self.module.parameters(), torch.empty(0)).device
        return last_logprobs(lambda ids, _: self.module(ids), prefixes, [()] * len(prefixes), device)


@torch.inference_mode()
def last_logprobs(
    forward: Callable[[Tensor, Any], Any], prefixes: list[list[int]], tags: Sequence[Hashable], device: torch.device
) -> NDArray[np.float32]:
    """Each prefix's row, by calling `forward(ids, tag)` on prefixes that share a length and a tag."""
    groups: dict[tuple[int, Hashable], list[int]] = {}
    for index, (prefix, tag) in enumerate(zip(prefixes, tags, strict=True)):
        groups.setdefault((len(prefix), tag), []).append(index)
    rows: dict[int, NDArray[np.float32]] = {}
    for (length, tag), group in groups.items():
        size = max(1, _TOKENS_PER_CALL // length)
        for batch in (group[at : at + size] for at in range(0, len(group), size)):
            output = forward(torch.tensor([prefixes[index] for index in batch], dtype=torch.long, device=device), tag)
            logits = getattr(output, "logits", output)
            last = logits[:, -1] if logits.dim() == 3 else logits
            rows.update(zip(batch, last.float().log_softmax(-1).cpu().numpy(), strict=True))
    return np.stack([rows[index] for index in range(len(prefixes))])
