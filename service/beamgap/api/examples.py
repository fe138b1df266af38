"""The examples at /docs. Each says what to look for in its reply, and a test checks every "`field` is `value`"."""

from collections.abc import Collection
from typing import NamedTuple

from beamgap.wire.rendering import Json


class Example(NamedTuple):
    title: str
    request: Json
    look_for: str


_GPT2, _T5 = "openai-community/gpt2", "google-t5/t5-small"
_CAT = {"model": _GPT2, "prompt": "The cat sat on the"}
_HOUSE = {"model": _T5, "prompt": "translate English to German: The house is wonderful."}
_WEATHER = {"": {"sun": 0.7, "rain": 0.3}, "sun": {"sun": 0.8, "rain": 0.2}, "rain": {"sun": 0.4, "rain": 0.6}}
_YEAR = {"type": "integer", "minimum": 1000, "maximum": 2100}

_DECODE = (
    Example(
        "Greedy misses the optimum",
        {"model": "greedy-trap", "beam_width": 1},
        '`best.text` is `"AA"`, but `optimum.sequence.text` is `"BA"`, which is likelier. The beam dropped B at '
        "once: `optimum.lost_at.step` is `1`.",
    ),
    Example(
        "The true two best, beside the beam's",
        {"model": "wider-is-worse", "beam_width": 2, "n_best": 2},
        'The beam\'s `sequences` lack the best of all: `optimum.sequences[0].text` is `"the end ."`. Both places in '
        "that list are certain, as `optimum.proven_count` is `2`.",
    ),
    Example(
        "A length penalty",
        {"model": "short-bias", "length_penalty": 1},
        '`best.text` is `"I would love to"`. Remove the penalty, and the short answer "No" wins.',
    ),
    Example(
        "No repeats",
        {"model": "repeat-loop", "beam_width": 1, "no_repeat_ngram_size": 2},
        '`best.text` is `"I am sorry I apologise"`. Remove `no_repeat_ngram_size`, and it repeats "I am sorry".',
    ),
    Example(
        "A required word",
        {"model": "cat-sat", "required": ["floor"], "beam_width": 2},
        '`best.text` is `"floor and stared"`. "floor" ranks only third at step 1, and is kept because '
        "`frontiers[0].candidates[2].progress` is `1`.",
    ),
    Example(
        "Your own transitions",
        {"table": {"transitions": _WEATHER}, "prompt": "rain", "max_tokens": 5},
        'After rain, rain is the likelier day, so `greedy.text` is `"rain rain rain rain rain"`. Over five days sun '
        'does better: `best.text` is `"sun sun sun sun sun"`.',
    ),
    Example(
        "Your own matrix of counts",
        {
            "table": {"vocabulary": ["sun", "rain"], "start": [7, 3], "matrix": [[8, 2], [4, 6]], "values": "counts"},
            "max_tokens": 2,
        },
        'Counts become exact probabilities. Two days of sun are 7/10 × 8/10, so `best.fraction` is `"14/25"`.',
    ),
    Example(
        "A CSV file",
        {"table": {"csv": ",sun,rain\nsun,0.8,0.2\nrain,0.4,0.6"}, "prompt": "rain", "max_tokens": 2},
        "Each row is the state before, and the prompt says where to start. "
        '`best.text` is `"rain rain"`, and `best.fraction` is `"9/25"`.',
    ),
    Example(
        "A hidden Markov model",
        {"model": "umbrella", "observations": ["none", "umbrella", "umbrella"], "beam_width": 1},
        "Greedy guesses each day's weather in turn, so `best.text` is `\"sun rain rain\"`. Viterbi's path weighs all "
        'three days: `optimum.sequence.text` is `"rain rain rain"`. `GET /v1/models/umbrella` shows the table.',
    ),
    Example(
        "The output of a CTC model",
        {"table": {"vocabulary": ["a", "-"], "blank": "-", "steps": [[0.4, 0.6], [0.4, 0.6]]}, "n_best": 2},
        'The blank wins each frame, yet `best.text` is `"a"`. Its alignments a-, -a and aa add up, so '
        "`best.probability` is `0.64`.",
    ),
    Example(
        "GPT-2 misses its optimum",
        _CAT | {"max_tokens": 5},
        '`best.text` is `" bed, her head resting"`, but `optimum.sequence.text` is `" edge of the bed,"`. The beam '
        "keeps four prefixes, and `optimum.lost_at.rank` is `5`.",
    ),
    Example(
        "Choices, with a proof",
        {"model": _GPT2, "prompt": "The capital of France is", "choices": [" London.", " Paris.", " Berlin."]},
        '`optimum.sequence.text` is `" Paris."`, and `optimum.proven` is `true`. Each choice starts with a space, as '
        "GPT-2's words do.",
    ),
    Example(
        "A regular expression",
        {"model": _GPT2, "prompt": "World War II ended in", "regex": " [0-9]{4}"},
        'The whole output must match, so `best.text` is `" 1945"` and nothing more.',
    ),
    Example(
        "JSON that fits a schema",
        {
            "model": _GPT2,
            "prompt": 'The mill was built in 1790.\n{"year": 1790}\nThe bridge opened in 1932.\n',
            "json_schema": {"type": "object", "properties": {"year": _YEAR}, "required": ["year"]},
            "include": [],
        },
        'The JSON comes as a string, for you to parse: `best.text` is `"{\\"year\\": 1932}"`.',
    ),
    Example(
        "T5 translates",
        _HOUSE | {"include": []},
        '`best.text` is `"Das Haus ist wunderbar."`. The empty `include` saves most of the time, and so `optimum` is '
        "`null`.",
    ),
    Example(
        "T5's likeliest translations, with a proof",
        _HOUSE | {"length_penalty": 0, "n_best": 3},
        "`optimum.proven_count` is `3`: of all possible outputs, `optimum.sequences` holds the three likeliest.",
    ),
    Example(
        "T5 uses a term from a glossary",
        _HOUSE | {"required": ["Gebäude"], "length_penalty": 0},
        '`best.text` is `"Das Gebäude ist wunderbar."`, where T5 alone would say "Haus".',
    ),
)
_SWEEP = (
    Example(
        "A wider beam is worse",
        {"model": "wider-is-worse", "beam_widths": [1, 2, 3]},
        "Widths 1 and 3 find the optimum. Width 2 does not: `widths[1].matches_optimum` is `false`.",
    ),
    Example(
        "GPT-2 by width",
        _CAT | {"max_tokens": 5},
        "The first beam to find the optimum is the fourth: `widths[3].beam_width` is `5`, and "
        "`widths[3].matches_optimum` is `true`.",
    ),
)
_SCORE = (
    Example(
        "Two paths through a table",
        {"model": "cat-sat", "sequences": ["mat and purred", ["rug", "and", "purred"]]},
        "A sequence is a text or a list of tokens. `sequences[0].probability` is `0.063`, and "
        "`sequences[1].probability` is `0.168`.",
    ),
    Example(
        "Two endings on GPT-2",
        _CAT | {"sequences": [" mat.", " floor."]},
        "Of the two, GPT-2 much prefers the floor: `sequences[1].share` is `0.95`. `total_logprob` says how likely "
        "the two are together.",
    ),
)


def examples(served: Collection[str], chat_model: str | None) -> dict[str, list[Example]]:
    """Those that can run where these ids are served, by the name of their request's schema."""
    question = {"role": "user", "content": "Name the capital of Peru in one word."}
    chat = Example(
        "A chat",
        {"model": chat_model, "messages": [question], "include": []},
        "`best.text` holds the assistant's answer. The model ended its turn by itself if `best.finish_reason` is "
        '`"eos"`.',
    )
    groups = {"DecodeRequest": (*_DECODE, chat), "SweepRequest": _SWEEP, "ScoreRequest": _SCORE}
    return {
        name: [example for example in group if "table" in example.request or example.request["model"] in served]
        for name, group in groups.items()
    }
