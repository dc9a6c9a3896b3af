"""`reberth plan`: shows what a drain would do. It writes nothing, and needs nothing installed."""

from typing import TYPE_CHECKING, NoReturn

import typer

from reberth.cli.failure import reported
from reberth.cli.options.common import Connection, Output, grouped
from reberth.cli.options.drain import DrainOptions
from reberth.cli.options.preview import PreviewOptions

if TYPE_CHECKING:
    from reberth.views.preview import Preview


@grouped
def plan(
    options: DrainOptions,
    connection: Connection,
    reading: PreviewOptions,
    output: Output = "text",
) -> None:
    """Show where a drain would move each pod, or what blocks it. Changes nothing.

    Exits with 0 if the nodes would be emptied, 1 if not, and 2 for bad input or no cluster.
    """
    from reberth.views.preview import preview_drain

    with reported():
        preview = preview_drain(
            reading.source(connection),
            options.spec(saved=bool(reading.files)),
            allow_recreate=reading.allow_recreate,
            seconds=reading.planning_seconds,
            assume_consent=reading.assume_consent,
        )
    print_and_exit(preview, output)


def print_and_exit(preview: "Preview", output: Output) -> NoReturn:
    """Prints the preview, and exits with 1 if it has blockers, else with 0."""
    from reberth.cli.render.status import print_json, print_preview

    if output == "json":
        print_json(preview.status.to_json())
    else:
        print_preview(preview)
    raise typer.Exit(1 if preview.status.blockers else 0)
