"""Transition tables, in exact fractions. Every shape compiles to one `Automaton`, but for a CTC matrix."""
