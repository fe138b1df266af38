"""Custom backends that misbehave on request."""

import os
import sys
import time
from pathlib import Path

import numpy as np

_PROMPT = "a secret prompt"


class Moody:
    """Slow, with near ties that keep an optimum busy. The prompt's first word says how it fails."""

    vocabulary = ("a", "b", "c", "nan", "raise", "positive", "ragged", "hang", "exit", "wait")
    end_tokens = ()
    pause = 0.02

    def logprobs(self, prefixes):
        time.sleep(self.pause)
        rows = np.full((len(prefixes), len(self.vocabulary)), -np.inf)
        rows[:, :3] = np.log([0.34, 0.33, 0.33])
        for row, prefix in zip(rows, prefixes, strict=True):
            match self.vocabulary[prefix[0]] if len(prefix) > 2 else None:
                case "nan":
                    row[1] = np.nan
                case "positive":
                    row[1] = 2
                case "raise":
                    raise RuntimeError(_PROMPT)
                case "ragged":
                    return rows[:, :2]
                case "exit":
                    sys.exit(3)
                case "wait":
                    while not Path(os.environ["NEEDED_FILE"]).exists():
                        time.sleep(0.02)
                case "hang":
                    time.sleep(60)
        return rows


def once_the_file_exists():
    Path(os.environ["NEEDED_FILE"]).read_text()
    return Moody()


def never_returns():
    time.sleep(600)


def exits():
    sys.exit(3)


class SlowToSpell(Moody):
    """Its own `decode` hangs on a text of five tokens."""

    pause = 0

    def decode(self, ids):
        time.sleep(600 * (len(ids) == 5))
        return " ".join(self.vocabulary[token] for token in ids)
