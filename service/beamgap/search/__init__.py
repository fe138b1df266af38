"""Beam search and the optimum, for any backend. Read `node`, `rows`, `tree`, `beam`, then `optimum`.

A search never calls a backend. It is a generator that yields the rows it needs, and `driver` has them
filled in and resumes it.
"""
