"""The extender's verbs on 5,000 names, over HTTP, beside an extender that decides nothing.

The ledger is a real API server's, about 60% full. The time runs from sending a request to having its reply's
bytes: decoding them is the scheduler's cost.
"""

import random
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.support.plane import bare_plane, concurrently, gpu_nodes
from benchmarks.verbs import placing, planning
from benchmarks.verbs.caller import Caller, gpu_pod
from reberth.api import names
from reberth.sandbox import programs

NODES = 5000

_USED = (0, 0, 0, 1, 2, 4, 4, 6, 7, 8, 8, 8, 8, 8, 8)


def run(data: Path) -> None:
    dice, wanted = random.Random(0), gpu_nodes(range(NODES))
    for node in wanted:
        node["metadata"]["labels"][names.MODEL_LABEL] = dice.choice(planning.MODELS)
    with bare_plane() as (workspace, plane):
        client = plane.client
        nodes = [node["metadata"]["name"] for node in concurrently(client.create, wanted)]
        used = {node: gpus for node in nodes if (gpus := dice.choice(_USED))}
        pods = [gpu_pod(f"on-{node}", gpus, node, planning.duration(dice)) for node, gpus in used.items()]
        concurrently(client.create, pods)
        print(f"{NODES} nodes, {sum(used.values()) / (8 * NODES):.0%} of GPUs used\n")
        ours = programs.extender(workspace, plane)
        command: list[str | Path] = [sys.executable, "-P", Path(__file__).parents[1] / "support" / "no_op.py"]
        no_op = programs.Server(workspace, plane, "no-op", command, token=str)
        for server in ours, no_op:
            server.start()
        with closing(Caller(ours.port)) as reberth, closing(Caller(no_op.port)) as floor:
            placing.compare(client, nodes, [f"on-{node}" for node in used], reberth, floor)
        planning.compare(client, nodes, ours, no_op)
