"""`reberth sandbox`: runs a local cluster to try Reberth on, until Ctrl-C."""

import json
import shlex
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from reberth.cli.failure import tell
from reberth.cli.interrupts import catch_interrupts
from reberth.cli.options.common import BinariesFolder, Output

if TYPE_CHECKING:
    from reberth.sandbox.clusters import Cluster

_FLEET_HINTS = (
    "reberth ui",
    "reberth report",
    "reberth drain {gang_node} --gangs Restart --max-extra-moves 2",
    "reberth defrag --for train/distill-master-0",
    "reberth roll -l pool=h100 --gangs Restart --max-extra-moves 8 --max-unavailable 8"
    " --when-no-room Pause -- true",
)


def sandbox(
    invocation: typer.Context,
    nodes: Annotated[int, typer.Option(min=0, max=5000, help="Stand-in nodes in each cluster.")] = 4,
    gpus: Annotated[int, typer.Option(min=0, max=1024, help="GPUs on each node.")] = 8,
    dra_nodes: Annotated[
        int, typer.Option(min=0, max=5000, help="Further nodes, which offer their GPUs through DRA.")
    ] = 0,
    fleet: Annotated[
        bool,
        typer.Option("--fleet", help="Fill it with 40 nodes that run gangs, servers, Jobs and notebooks."),
    ] = False,
    clusters: Annotated[
        int, typer.Option(min=1, max=8, help="Clusters to start. The first can send Jobs to the others.")
    ] = 1,
    binaries: BinariesFolder = None,
    servers: Annotated[bool, typer.Option(help="Run the extender and the controller.")] = True,
    output: Output = "text",
) -> None:
    """Run a real control plane with stand-in GPU nodes on this machine, until Ctrl-C."""
    from reberth.sandbox.binaries import find
    from reberth.sandbox.clusters import Launcher

    if fleet:
        _refuse_node_options(invocation)
    check_interrupt = catch_interrupts()
    programs = find(folder=binaries, announce=tell)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        launcher = Launcher(stack, programs, clusters, servers=servers, announce=tell)
        started = []
        for cluster in launcher.with_fleet() if fleet else launcher.with_nodes(nodes, gpus, dra_nodes):
            check_interrupt()
            started.append(cluster)
            if output == "json":
                typer.echo(json.dumps(cluster.paths(), default=str))
            elif not fleet:
                typer.echo(_export(cluster))
        if fleet and output == "text":
            typer.echo(_export(started[0]))
            _suggest(started, servers=servers)
        tell(f"Ready. There is a kubectl at {programs.kubectl}. Ctrl-C removes everything.")
        while True:
            check_interrupt()
            launcher.check()
            time.sleep(0.5)


def _refuse_node_options(invocation: typer.Context) -> None:
    for name in "nodes", "gpus", "dra_nodes":
        if (source := invocation.get_parameter_source(name)) and source.name != "DEFAULT":
            message = "--fleet has its own nodes, 40 of 8 GPUs each. Leave out one of the two options."
            raise typer.BadParameter(message, param_hint=f"--{name.replace('_', '-')}")


def _export(cluster: "Cluster") -> str:
    return f"export KUBECONFIG={shlex.quote(str(cluster.box.kubeconfig))}"


def _suggest(clusters: "list[Cluster]", *, servers: bool) -> None:
    from reberth.sandbox.fleet.running import USER_NAMESPACE, first_node_of

    hints = [hint.format(gang_node=first_node_of("vision")) for hint in _FLEET_HINTS]
    if len(clusters) > 1:
        hints.append(f"reberth transfer sweep -n {USER_NAMESPACE}")
    tell("Paste that line into another terminal, and try:")
    for hint in hints if servers else hints[:2]:  # the others need the controller
        tell(f"  {hint}")
    tell(f"As an ML user with only edit in {USER_NAMESPACE}: --kubeconfig {clusters[0].user_kubeconfig}")
    for number, cluster in enumerate(clusters, 1):
        if cluster.user_token:
            tell(f"That user's own token for cluster-{number}: {cluster.user_token}")
