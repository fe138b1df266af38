"""A model that is slow enough to watch and to stop, and whose optimum cannot be proven in time."""

import time

import numpy as np


class Slow:
    vocabulary = tuple("abcdefgh")
    end_tokens = ()

    def logprobs(self, prefixes):
        time.sleep(0.03)
        weights = np.array([np.random.default_rng([len(prefix), *prefix]).uniform(1, 2, 8) for prefix in prefixes])
        return np.log(weights / weights.sum(axis=1, keepdims=True))
