"""Transition tables, in exact fractions. All four shapes compile to one `Automaton`."""
