"""Constraints remove candidates and never renormalise. `rules` has the interface, and combines them."""
