"""Opens a model on a prompt, once the prompt is known to suit it."""

from collections.abc import Sequence
from difflib import get_close_matches

from beamgap.backends.base import Model, Prompt, Session
from beamgap.errors import InvalidRequest, quote

_LISTED = "`GET /v1/models/{id}` lists them."


def open_session(model: Model, prompt: Prompt) -> Session:
    traits = model.traits
    if prompt.audio is None and traits.kind == "speech":
        raise InvalidRequest(["audio"], "This is a speech model, so it needs `audio`: a file in base64.")
    if prompt.audio is not None and traits.kind != "speech":
        raise InvalidRequest(["audio"], "Only a speech model, such as Whisper, takes `audio`.")
    if prompt.observations is not None and not traits.is_table:
        raise InvalidRequest(["observations"], "Only a table takes `observations`, as a hidden Markov model.")
    if prompt.source_language is not None:
        _check_language("source_language", prompt.source_language, traits.source_languages)
    if prompt.target_language is not None:
        _check_language("target_language", prompt.target_language, traits.target_languages)
    session = model.open(prompt)
    if traits.needs_target_language and session.prompt.target_language is None:
        example = quote(traits.target_languages[0])
        detail = f"This model has no default language to translate into. Send its code, such as {example}. {_LISTED}"
        raise InvalidRequest(["target_language"], detail)
    return session


def _check_language(field: str, code: str, codes: Sequence[str]) -> None:
    if not codes:
        raise InvalidRequest([field], f"There is no choice of `{field}` here. Leave it out.")
    if code not in codes:
        by_case = {each.lower(): each for each in codes}
        wanted = code[:32].lower().replace("-", "_")
        close = [each for each in by_case if each.startswith(wanted) or wanted.startswith(each)]
        close = close or get_close_matches(wanted, by_case, 3, 0.4) or [*by_case]
        examples = ", ".join(quote(by_case[each]) for each in close[:5])
        raise InvalidRequest([field], f"{quote(code)} is none of this model's codes, such as {examples}. {_LISTED}")
