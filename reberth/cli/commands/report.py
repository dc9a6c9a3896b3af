"""`reberth report`: shows which nodes can be drained, and what a Defrag would gain. It writes nothing."""

import math
import os
import sys
from typing import Annotated

from reberth.cli.failure import reported
from reberth.cli.options.common import Connection, Output, grouped, option
from reberth.cli.options.drain import DrainOptions, validated
from reberth.cli.options.preview import PreviewOptions
from reberth.views import syntax

_MOST_PROCESSES = 8


@grouped
def report(
    options: DrainOptions,
    connection: Connection,
    reading: PreviewOptions,
    everything: Annotated[bool, option("List every node, blocker and note, however many.", "--all")] = False,
    time_limit: Annotated[
        str | None,
        option("When to stop searching; 0 is never. Unset: 25s for each 1,000 nodes.", metavar="DURATION"),
    ] = None,
    processes: Annotated[
        int | None,
        option("Plan in so many at once. Unset: on Linux one a core, up to 8.", metavar="N", min=1),
    ] = None,
    output: Output = "text",
) -> None:
    """Show which nodes can be drained, what would allow the rest, and what a Defrag would gain.

    It covers every node, unless some are named or selected. It changes nothing, and needs nothing installed.
    Exits with 0, or with 2 for bad input or no cluster.
    """
    from reberth.api.nodedrain import NodeDrainOptions
    from reberth.cli.render.report import print_report, showing_progress
    from reberth.cli.render.status import print_json
    from reberth.views.report import read_report

    with reported(), showing_progress() as progress:
        source, selects = reading.source(connection), options.nodes or options.selector is not None
        found = read_report(
            source,
            options.spec(saved=bool(reading.files))
            if selects
            else validated(NodeDrainOptions, options.fields()),
            allow_recreate=reading.allow_recreate,
            seconds=reading.planning_seconds,
            assume_consent=reading.assume_consent,
            time_limit=None
            if time_limit is None
            else syntax.duration(time_limit, "--time-limit") or math.inf,
            processes=processes or _usual_processes(),
            progress=progress,
        )
    if output == "json":
        print_json(found.to_json())
    else:
        print_report(found, source, everything=everything)


def _usual_processes() -> int:
    """Returns 1 but on Linux: elsewhere a fork is not safe once system libraries have been used."""
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1
