"""The rows of one pass, where they lie. A CPU takes them one by one, and any other device all at once."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np
import torch
from torch import Tensor

from beamgap.backends import dense
from beamgap.search.rows import NO_TOKENS, Mask, Query, Tokens

Wanted = tuple[Query, Tokens]
"""A query, and the tokens that the checkpoint suppresses in its row."""


class CpuRows:
    def __init__(self, logits: Tensor) -> None:
        self.values = logits.numpy()  # NumPy's small operations are several times quicker.

    def rule_out(self, tokens: Sequence[Tokens]) -> None:
        for row, own in zip(self.values, tokens, strict=True):
            row[own] = -inf

    def restrict(self, wanted: Sequence[Wanted]) -> None:
        for row, (query, suppressed) in zip(self.values, wanted, strict=True):
            if query.mask or query.loaded or len(suppressed):
                dense.restrict(query, row, suppressed)

    def count_left(self, places: list[int]) -> list[int]:
        return [int(np.count_nonzero(self.values[place] > -inf)) for place in places]

    def arrays(self, places: list[int]) -> Iterator[dense.Floats]:
        return (self.values[place] for place in places)


class DeviceRows:
    """Each copy to a device or from it waits for the device, so there are few."""

    def __init__(self, logits: Tensor) -> None:
        self.values = logits

    def rule_out(self, tokens: Sequence[Tokens]) -> None:
        if len(joined := np.concatenate(tokens)):
            owners = np.repeat(np.arange(len(tokens)), [*map(len, tokens)])
            places = torch.from_numpy(np.ravel_multi_index((owners, joined), self.values.shape))
            self.values.view(-1).index_fill_(0, places.to(self.values.device), -inf)

    def restrict(self, wanted: Sequence[Wanted]) -> None:
        unwanted = []
        for place, (query, suppressed) in enumerate(wanted):
            mask = query.mask or Mask()
            if mask.only is not None or mask.catch_all or mask.repetition or mask.allows_suppressed:
                dense.restrict(query, self.values[place], suppressed, torch.exp)
                unwanted.append(NO_TOKENS)
            else:  # Most rows only lose some tokens.
                own = [*mask.never, *(entry.token for entry in query.loaded)]
                unwanted.append(np.concatenate([own, suppressed]) if own else suppressed)
        self.rule_out(unwanted)

    def count_left(self, places: list[int]) -> list[int]:
        counts: list[int] = (self.values > -inf).sum(1).tolist() if places else []
        return [counts[place] for place in places]

    def arrays(self, places: list[int]) -> Iterator[dense.Floats]:
        return iter(self.values[places].cpu().numpy() if places else ())
