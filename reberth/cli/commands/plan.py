"""`reberth plan`: shows what a drain would do. It writes nothing, and needs nothing installed."""

from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from reberth.cli.failure import reported
from reberth.cli.options import syntax
from reberth.cli.options.common import AssumeConsent, Connection, Files, ModelLabel, Output, grouped, option
from reberth.cli.options.drain import DrainOptions
from reberth.serving.flags import finite

if TYPE_CHECKING:
    from reberth.views.preview import Preview


@grouped
def plan(
    options: DrainOptions,
    connection: Connection,
    files: Files = None,
    output: Output = "text",
    operator_namespace: Annotated[str | None, option("Where Reberth runs, or would.")] = None,
    allow_recreate: Annotated[
        bool, option("As the chart's drain.allowRecreate.", "--allow-recreate")
    ] = False,
    planning_seconds: Annotated[
        float | None, option("The longest search. Unset: 30.", min=0, callback=finite)
    ] = None,
    model_label: ModelLabel = None,
    assume_consent: AssumeConsent = False,
) -> None:
    """Show where a drain would move each pod, or what blocks it. Changes nothing.

    Exits with 0 if the nodes would be emptied, 1 if not, and 2 for bad input or no cluster.
    """
    from reberth.views.preview import preview_drain
    from reberth.views.source import Source

    with reported():
        label = syntax.model_label(model_label)
        home = syntax.operator_namespace(operator_namespace)
        source = Source(connection.kubeconfig, connection.context, files or (), home, label)
        spec = options.spec(saved=bool(files))
        preview = preview_drain(
            source,
            spec,
            allow_recreate=allow_recreate,
            seconds=planning_seconds,
            assume_consent=assume_consent,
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
