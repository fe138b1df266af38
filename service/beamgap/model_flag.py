"""The parts of `--model NAME=SOURCE`. The command needs them too, without importing what loads a source."""

from pathlib import Path


def split_name(argument: str) -> tuple[str, str]:
    """The name is empty if there is none. A file or folder may have `=` in its own name."""
    name, _, source = argument.partition("=")
    return (name, source) if source and not Path(argument).exists() else ("", argument)


def source_path(argument: str) -> Path:
    """Where the source is, if it is a file or a folder."""
    return Path(split_name(argument)[1]).expanduser()
