"""How a model's pass is shared out among the requests that want it."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

_SHORT_STEP = 32
_HEAVY_SHARE = 12


class Demand(NamedTuple):
    tokens: int
    """What it needs before it can go on."""
    whole_step: int
    """What it needed at the start of this step."""
    is_proof: bool


def share_out[K: Hashable](demands: Mapping[K, Demand], room: int) -> dict[K, int]:
    """The tokens that each request gets in the next pass, which has `room` for so many.

    A pass takes longer the more it holds, and a beam needs one for every token. So beams with short steps are served
    whole, and heavy work gets only a little beside them: long prompts, wide beams and proofs.
    """
    if len(demands) == 1:
        return {key: min(demand.tokens, room) for key, demand in demands.items()}
    shares, heavy = {}, []
    for key, demand in demands.items():
        if demand.is_proof or demand.whole_step > _SHORT_STEP:
            heavy.append(key)
        elif demand.tokens <= room:
            shares[key] = demand.tokens
            room -= demand.tokens
    room = _HEAVY_SHARE if shares else room
    return shares | _divide({key: demands[key] for key in heavy[:room]}, room)


def _divide[K: Hashable](demands: Mapping[K, Demand], room: int) -> dict[K, int]:
    """A beam gets twice what a proof does. Small demands go first, so what they leave over goes to the rest."""
    weights = {key: 1 if demand.is_proof else 2 for key, demand in demands.items()}
    shares, weight_left = {}, sum(weights.values())
    for key in sorted(demands, key=lambda key: demands[key].tokens):
        shares[key] = min(demands[key].tokens, max(1, room * weights[key] // weight_left))
        room -= shares[key]
        weight_left -= weights[key]
    return shares
