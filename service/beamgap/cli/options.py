"""The flags that say what to read, where to run and what to write, and the ones that cannot go together."""

import argparse
import os
from pathlib import Path

from beamgap.cli.files import Format
from beamgap.cli.inputs import Source
from beamgap.cli.outcome import Stop
from beamgap.cli.requests import Flags
from beamgap.model_flag import source_path

_MOST_JOBS = 96  # What a server admits by default.


def add_flags(parser: argparse.ArgumentParser, jobs: int) -> None:
    parser.set_defaults(file=None)
    add = parser.add_argument_group("what to read").add_argument
    add(
        "file",
        nargs="?",
        default=argparse.SUPPRESS,
        metavar="FILE",
        help="With --model or --table, your inputs: one prompt a line, or CSV or TSV with a prompt column. "
        "Without them, a table in JSON, CSV or TSV. It may also be a whole request in JSON, or one a line. "
        "Give - to read standard input.",
    )
    add(
        "-m",
        "--model",
        action="append",
        default=[],
        metavar="SOURCE",
        help="A Hugging Face id, a model's folder, a table's file, or a built-in table such as greedy-trap. "
        "With --url, an id that the server lists. For JSON Lines, repeat it to load each model that the lines name.",
    )
    add("--table", metavar="FILE", help="Instead of --model: a table's .json, .csv or .tsv file, or its JSON itself.")
    add("--template", metavar="TEXT", help='Text to put round each prompt, with {} for the prompt: "summarize: {}".')
    add("--reference", metavar="TEXT", help="The output that you wanted. In a file, it is the column reference.")
    add("--format", type=Format, choices=list(Format), help="What FILE holds, if its name does not say. TSV is csv.")
    add("--lines", dest="format", action="store_const", const=Format.JSONL, help="The same as --format jsonl.")

    add = parser.add_argument_group("what to write").add_argument
    add("--json", action="store_true", help="Print each reply as one line of JSON.")
    add("--out", type=Path, metavar="FILE.csv", help="Also save the results for a spreadsheet.")

    add = parser.add_argument_group("where to run", "In this process, unless you give --url.").add_argument
    add("--url", default=os.environ.get("BEAMGAP_URL"), help="The address of a server. Default: BEAMGAP_URL.")
    add("--api-key", default=os.environ.get("BEAMGAP_API_KEY"), metavar="KEY", help="Default: BEAMGAP_API_KEY.")
    add("--device", help="Where a model in this process runs, such as cuda. Default: cpu.")
    add("--threads", type=int, metavar="N", help="Threads for a model in this process. Default: one for each core.")
    add("-j", "--jobs", type=int, default=jobs, metavar="N", help="How many inputs run at once. Default: %(default)s.")


def check(arguments: argparse.Namespace) -> None:
    if arguments.format and not arguments.file:
        raise Stop("--lines and --format need a FILE, or - for standard input.")
    if not (arguments.file or arguments.model or arguments.table):
        raise Stop("Give a FILE or a --model. Try --model greedy-trap.")
    if arguments.model and arguments.table is not None:
        raise Stop("Give a --model or a --table, not both.")
    if arguments.url and (arguments.device or arguments.threads is not None):
        flag = "--device" if arguments.device else "--threads"
        raise Stop(f"{flag} is for a model that runs here. With --url, the server has chosen its own.")
    if not arguments.url and arguments.api_key != os.environ.get("BEAMGAP_API_KEY"):
        raise Stop("--api-key is for a server. Give its --url too.")
    if not 1 <= arguments.jobs <= _MOST_JOBS:
        raise Stop(f"--jobs is from 1 to {_MOST_JOBS}.")
    if arguments.template is not None and "{}" not in arguments.template:
        raise Stop('--template needs {} where the prompt goes, as in "summarize: {}".')
    if arguments.out:
        file = "/dev/stdin" if arguments.file == "-" else arguments.file
        _check_out(arguments.out, [file, arguments.table, *map(source_path, arguments.model)])


def _check_out(out: Path, read: list[str | Path | None]) -> None:
    if out.suffix.lower() != ".csv":
        raise Stop("--out writes CSV, so its name ends in .csv. For JSON, add --json and redirect standard output.")
    if out.exists() and any(name and Path(name).exists() and out.samefile(name) for name in read):
        raise Stop(f"--out would overwrite {out}, which this command reads. Give it another name.")


def check_against(source: Source, arguments: argparse.Namespace, flags: Flags) -> None:
    lines_name_models = source.is_many and source.columns is None
    if len(arguments.model) > 1 and (arguments.url or not lines_name_models):
        raise Stop("Give one --model. Several are for a JSON Lines file that runs here.")
    if source.is_many and arguments.reference is not None:
        raise Stop("--reference is for one input. In a file, give each its own, as a column or field `reference`.")
    if flags.table_options and arguments.model and not lines_name_models:
        raise Stop(flags.options_need_a_table)
    if source.columns is None:
        return
    if both := [column for column in source.columns if column in flags.fields]:
        advice = " To put text round each prompt, use --template." if "prompt" in both else ""
        raise Stop(f"FILE gives each input its `{both[0]}`, so leave out the flag.{advice}")
    if flags.template and "prompt" not in (*source.columns, *flags.fields):
        raise Stop("--template needs prompts, and FILE has no column `prompt`.")
