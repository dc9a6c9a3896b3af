"""`reberth sandbox`: runs a local cluster to try Reberth on, until Ctrl-C."""

import json
import shlex
import time
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from reberth.cli.failure import tell
from reberth.cli.interrupts import catch_interrupts
from reberth.cli.options.common import BinariesFolder, Output


def sandbox(
    nodes: Annotated[int, typer.Option(min=0, max=5000, help="Stand-in nodes in each cluster.")] = 4,
    gpus: Annotated[int, typer.Option(min=0, max=1024, help="GPUs on each node.")] = 8,
    dra_nodes: Annotated[
        int, typer.Option(min=0, max=5000, help="Further nodes, which offer their GPUs through DRA.")
    ] = 0,
    clusters: Annotated[
        int, typer.Option(min=1, max=8, help="Clusters to start. The first can send Jobs to the others.")
    ] = 1,
    binaries: BinariesFolder = None,
    servers: Annotated[bool, typer.Option(help="Run the extender and the controller.")] = True,
    output: Output = "text",
) -> None:
    """Run a real control plane with stand-in GPU nodes on this machine, until Ctrl-C."""
    from reberth.sandbox import builders, dra, members
    from reberth.sandbox.binaries import find
    from reberth.sandbox.sandbox import Sandbox

    check_interrupt = catch_interrupts()
    programs = find(folder=binaries, announce=tell)
    dra_gates = dra_nodes > 0
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        started = []
        hub = None
        for count in range(1, clusters + 1):
            tell("Starting a control plane...")
            is_hub = servers and count == 1 < clusters
            box = stack.enter_context(
                Sandbox(programs, extender=servers, controller=servers and not is_hub, dra_gates=dra_gates)
            )
            for number in range(1, nodes + 1):
                box.client.create(builders.node(f"gpu-{number}", gpu=gpus))
            tell(f"Nodes: {nodes}. GPUs on each: {gpus}. Logs: {box.logs}")
            if dra_nodes:
                for item in *dra.device_classes(extended_resource=True), dra.claim_template("one-gpu"):
                    box.client.create(item)
                for name in (f"dra-{number}" for number in range(1, dra_nodes + 1)):
                    for item in builders.node(name, gpu=0), *dra.resource_slices(name, gpus):
                        box.client.create(item)
                tell(f"DRA nodes: {dra_nodes}. The ResourceClaimTemplate one-gpu asks for one of their GPUs.")
            if is_hub:
                hub = box
                members.allow_multi_cluster(hub)
                members.register(hub, "local", namespaces=["default"])
                hub.controller.start(members.FLAG)
            elif hub:
                members.join(hub, box, f"cluster-{count}", "default")
                tell(f"It is the first cluster's member cluster-{count}, for Jobs of the namespace default.")
            if output == "json":
                paths = {"kubeconfig": box.kubeconfig, "kubectl": programs.kubectl, "logs": box.logs}
                typer.echo(json.dumps(paths, default=str))
            else:
                typer.echo(f"export KUBECONFIG={shlex.quote(str(box.kubeconfig))}")
            started += [process for process in box.processes if process.running]
        tell(f"Ready. There is a kubectl at {programs.kubectl}. Ctrl-C removes everything.")
        while True:
            check_interrupt()
            for process in started:
                process.check()
            time.sleep(0.5)
