"""What `--model` takes: a table's file, a model's folder, an id on the Hugging Face Hub, or a user's factory."""

import os
import pkgutil
import re
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from beamgap.backends.base import Kind, Model
from beamgap.backends.custom import CustomModel
from beamgap.backends.tables.compile import compile_table
from beamgap.backends.tables.model import TableModel
from beamgap.backends.tables.presets import PRESETS
from beamgap.errors import BeamgapError, quote
from beamgap.limits import Limits
from beamgap.model_flag import source_path, split_name
from beamgap.runtime.machine import usable_cpus
from beamgap.settings import Settings
from beamgap.wire.parsing import parse
from beamgap_schemas import Table

OFFERED: dict[str, tuple[Kind, str]] = {
    "openai-community/gpt2": ("causal", "GPT-2, which continues English text."),
    "google-t5/t5-small": ("seq2seq", 'T5-small, for prompts such as "translate English to German: …".'),
    "openai/whisper-base": ("speech", "Whisper base, which transcribes or translates up to 30 s of `audio`."),
}
INSTALL_TORCH = 'Models need torch and transformers: install the [torch] extra, as in `pip install ".[torch]"`.'
_one_checkpoint = threading.Lock()  # transformers patches torch while it loads.
_CSV_SUFFIXES = ".csv", ".tsv"
_FACTORY = re.compile(r"[\w.]+:[A-Za-z_][\w.]*")


class BadSource(ValueError):
    """A `--model` that can never be served."""


class Source(NamedTuple):
    kind: Kind
    """A guess, for a checkpoint that has not been read yet."""
    description: str
    load: Callable[[], Model]
    is_required: bool = True
    """It loads at start-up, and the server is not ready without it."""


@cache
def has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def read_sources(settings: Settings) -> dict[str, Source]:
    """By id: the built-in tables, and then the named models or else the ones that are offered."""
    sources = {
        name: Source("table", description, partial(TableModel, Table(**table), Limits()))
        for name, (description, table) in PRESETS.items()
    }
    for argument in settings.model:
        name, source = _read(argument, settings)
        if sources.setdefault(name, source) is not source:
            raise BadSource(f"{quote(name)} is served already. Give it another name, as NAME=SOURCE.")
    if not settings.model and has_torch():
        for name, (kind, description) in OFFERED.items():
            sources[name] = Source(kind, description, partial(_load_checkpoint, name, settings), is_required=False)
    return sources


def _read(argument: str, settings: Settings) -> tuple[str, Source]:
    name, source = split_name(argument)
    path = source_path(argument)
    if path.suffix.lower() in (".json", *_CSV_SUFFIXES) and not path.is_dir():
        return name or path.stem, Source("table", "", partial(_load_table, path, settings))
    if _FACTORY.fullmatch(source):
        return name or source, Source("custom", "", partial(_load_custom, source))
    if not has_torch():
        raise BadSource(f"{source}: {INSTALL_TORCH}")
    if path.is_dir():
        return name or path.resolve().name, Source("causal", "", partial(_load_checkpoint, str(path), settings))
    hub_id, at, revision = source.partition("@")
    if at and (not revision or Path(hub_id).expanduser().exists()):
        raise BadSource(f"{source}: write ID@REVISION, with an id on the Hub. A folder has no revisions.")
    if path.is_absolute() or source.startswith(".") or path.is_file():
        raise BadSource(
            f"{source}: there is no such model folder, and a table's file name ends in .json, .csv or .tsv."
        )
    load = partial(_load_checkpoint, hub_id, settings, revision or None)
    return name or hub_id, Source(*OFFERED.get(hub_id, ("causal", "")), load)


def _load_table(path: Path, limits: Limits) -> Model:
    try:
        model = compile_table(_read_table(path, limits), limits)
        # With no start row, only a prompt can tell which rows are reached.
        if isinstance(model, TableModel) and model.table.automaton.rows[0]:
            model.check_reachable([])
    except (OSError, BeamgapError) as error:
        raise BadSource(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise BadSource(f'{path}: this file is not in UTF-8. Save it again as that: in Excel, "CSV UTF-8".') from None
    return model


def _read_table(path: Path, limits: Limits) -> Table:
    if path.suffix.lower() in _CSV_SUFFIXES:
        return Table(csv=path.read_text("utf-8"))
    return parse(path.read_bytes(), Table, limits, ["table"])


def _load_checkpoint(source: str, settings: Settings, revision: str | None = None) -> Model:
    # By default an OpenMP thread spins for milliseconds at each wait, which is ruinous on a shared core.
    os.environ.setdefault("GOMP_SPINCOUNT", "100000")
    with _one_checkpoint:
        from beamgap.backends.neural.load import load  # Importing torch takes seconds, and it may be absent.

        return load(source, settings.device, settings.precision, settings.threads or usable_cpus(), revision)


def _load_custom(source: str) -> Model:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # Last, so that a file here never shadows a library.
    return CustomModel(pkgutil.resolve_name(source)())
