"""The whole text matches a regular expression."""

import re

from beamgap.errors import InvalidRequest, quote_all
from beamgap.rules.grammar import Grammar, alphabet, is_empty, literal, suppressed_characters
from beamgap.spelling import Spelling

_ESCAPES = {"/": r"\/", "\\\n": r"\n"}  # What cannot stand between Lark's slashes.


class Regex(Grammar):
    name = "regex"

    def __init__(self, regex: str, spelling: Spelling) -> None:
        # A line break stays as it is, because in a verbose regex it ends a comment.
        text = "/" + re.sub(r"(?s)\\.|/", lambda found: _ESCAPES.get(found[0], found[0]), regex or "(?:)") + "/"
        whole = text
        # What a text drops is dropped if it is there, so it cannot be part of the match.
        if lead := spelling.lead and literal(spelling.lead.decode()):
            whole = f"{lead} {whole} | ({whole} & ~({lead} /(?s:.*)/))"
        if trail := spelling.trail and literal(spelling.trail.decode()):
            whole = f"({whole}) {trail} | (({whole}) & ~(/(?s:.*)/ {trail}))"
        super().__init__(f"start: WHOLE\nWHOLE: {whole}", spelling)
        if (known := alphabet(spelling)) and not is_empty(text) and is_empty(f"{text} & /{known.pattern}/"):
            raise InvalidRequest([self.name], _why_none_matches(text, spelling))


def _why_none_matches(text: str, spelling: Spelling) -> str:
    if not (suppressed := suppressed_characters(spelling)):
        return "Every text that matches holds a character that this model's tokenizer cannot spell."
    needed = [sign for sign in suppressed if is_empty(f"{text} & /[^\\x{ord(sign):02x}]*/")]
    signs = quote_all(needed) if needed else f"one of {' '.join(suppressed)}"
    return f"Every text that matches holds {signs}, which this model suppresses."
