"""What can be decoded: tables, Hugging Face models, and backends of your own (see `Backend`)."""

from beamgap.backends.custom import Backend

__all__ = ["Backend"]
