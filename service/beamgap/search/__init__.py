"""Beam search and the optimum, for any table or model.

Read the files in this order:

- `node`: a prefix, as a node of a tree. `exact` compares two of them without rounding.
- `rows`: the tokens that may follow a prefix. `tree` makes nodes of them.
- `beam`: one step merges the live prefixes' rows (`candidates`) and cuts the result (`cut`).
- `scoring`: the length penalty, and the bounds that follow from it.
- `optimum`: branch and bound, which finds what the beam missed. `explain` says where it was lost.

A search never calls a model. It is a generator that yields the rows it needs (see `steps`), and whoever runs it fills
them in. So one pass of a model can serve many searches, and any search can be stopped at any time.
"""
