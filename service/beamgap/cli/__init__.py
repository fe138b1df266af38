"""The `beamgap` command. Each subcommand imports what it runs only once it is chosen, to start quickly."""

import argparse

from beamgap.cli import serve


def main() -> int:
    parser = argparse.ArgumentParser(prog="beamgap", description="Beam search that shows what it missed.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    serve.add_command(commands.add_parser("serve", help="run the server"))
    arguments = parser.parse_args()
    status: int = arguments.run(arguments)
    return status
