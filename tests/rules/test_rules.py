"""Each table here provokes one behaviour of the rules."""

from random import Random

import pytest

from beamgap.rules.completion import Completion
from beamgap.rules.regex import Regex
from beamgap.rules.tokens import BannedRuns, Choices, NoRepeat
from beamgap.search.beam import Beam
from beamgap.spelling import Spelling
from tests.search.small import Small, text

ANY = "a 0.5, b 0.3, . 0.2"
ROWS = dict.fromkeys(["", "a", "b", "aa", "ab", "ba", "bb"], ANY)


def tokens(letters):
    return tuple(map(ord, letters))


def sequences(max_tokens, **rules):
    """All that the rules allow, with why each is complete."""
    small = Small(ROWS, max_tokens, **rules)
    beam = Beam(small.tree, 99, 99)
    small.run(beam.run())
    return {text(node): node.finish for node in beam.sequences}


def test_a_sequence_ends_at_an_end_token_or_at_the_limit():
    assert sequences(1) == {"a": "length", "b": "length", ".": "eos"}


def test_an_end_token_does_not_count_toward_min_tokens():
    assert sequences(2, min_tokens=2).keys() == {"aa", "ab", "ba", "bb"}


def test_a_choice_ends_free_unless_another_extends_it():
    assert sequences(3, constraints=[Choices(map(tokens, ["a", "ab", "b"]))]) == {
        "a.": "eos",
        "ab": "stop",
        "b": "stop",
    }


def test_the_limit_does_not_complete_half_a_choice():
    assert sequences(1, constraints=[Choices(map(tokens, ["ab", "b"]))]).keys() == {"b"}


def test_a_banned_run_is_found_after_a_false_start():
    assert {"aab", "aaa", "bba"} & sequences(3, constraints=[BannedRuns([tokens("ab")])]).keys() == {"aaa", "bba"}


def test_an_ngram_of_the_prompt_counts_and_so_does_one_across_its_end():
    assert sequences(2, constraints=[NoRepeat(2, tokens("aba"))], min_tokens=2).keys() == set()
    assert sequences(2, constraints=[NoRepeat(2, tokens("ba"))], min_tokens=2).keys() == {"ab", "bb"}


@pytest.mark.parametrize(
    ("ending", "shortest"), [("end token", 3), ("stop string", 3), ("match", 2), ("max tokens", 2)]
)
def test_how_each_ending_meets_min_tokens(ending, shortest):
    assert min(length for length in range(1, 4) if Completion([0], 9, 2).allows(ending, length)) == shortest
    assert Completion([0], 9, needs_end_token=True).allows(ending, 5) == (ending == "end token")


@pytest.mark.slow
def test_a_grammar_that_jumps_between_prefixes_answers_as_a_new_one_does():
    pieces = [b"", b"a", b"b", b"ab", b"c", b"ca", b"1"]
    spelling, pattern, random = Spelling([""] * 7, pieces, [0]), "((ab|c)+1{0,2}a){1,3}", Random(0)
    shared = Regex(pattern, spelling)
    reached = [((), shared.start)]
    for _ in range(300):
        path, state = random.choice(reached[-30:])
        fresh = Regex(pattern, spelling)
        expected = fresh.start
        for token in path:
            expected = fresh.advance(expected, token)
        allowed = shared.mask(state).only.tolist()
        assert (allowed, shared.may_end(state)) == (fresh.mask(expected).only.tolist(), fresh.may_end(expected))
        reached += [((*path, token), shared.advance(state, token)) for token in random.sample(allowed, bool(allowed))]
    assert max(len(path) for path, _ in reached) > 8
