"""Connectionist temporal classification: a `steps` table with a `blank`, searched over its labellings.

A prefix's probability is that of all labellings that start with it. So a matrix is one more source of rows, in which
the blank stands for "the labelling ends here", and the ordinary search decodes it.
"""
