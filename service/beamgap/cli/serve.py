"""`beamgap serve`."""

import argparse
import logging
import os
import sys
from typing import get_origin

from pydantic import ValidationError

from beamgap import logs
from beamgap.cli.outcome import allow_abrupt_exit
from beamgap.limits import Limits
from beamgap.settings import Settings
from beamgap_schemas.formats import flag
lazy from beamgap.api.server import Server
lazy from beamgap.runtime.service import Service
lazy from beamgap.runtime.sources import BadSource


def add_command(parser: argparse.ArgumentParser) -> None:
    """pydantic-settings can make flags too, but it would split a path at its commas."""
    parser.description = (
        "Serve the API, the playground at / and the API's reference at /docs. You can also set each flag in the "
        "environment: --api-key is BEAMGAP_API_KEY. There, put commas between the items of a list."
    )
    parser.usage = "%(prog)s [--model [NAME=]SOURCE]... [--host HOST] [--port PORT] [FLAG]..."
    groups = {False: parser.add_argument_group("settings"), True: parser.add_argument_group("limits on a request")}
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, []) else f" Default: {field.default}."
        groups[name in Limits.model_fields].add_argument(
            flag(name),
            action="append" if get_origin(field.annotation) is list else "store",
            metavar={"model": "[NAME=]SOURCE"}.get(name, "N" if name.startswith("max_") else name.upper()),
            help=f"{field.description}{default}",
        )
    parser.set_defaults(run=run)


def describe_faults(error: ValidationError) -> str:
    return "; ".join(f"{flag(str(detail['loc'][0]))}: {detail['msg']}" for detail in error.errors())


def run(arguments: argparse.Namespace) -> int:
    flags = {name: value for name in Settings.model_fields if (value := getattr(arguments, name)) is not None}
    try:
        settings = Settings(**flags)
        logs.configure(settings.log_level)
        server = Server(Service(settings))
    except ValidationError as error:
        raise SystemExit(f"beamgap: {describe_faults(error)}") from None
    except BadSource as error:
        raise SystemExit(f"beamgap: --model {error}") from None
    allow_abrupt_exit()
    sys.setswitchinterval(0.001)  # How long a busy search may keep the event loop waiting.
    logging.getLogger(__name__).info("serving on http://%s:%d", settings.host, settings.port)
    server.run()
    os._exit(0)  # A download, or a backend that hangs, must not outlast the grace time.
