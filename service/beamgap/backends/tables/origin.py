"""What a message can say of a table depends on how it was written. This is the way for JSON."""

from collections.abc import Sequence

from beamgap.errors import Place, pointer, quote


class Origin:
    columns: Sequence[str] = ()
    """The states in the order of their columns, for a keyed shape that was written with columns."""
    how_to_transpose = 'in pandas, use `orient="index"`'
    how_to_start = 'Add one ("" or `start`), or send a `prompt` that leads to a row.'
    how_to_prompt = "Check its spelling."

    def name_row(self, place: Place) -> str:
        return quote(pointer(place))

    def name_key(self, key: str) -> str:
        return quote(key)


JSON = Origin()
