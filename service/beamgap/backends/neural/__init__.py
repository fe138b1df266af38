"""Torch models: the only package that imports torch or transformers."""

from beamgap.backends.neural.module import ModuleBackend

__all__ = ["ModuleBackend"]
