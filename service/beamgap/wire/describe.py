"""A served model as `GET /v1/models` shows it."""

from beamgap.backends.base import EncodedPrompt, Traits
from beamgap.decoding.options import DecodeOptions, SearchOptions
from beamgap.decoding.parameters import decode_beams, most_nodes, resolve, widest_beam
from beamgap.limits import Limits
from beamgap.wire.rendering import Json


def describe(traits: Traits, empty_prompt: EncodedPrompt, limits: Limits) -> Json:
    beams = decode_beams(DecodeOptions(), traits, limits)
    parameters = resolve(SearchOptions(), traits, empty_prompt, limits, beams)
    return {
        "kind": traits.kind,
        "path": traits.path,
        "chat": traits.has_chat_template,
        "source_languages": traits.source_languages,
        "target_languages": traits.target_languages,
        "defaults": {"beam_width": beams.widths[0], "n_best": beams.n_best, **parameters._asdict()},
        "limits": {
            "beam_width": widest_beam(traits, limits),
            "max_tokens": min(traits.context or empty_prompt.depth or limits.max_tokens, limits.max_tokens),
            "max_nodes": most_nodes(traits, limits),
            "context": traits.context,
        },
    }
