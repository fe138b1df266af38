"""The text is JSON that a schema accepts.

`schema` works out what may stand at each place, `compiler` writes that as a grammar for the mask, and `reader`
checks what no grammar can. llguidance has a compiler of its own, but its ranges hide valid numbers, it rounds large
integers, and it recurses on the native stack.
"""

from beamgap.rules.json.constraint import JsonSchema

__all__ = ["JsonSchema"]
