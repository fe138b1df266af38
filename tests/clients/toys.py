"""Backends that misbehave on purpose, for `--model tests.clients.toys:NAME`."""

import math
import time


class Coin:
    vocabulary = ("heads", "tails")
    end_tokens = ()

    def __init__(self, seconds=0.0, fails_at=None):
        self.seconds, self.fails_at = seconds, fails_at

    def logprobs(self, prefixes):
        time.sleep(self.seconds)
        if any(len(prefix) == self.fails_at for prefix in prefixes):
            raise RuntimeError("\x1b[31mthe coin rolled away")
        return [[math.log(0.75), math.log(0.25)] for _ in prefixes]


def slow():
    return Coin(seconds=0.1)


def broken():
    return Coin(fails_at=2)
