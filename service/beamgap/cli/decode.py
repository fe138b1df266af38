"""`beamgap decode`."""

import argparse
import io
import os
import signal
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NoReturn

from beamgap.cli import fields, files
from beamgap.cli.connection import answer, connect
from beamgap.cli.outcome import Exit, Json, Stop, failed
from beamgap.cli.terminal import Screen, complain, show, write_json
from beamgap.client.batch import CONCURRENCY, Paced
from beamgap.client.blocking import wait
from beamgap_schemas import DecodeReply, Problem
from beamgap_schemas.report import PRUNED_SHOWN
lazy from beamgap.cli.batch import answer_lines, write_answers

_DESCRIPTION = """\
Run a beam search, and show its frontiers beside greedy and the optimum.

  beamgap decode --model greedy-trap --beam-width 1
  beamgap decode table.json --beam-width 2
  beamgap decode --model openai-community/gpt2 --prompt "The cat sat on the" -n 5
  beamgap decode requests.jsonl > replies.jsonl

Exit status: 1 if a request failed, 2 for a wrong flag or file, 3 if the server
or the model cannot be used at all."""
_MOST_JOBS = 96  # What a server admits by default.
_CLOSED_PIPE = 141  # What a shell reports of a program that SIGPIPE ended.


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE] [--model SOURCE] [--prompt TEXT] [--url URL] [--json] [FLAG]..."
    parser.description, parser.formatter_class = _DESCRIPTION, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    parser.set_defaults(file=None, run=run)
    what = "A table, a request, or one request a line. - is standard input."
    add("file", nargs="?", default=argparse.SUPPRESS, metavar="FILE", help=what)
    add(
        "-m",
        "--model",
        action="append",
        default=[],
        metavar="SOURCE",
        help="A built-in table, or whatever `beamgap serve --model` takes; with --url, a served id. "
        "With --lines it may be repeated, and the first answers the lines that name none.",
    )
    add("--lines", action="store_true", help="FILE holds one request a line. Implied by .jsonl and .ndjson.")
    add("-j", "--jobs", type=int, default=CONCURRENCY, metavar="N", help="Lines that run at once. Default %(default)s.")
    add("--json", action="store_true", help="Write the reply as the API gives it.")
    add("--url", default=os.environ.get("BEAMGAP_URL"), help="A server to ask, or BEAMGAP_URL. Default: run here.")
    add("--api-key", default=os.environ.get("BEAMGAP_API_KEY"), metavar="KEY", help="Its key, or BEAMGAP_API_KEY.")
    add("--device", help="The torch device of a model that runs here, such as cuda.")
    add("--threads", type=int, metavar="N", help="Threads for a model that runs here. Default: one for each core.")
    fields.add_flags(parser)


def run(arguments: argparse.Namespace) -> NoReturn:
    """Never returns, because Python would then wait for the threads of requests that nobody wants any more."""
    # Ctrl-C ends the process at once. Python's own handler can miss it while this thread waits for another.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can spell every token.
    status: int
    try:
        many = arguments.lines or Path(arguments.file or "").suffix.lower() in (".jsonl", ".ndjson")
        _check(arguments, many)
        status = _decode_lines(arguments) if many else _decode_one(arguments)
        sys.stdout.flush()
    except Stop as stop:
        complain(str(stop))
        status = stop.status
    except BrokenPipeError:
        status = _CLOSED_PIPE
    except (OSError, UnicodeError) as error:  # A full disk, or a file that is no text.
        complain(str(error))
        status = Exit.USAGE
    except Exception:
        sys.excepthook(*sys.exc_info())
        status = Exit.FAILED
    os._exit(status)


def _check(arguments: argparse.Namespace, many: bool) -> None:
    if many and not arguments.file:
        raise Stop("--lines needs a FILE, or - for standard input.")
    if not (arguments.file or arguments.model or arguments.table):
        raise Stop("Give a FILE or a --model. Try `beamgap decode --model greedy-trap --beam-width 1`.")
    if len(arguments.model) > 1 and (arguments.url or not many):
        raise Stop("Give one --model. Several are for the lines of a file that runs here.")
    if arguments.url and (arguments.device or arguments.threads):
        flag = "--device" if arguments.device else "--threads"
        raise Stop(f"{flag} is for a model that runs here. With --url, the server has chosen its own.")
    if not 1 <= arguments.jobs <= _MOST_JOBS:
        raise Stop(f"--jobs is from 1 to {_MOST_JOBS}.")


def _decode_one(arguments: argparse.Namespace) -> Exit:
    request: Json = (files.read_request(arguments.file) if arguments.file else {}) | fields.read_flags(arguments)
    service, model = connect(arguments)
    if model:
        request["model"] = model
    decode = Paced(partial(service.api.post, "/v1/decode"), 1)
    with Screen(stderr=True).status("Searching") if sys.stderr.isatty() else nullcontext():
        reply = wait(answer(decode(files.encode(request))))

    if arguments.json:
        write_json(reply)
    else:
        most_pruned = PRUNED_SHOWN if request.get("pruned_per_step") is None else None
        show((Problem if failed(reply) else DecodeReply).model_validate(reply), most_pruned)
    if not failed(reply):
        return Exit.OK
    complain(reply["detail"])
    for fault in reply["errors"][1:]:
        complain(f"{fault['pointer']}: {fault['detail']}")
    return Exit.FAILED


def _decode_lines(arguments: argparse.Namespace) -> Exit:
    file = files.open_text(arguments.file)  # Never closed: that would wait for a thread that reads a silent pipe.
    total, flags = files.count_lines(file), fields.read_flags(arguments)
    service, model = connect(arguments)
    lines = ((number, files.amend(line, flags, model)) for number, line in files.read_lines(file))
    return write_answers(
        answer_lines(partial(service.api.post, "/v1/decode"), lines, arguments.jobs), total, arguments.json
    )
