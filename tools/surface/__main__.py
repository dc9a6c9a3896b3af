"""Prints the surface, or records it. It runs the programs in this process, so tests call it as a command."""

import argparse
import sys

from tools.surface import commands, declarations, literals, records, servers


def surface() -> set[str]:
    recorded = records.read(records.RELEASED) | records.read(records.ADDED)
    return {*declarations.lines(), *literals.lines(recorded), *commands.lines(), *servers.lines()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.surface", description="Prints the surface.")
    parser.add_argument("--record", action="store_true", help=f"write the new lines to {records.ADDED.name}")
    parser.add_argument(
        "--release", action="store_true", help=f"add them to {records.RELEASED.name} for good"
    )
    options = parser.parse_args()
    current = surface()
    if not (options.record or options.release):
        print(*sorted(current), sep="\n")
        return
    records.record(current, release=options.release)
    if gone := sorted(records.gone(records.read(records.RELEASED), current)):
        sys.exit("\n  ".join(["These released lines are gone, and recording does not drop them:", *gone]))


if __name__ == "__main__":
    main()
