"""Beam search and the optimum, for any table or model.

A search never calls a model. It is a generator that yields the rows it needs, and whoever runs it fills them in. So one
pass of a model can serve many searches, and a search can be stopped at any yield.

Read the files in this order:

1. `node`: a prefix, as a node of a tree. Its first half is enough.
2. `rows`: the tokens that may follow a prefix. `yields`: how a search asks for them. `tree` makes nodes of them.
3. `beam`: a step merges the live prefixes' rows (`candidates`), and keeps the best (`cut`).
4. `scoring`: the length penalty, and the bounds that follow from it.
5. `proof`, `branches` and `optimum`: branch and bound, which finds what the beam missed.

The rest can wait. `steering` and `shares` are the step where words are required. `exact` settles a table's near-ties in
fractions, `explain` and `ranks` gather statistics for the reply, and `given` scores a caller's own sequences.
"""
