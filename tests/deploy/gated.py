"""A backend that stalls while a file exists, so that a test decides how long a request runs."""

import os
import time
from pathlib import Path

import numpy as np


class Gated:
    vocabulary = ("sun", "rain")
    end_tokens = ()

    def logprobs(self, prefixes):
        # Never at the first step, so that a stream has begun by the time it stalls.
        while any(prefixes) and Path(os.environ["GATE"]).exists():
            time.sleep(0.01)
        return np.log([[0.1, 0.9] if prefix[-1:] == [1] else [0.6, 0.4] for prefix in prefixes])
