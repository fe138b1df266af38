"""The whole text matches a regular expression."""

import re

from beamgap.errors import InvalidRequest
from beamgap.rules.grammar import Grammar, alphabet, is_empty, literal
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
            raise InvalidRequest(
                [self.name], "Every text that matches holds a character that this model's tokenizer cannot spell."
            )
