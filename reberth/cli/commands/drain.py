"""`reberth drain`: creates a NodeDrain, and follows it to its end."""

import math
from typing import Annotated, Literal

import typer

from reberth.cli.commands.plan import print_and_exit
from reberth.cli.failure import reported
from reberth.cli.options.common import NEEDS_THE_LABEL, AssumeConsent, Connection, Output, grouped, option
from reberth.cli.options.drain import DrainOptions, KubectlFlags, time_limit
from reberth.views import Failure, syntax


@grouped
def drain(
    options: DrainOptions,
    kubectl: KubectlFlags,
    connection: Connection,
    output: Output = "text",
    name: Annotated[str | None, option("For the NodeDrain. By default one is made up.")] = None,
    cordon: Annotated[
        Literal["WhenPlanned", "Immediately"], option("Immediately cordons even if the drain is refused.")
    ] = "WhenPlanned",
    pod_ready_timeout: Annotated[str, option("How long one move may take.", metavar="DURATION")] = "10m",
    on_delete: Annotated[
        Literal["KeepCordon", "Uncordon"], option("What deleting the finished NodeDrain does.")
    ] = "KeepCordon",
    assume_consent: AssumeConsent = False,
) -> None:
    """Empty nodes, but only once room is held for every pod on them. Ctrl-C cancels the drain.

    Exits with 0 if the nodes are drained, 1 if not, and 2 for bad input or no cluster.
    """
    from reberth.api.kinds import NODE_DRAIN
    from reberth.api.moves import Phase
    from reberth.cli.follow.moves import create_and_follow
    from reberth.cli.render.status import new_console, print_json
    from reberth.views.preview import preview_drain
    from reberth.views.source import Source

    with reported():
        timeout = syntax.duration(kubectl.timeout, "--timeout")
        spec = kubectl.applied_to(options).spec(
            dryRun=kubectl.dry_run == "server",
            cordon=cordon,
            podReadyTimeout=time_limit(pod_ready_timeout, "--pod-ready-timeout"),
            onDelete=on_delete,
        )
        if kubectl.dry_run == "client":
            source = Source(connection.kubeconfig, connection.context)
            print_and_exit(preview_drain(source, spec, assume_consent=assume_consent), output)
        if assume_consent:
            raise Failure(f"--assume-consent needs --dry-run=client: {NEEDS_THE_LABEL}")
        host = spec.node_names[0].partition(".")[0] if spec.node_names else ""
        name = syntax.object_name(name, "--name") if name else syntax.generated_name("drain", host)
        body = {"metadata": {"name": name}, "spec": spec.to_json()}
        console = new_console(stderr=output == "json")
        status = create_and_follow(connection, NODE_DRAIN, body, console, timeout or math.inf)
    if output == "json":
        print_json(status.to_json())
    clear = status.phase == Phase.PREVIEWED and not status.blockers
    raise typer.Exit(0 if clear or status.phase == Phase.SUCCEEDED else 1)
