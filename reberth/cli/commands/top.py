"""`reberth top`: shows GPU usage and why pods wait. It writes nothing, and needs nothing installed."""

from typing import Annotated

import typer

from reberth.cli.failure import reported
from reberth.cli.options.common import AssumeConsent, Connection, Files, ModelLabel, Output, grouped
from reberth.views import Failure, syntax


@grouped
def top(
    connection: Connection,
    selector: Annotated[
        str | None, typer.Option("--selector", "-l", help="Draw and count only the nodes with these labels.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="A row for every node and every waiting pod, however many.")
    ] = False,
    files: Files = None,
    output: Output = "text",
    operator_namespace: Annotated[str | None, typer.Option(help="Where Reberth keeps its holds.")] = None,
    model_label: ModelLabel = None,
    assume_consent: AssumeConsent = False,
) -> None:
    """Show each node's GPUs as used, held and free, and why GPU pods and gangs wait. Changes nothing.

    Exits with 0, or with 2 for bad input or no cluster.
    """
    from reberth.cli.render.status import print_json
    from reberth.cli.render.usage import print_usage
    from reberth.views.source import Source
    from reberth.views.usage import read_usage

    with reported():
        chosen = None if selector is None else syntax.selector(selector, "--selector")
        label = syntax.model_label(model_label)
        home = syntax.operator_namespace(operator_namespace)
        source = Source(connection.kubeconfig, connection.context, files or (), home, label)
        found = read_usage(source, chosen, assume_consent=assume_consent)
        if selector and not found.slots:
            raise Failure(f"No node matches {selector}. See kubectl get nodes --show-labels.")
    if output == "json":
        print_json(found.to_json())
    else:
        print_usage(found, everything=everything)
