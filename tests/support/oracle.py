"""The search rules by brute force. It shares no code with the product, and sorts everything in full."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cmp_to_key


@dataclass(frozen=True)
class Path:
    tokens: tuple
    p: Fraction | float
    finish: str | None = None


class Oracle:
    def __init__(self, row, text, split, ends, request, *, history=(), needs_end=False, words=False):
        """`row(tokens)` maps next tokens to probabilities. With `words`, `banned` and `required` are about text."""
        self.row, self.text, self.split, self.ends = row, text, split, ends
        self.get, self.history, self.words = request.get, tuple(history), words
        self.longest = request["max_tokens"]
        self.choices = [tuple(split(choice)) for choice in self.get("choices", [])]
        self.needs_end = needs_end and bool(self.choices or self.get("regex"))

    def score(self, path, length=None):
        n = length or len(path.tokens)
        base = (5 + n) / 6 if self.get("length_form") == "gnmt" else n
        return (math.log(path.p) if path.p else -math.inf) / base ** self.get("length_penalty", 0)

    def better(self, a, b):
        """Across lengths under a penalty, scores compare as doubles. All else is exact."""
        if self.get("length_penalty") and len(a.tokens) != len(b.tokens):
            return self.score(a) > self.score(b)
        return a.p > b.p

    def ranked(self, paths):
        by_tokens = sorted(paths, key=lambda path: path.tokens)
        return sorted(by_tokens, key=cmp_to_key(lambda a, b: self.better(b, a) - self.better(a, b)))

    def output(self, path):
        text = self.text(path.tokens[:-1] if path.finish == "eos" else path.tokens)
        cuts = [text.index(stop) for stop in self.get("stop", []) if stop in text]
        return text[: min(cuts)] if cuts else text

    def children(self, path):
        extended = (self.judge(Path((*path.tokens, token), path.p * p)) for token, p in self.row(path.tokens).items())
        return [child for child in extended if child]

    def judge(self, path):
        """The path with its finish reason, or None if it is no candidate."""
        tokens, get = path.tokens, self.get
        ended = tokens[-1] in self.ends
        body = tokens[:-1] if ended else tokens
        stopped = not ended and any(stop in self.text(body) for stop in get("stop", []))
        matched = not self.needs_end and body in self.choices and not ended
        finish = "eos" if ended else "stop" if stopped or matched else "length" if len(tokens) == self.longest else None
        path = Path(tokens, path.p, finish)
        start, whole, n = tuple(self.split(get("starts_with", ""))), self.history + tokens, get("no_repeat_ngram_size")
        runs = [] if self.words else [tuple(self.split(phrase)) for phrase in get("banned", [])]
        refused = (
            (n and any(whole[at : at + n] == whole[-n:] for at in range(len(whole) - n)))
            or any(tokens[-len(run) :] == run for run in runs)
            or (not self.words and tokens[: len(start)] != start[: len(tokens)])
            or (self.words and not self.may_start(body))
            or (self.choices and not any(choice[: len(body)] == body for choice in self.choices))
        )
        if finish and not refused:
            text = self.output(path)
            refused = (
                len(tokens) - (ended or stopped) < get("min_tokens", 0)
                or (self.needs_end and not ended)
                or (not stopped and not self.words and len(body) < len(start))
                or not text.startswith(self.text(start))
                or (self.choices and (stopped or body not in self.choices))
                or (get("regex") and not re.fullmatch(get("regex"), text))
                or (self.words and any(self.holds(path, word) for word in get("banned", [])))
                or not all(any(self.holds(path, phrase) for phrase in entry) for entry in get("required", []))
            )
        return None if refused else path

    def holds(self, path, phrase):
        if self.words:
            return bool(re.search(rf"\b{phrase}\b", self.output(path)))
        tokens = tuple(self.split(self.output(path))) if path.finish == "stop" else path.tokens
        run = tuple(self.split(phrase))
        return any(tokens[at : at + len(run)] == run for at in range(len(tokens)))

    def distinct(self, paths):
        """The first with each text. Parts of characters all read as U+FFFD, so their tokens tell those apart."""
        firsts = {}
        for path in paths:
            text = self.output(path)
            parts = [token for token in path.tokens if "\ufffd" in text and "\ufffd" in self.text((token,))]
            firsts.setdefault((text, *parts), path)
        return list(firsts.values())

    def may_start(self, tokens):
        """A model's start is the tokenizer's own tokens up to its last word, and any that add text from there."""
        start = self.get("starts_with", "")
        forced = tuple(self.split(start.rpartition(" ")[0])) if " " in start else tuple(self.split(start)[:-1])
        if tokens[: len(forced)] != forced[: len(tokens)]:
            return False
        under_way = (n for n in range(len(forced), len(tokens)) if not self.text(tokens[:n]).startswith(start))
        return all(self.text((*tokens[:1], 3, tokens[n])) != self.text((*tokens[:1], 3)) for n in under_way)

    def everything(self):
        """Every complete sequence, best first, and every incomplete prefix."""
        complete, prefixes = [], [Path((), Fraction(1))]
        for prefix in prefixes:
            for child in self.children(prefix):
                (complete if child.finish else prefixes).append(child)
        return self.ranked(complete), prefixes

    def beam(self, width, n_best=1):
        """The n best, and for each step all candidates in rank order with their status."""
        live, finished, kept, steps = [Path((), Fraction(1))], [], [], []
        while ranked := sorted((c for path in live for c in self.children(path)), key=lambda c: (-c.p, c.tokens)):
            done = [path for path in ranked[:width] if path.finish]
            live = [path for path in (ranked[:1] if width == 1 else ranked) if not path.finish][:width]
            steps.append([(c, "finished" if c in done else "kept" if c in live else "pruned") for c in ranked])
            finished = self.ranked(finished + done)
            kept = self.distinct(finished[:width]) if self.words else finished
            if self.get("early_stopping") is True and len(finished) >= width:
                break
            heuristic = self.get("early_stopping") == "heuristic" and len(finished) >= width
            if heuristic and not any(self.better(path, finished[width - 1]) for path in live):
                break
            last = kept[n_best - 1 : n_best] or finished[width - 1 : width]
            if last and all(self.hopeless(path, last[0]) for path in live):
                break
        return kept[:n_best], steps

    def hopeless(self, prefix, rival):
        alpha = self.get("length_penalty", 0)
        if not alpha:
            return prefix.p < rival.p
        return self.score(prefix, self.longest if alpha > 0 else len(prefix.tokens) + 1) < self.score(rival)


def check_claims(optimum, oracle, complete, n_best, key):
    """Neither `proven_count` nor `proven_up_to` says too much. `key` gives the tokens of a sequence in a reply."""
    found, count = [tuple(sequence[key]) for sequence in optimum["sequences"]], optimum["proven_count"]
    assert found[:count] == [path.tokens for path in complete[:count]]
    assert optimum["sequence"] == next(iter(optimum["sequences"]), None)
    assert optimum["proven"] == (count > 0) or not complete
    first = next((at for at, path in enumerate(complete) if [path.tokens] == found[:1]), len(complete))
    assert all(len(path.tokens) > optimum["proven_up_to"] for path in complete[:first])
    assert len(found) <= n_best and (not optimum["proven"] or optimum["proven_up_to"] == oracle.longest)
