"""A backend whose tokens are single characters, to ask whether a constraint can reach a text."""

import string

import numpy as np

from beamgap.backends.custom import CustomModel
from beamgap.errors import NoSequence
from tests.support.local import decode


class Letters:
    """Every row is drawn at random, by a seed and the prefix."""

    separator = ""
    end_tokens = (0,)

    def __init__(self, letters, seed=0):
        self.vocabulary = ["\0", *dict.fromkeys(letters)]
        self._seed = seed

    def logprobs(self, prefixes):
        randoms = [np.random.default_rng([self._seed, len(prefix), *prefix]) for prefix in prefixes]
        return np.log([random.dirichlet([0.6] * len(self.vocabulary)) + 1e-12 for random in randoms])


def can_write(text, **fields):
    """Whether the constraints allow `text`, and nothing more."""
    try:
        reply = decode(
            CustomModel(Letters(text + string.printable)), starts_with=text, max_tokens=len(text), include=[], **fields
        )
    except NoSequence:
        return False
    return reply["best"]["text"] == text
