"""The course of decode, sweep and score: check the flags, open FILE, connect, and run one input or many."""

import argparse
import io
import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

from beamgap.cli import fields, options
from beamgap.cli.connection import connect
from beamgap.cli.files import format_of, read_table
from beamgap.cli.inputs import Input, Source, one_input, open_source
from beamgap.cli.outcome import Exit, Json, Stop
from beamgap.cli.requests import Flags
from beamgap.cli.sheet import Sheet
from beamgap.cli.study import Study
from beamgap.cli.terminal import complain
from beamgap.model_flag import source_path
lazy from beamgap.cli.batch import answer_all, finishing_on_ctrl_c, write_answers
lazy from beamgap.cli.single import run_one

_EXIT_STATUS = """\
Exit status: 1 if a request failed, 2 for a wrong flag or file, 3 if the server
or the model cannot be used at all."""


def add_command(kind: type[Study], parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE] [--model SOURCE] [--prompt TEXT] [FLAG]..."
    parser.description, parser.epilog = kind.description, _EXIT_STATUS
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.set_defaults(run=partial(_run, kind()))
    options.add_flags(parser, kind.jobs)
    fields.add_flags(parser, kind.request_schema)


def _run(study: Study, arguments: argparse.Namespace) -> NoReturn:
    """Never returns, because Python would then wait for the threads of requests that nobody wants any more."""
    # Ctrl-C ends the process at once. Python's own handler can miss it while this thread waits for another.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        _prepare_output()
        status = _study(study, arguments)
        sys.stdout.flush()
    except Stop as stop:
        complain(str(stop))
        status = stop.status
    except BrokenPipeError:
        status = Exit.CLOSED_PIPE
    except (OSError, UnicodeError) as error:  # A full disk, or a file that is no text.
        complain(str(error))
        status = Exit.USAGE
    except Exception:
        sys.excepthook(*sys.exc_info())
        status = Exit.FAILED
    os._exit(status)


def _prepare_output() -> None:
    """Python gives None for a stream that was closed before it started."""
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    if sys.stdout is None:
        raise Stop("Standard output is closed.", Exit.CLOSED_PIPE)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can spell every token.


def _study(study: Study, arguments: argparse.Namespace) -> Exit:
    options.check(arguments)
    flags = fields.read_flags(arguments, study.request_schema)
    if flags.table_options and len(arguments.model) == 1 and format_of(arguments.model[0]) and not arguments.url:
        # A served table takes no options, so it is sent.
        flags.fields["table"] = read_table(str(source_path(arguments.model.pop())))
    source = _open(arguments, flags)
    options.check_against(source, arguments, flags)
    study.check(source, flags.fields)
    for note in source.notes:
        complain(note)

    service, model = connect(arguments)
    sheet = Sheet(arguments.out, study) if arguments.out else None
    if not source.is_many:
        [given] = source.inputs
        if arguments.reference is not None:
            given = given._replace(reference=arguments.reference)
        flags = flags._replace(fields=flags.fields | ({"model": model} if model else {}))
        return run_one(study, service.api, given, flags, sheet, arguments.json)

    flags = flags._replace(model=model)

    async def ask(given: Input) -> Json:
        return await study.ask(service.api.post, flags.apply(given), given.reference)

    total = _count(arguments, flags) if sys.stderr.isatty() else None  # Only the progress bar needs it.
    with finishing_on_ctrl_c() as pressed:
        answers = answer_all(ask, source.inputs, arguments.jobs, pressed)
        return write_answers(study, answers, total, sheet, arguments.json)


def _open(arguments: argparse.Namespace, flags: Flags) -> Source:
    if arguments.file is None:
        return one_input({})
    return open_source(arguments.file, arguments.format, has_model=bool(arguments.model) or "table" in flags.fields)


def _count(arguments: argparse.Namespace, flags: Flags) -> int | None:
    """None for a pipe, which cannot be read twice."""
    is_file = arguments.file != "-" and Path(arguments.file).is_file()
    return sum(1 for _ in _open(arguments, flags).inputs) if is_file else None
