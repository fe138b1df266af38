"""The built-in tables. Each shows one thing about beam search."""

from typing import Any

_CAT_SAT: dict[str, dict[str, float]] = {
    "": {"mat": 0.45, "rug": 0.4, "floor": 0.1, "keyboard": 0.05},
    "mat": {"and": 0.35, ",": 0.3, "quietly": 0.2, "again": 0.15},
    "rug": {"and": 0.7, "by": 0.15, ",": 0.1, "again": 0.05},
    "floor": {"and": 0.4, ",": 0.3, "near": 0.2, "again": 0.1},
    "keyboard": {"and": 0.6, "again": 0.4},
    "mat and": {"purred": 0.4, "slept": 0.3, "waited": 0.2, "yawned": 0.1},
    "mat ,": {"then": 0.35, "the": 0.3, "its": 0.2, "a": 0.15},
    "mat quietly": {"purring": 0.5, "dozing": 0.3, ".": 0.2},
    "mat again": {".": 0.7, "today": 0.3},
    "rug and": {"purred": 0.6, "slept": 0.25, "stretched": 0.1, "yawned": 0.05},
    "rug by": {"the": 0.8, "itself": 0.2},
    "rug ,": {"then": 0.5, "purring": 0.5},
    "rug again": {".": 0.7, "today": 0.3},
    "floor and": {"stared": 0.5, "waited": 0.3, "slept": 0.2},
    "floor ,": {"then": 0.6, "sulking": 0.4},
    "floor near": {"the": 0.9, "me": 0.1},
    "floor again": {".": 0.7, "today": 0.3},
    "keyboard and": {"typed": 0.8, "purred": 0.2},
    "keyboard again": {"!": 0.6, ".": 0.4},
}

PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "greedy-trap": (
        "The likelier first token leads nowhere. Width 1 gives AA, 3/10; width 2 finds BA, 99/250.",
        {
            "separator": "",
            "prefixes": {"": {"A": "6/10", "B": "4/10"}, "A": {"A": 0.5, "B": 0.5}, "B": {"A": 0.99, "B": 0.01}},
        },
    ),
    "cat-sat": (
        'Greedy gives "mat and purred", 0.063. Width 2 is enough to find "rug and purred", 0.168.',
        {"context": "The cat sat on the", "prefixes": _CAT_SAT},
    ),
    "short-bias": (
        'Every token costs probability, so the curt "No" wins. With a `length_penalty` of 0.11 or more, "I would love '
        'to" is the optimum, and width 2 finds it.',
        {
            "eos": "</s>",
            "prefixes": {
                "": {"No": 0.55, "I": 0.45},
                "No": {"</s>": 0.8, "thanks": 0.2},
                "No thanks": {"</s>": 1},
                "I": {"would": 1},
                "I would": {"love": 0.9, "not": 0.1},
                "I would love": {"to": 1},
                "I would love to": {"</s>": 1},
                "I would not": {"</s>": 1},
            },
        },
    ),
    "wider-is-worse": (
        "Width 1 finds the optimum. Width 2 crowds it out with two prefixes that fade; width 3 has it again.",
        {
            "prefixes": {
                "": {"the": 0.55, "a": 0.45},
                "the": {"end": 0.4, "cat": 0.3, "dog": 0.3},
                "a": {"cat": 0.5, "dog": 0.5},
                "the end": {".": 1},
                "the cat": {"ran": 0.5, "sat": 0.5},
                "the dog": {"ran": 0.5, "sat": 0.5},
                "a cat": {"ran": 0.5, "sat": 0.5},
                "a dog": {"ran": 0.5, "sat": 0.5},
            }
        },
    ),
    "umbrella": (
        "A hidden Markov model of the weather, seen only through a visitor's umbrella. Send the observations "
        '"none umbrella umbrella": greedy takes the first day for sunny, but it most likely rained all along.',
        {
            "vocabulary": ["sun", "rain"],
            "start": [0.4, 0.6],
            "matrix": [[0.8, 0.2], [0.2, 0.8]],
            "emissions": {"sun": {"none": 0.9, "umbrella": 0.1}, "rain": {"none": 0.3, "umbrella": 0.7}},
        },
    ),
    "repeat-loop": (
        "Greedy (width 1) goes round in a circle until `no_repeat_ngram_size` is set.",
        {
            "eos": "</s>",
            "transitions": {
                "": {"I": 1},
                "I": {"am": 0.8, "apologise": 0.2},
                "am": {"sorry": 0.9, "done": 0.1},
                "sorry": {"I": 0.6, "</s>": 0.4},
                "apologise": {"</s>": 1},
                "done": {"</s>": 1},
            },
        },
    ),
}

OBSERVATIONS = {"umbrella": ["none", "umbrella", "umbrella"]}
"""What to send to each hidden Markov model, to see what its description says."""
