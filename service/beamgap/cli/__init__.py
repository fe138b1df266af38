"""The `beamgap` command. Each subcommand imports what it runs only once it is chosen, to start quickly."""

import argparse
import sys
from importlib import import_module
lazy from importlib.metadata import version

_COMMANDS = {
    "serve": "run the server",
    "decode": "run a beam search, and see whether it missed the best sequence",
    "sweep": "try several beam widths, to find the one that you need",
    "score": "get the probability of sequences of your own",
}


class _Version(argparse.Action):
    """argparse's own action would have every command look the version up."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        print(f"beamgap {version('beamgap')}")
        parser.exit()


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="beamgap",
        description="Beam search that shows what it missed.",
        epilog="To start, try: beamgap decode --model greedy-trap --beam-width 1",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if sys.argv[1:2] == [name]:
            import_module(f"beamgap.cli.{name}").add_command(command)
    arguments = parser.parse_args()
    status: int = arguments.run(arguments)
    return status
