"""`beamgap serve`."""

import argparse
import logging
import os
import sys

from pydantic import ValidationError

from beamgap import logs
from beamgap.settings import Settings

_LISTS = ("model", "cors_origin")


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.description = "Each flag is also a variable: --api-key is BEAMGAP_API_KEY. Lists there take commas."
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, []) else f" Default: {field.default}."
        parser.add_argument(
            _flag(name),
            action="append" if name in _LISTS else "store",
            metavar={"model": "[NAME=]SOURCE"}.get(name, "N" if name.startswith("max_") else name.upper()),
            help=f"{field.description}{default}",
        )
    parser.set_defaults(run=run)


def read_settings(arguments: argparse.Namespace) -> Settings:
    values = {}
    for name in Settings.model_fields:
        variable = os.environ.get(f"BEAMGAP_{name.upper()}")
        if (flag := getattr(arguments, name)) is not None:
            values[name] = flag
        elif name in _LISTS and variable:
            values[name] = [item.strip() for item in variable.split(",") if item.strip()]
        elif variable or (name == "api_key" and variable is not None):  # An empty key must not mean no key.
            values[name] = variable.strip()
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        causes = (f"{_flag(str(detail['loc'][0]))}: {detail['msg']}" for detail in error.errors())
        raise SystemExit(f"beamgap: {'; '.join(causes)}") from None


def run(arguments: argparse.Namespace) -> int:
    from beamgap.api.server import Server
    from beamgap.serving.catalog import BadSource
    from beamgap.serving.service import Service

    settings = read_settings(arguments)
    logs.configure(settings.log_level)
    try:
        server = Server(Service(settings))
    except BadSource as error:
        raise SystemExit(f"beamgap: --model {error}") from None
    sys.setswitchinterval(0.001)  # How long a busy search may keep the event loop waiting.
    logging.getLogger(__name__).info("serving on http://%s:%d", settings.host, settings.port)
    server.run()
    os._exit(0)  # A download, or a backend that hangs, must not outlast the grace time.


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
