"""Serve it with: beamgap serve --model letters=examples.letters:Letters"""

import numpy as np

TEXT = "the cat sat on the mat. the rat ate the oat. that cat ate the rat."


class Letters:
    """Predicts each letter from the one before, by counting pairs in a text."""

    separator = ""

    def __init__(self) -> None:
        self.vocabulary = sorted(set(TEXT))
        self.end_tokens = [self.vocabulary.index(".")]
        ids = [self.vocabulary.index(letter) for letter in TEXT]
        counts = np.full((len(self.vocabulary), len(self.vocabulary)), 0.01)
        np.add.at(counts, (ids[:-1], ids[1:]), 1)
        self.rows = np.log(counts / counts.sum(axis=1, keepdims=True))

    def logprobs(self, prefixes: list[list[int]]) -> np.ndarray:
        space = self.vocabulary.index(" ")
        return self.rows[[prefix[-1] if prefix else space for prefix in prefixes]]
