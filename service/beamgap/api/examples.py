"""The named examples of the OpenAPI docs. Each works as it stands on a default server."""

from typing import Any

_WEATHER = {"": {"sun": 0.7, "rain": 0.3}, "sun": {"sun": 0.8, "rain": 0.2}, "rain": {"sun": 0.4, "rain": 0.6}}
_GPT2, _T5 = "openai-community/gpt2", "google-t5/t5-small"
_HOUSE = "translate English to German: The house is wonderful."

EXAMPLES: dict[str, dict[str, dict[str, Any]]] = {
    "DecodeRequest": {
        "Greedy misses the optimum": {"model": "greedy-trap", "beam_width": 1},
        "The three best of a wider beam": {"model": "cat-sat", "beam_width": 3, "n_best": 3},
        "A length penalty": {"model": "short-bias", "length_penalty": 1},
        "No repeats": {"model": "repeat-loop", "beam_width": 1, "no_repeat_ngram_size": 2},
        "Your own transitions": {"table": {"transitions": _WEATHER}, "prompt": "rain", "max_tokens": 5},
        "Your own matrix of counts": {
            "table": {"vocabulary": ["sun", "rain"], "start": [7, 3], "matrix": [[8, 2], [4, 6]], "values": "counts"},
            "max_tokens": 4,
        },
        "GPT-2 misses its optimum": {"model": _GPT2, "prompt": "The cat sat on the", "max_tokens": 5},
        "T5 translates": {"model": _T5, "prompt": _HOUSE, "include": ["frontiers"]},
        "T5's likeliest translation, with a proof": {"model": _T5, "prompt": _HOUSE, "length_penalty": 0},
        "Choices, with a proof": {
            "model": _GPT2,
            "prompt": "The capital of France is",
            "choices": [" London.", " Paris.", " Berlin."],
            "n_best": 3,
        },
        "A regular expression": {"model": _GPT2, "prompt": "World War II ended in", "regex": " [0-9]{4}"},
    },
    "SweepRequest": {
        "A wider beam is worse": {"model": "wider-is-worse", "beam_widths": [1, 2, 3]},
        "GPT-2 by width": {"model": _GPT2, "prompt": "The cat sat on the", "max_tokens": 5},
    },
    "ScoreRequest": {
        "Two paths through a table": {"model": "cat-sat", "sequences": ["mat and purred", ["rug", "and", "purred"]]},
        "Two endings on GPT-2": {"model": _GPT2, "prompt": "The cat sat on the", "sequences": [" mat.", " floor."]},
    },
}
