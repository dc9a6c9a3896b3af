"""filter plus prioritize on 5,000 names, over HTTP, beside an extender that decides nothing.

The ledger is a real API server's, about 60% full. After each round the pod is bound and another is deleted.
The time runs from sending a request to having its reply's bytes: decoding them is the scheduler's cost.
"""

import http.client
import json
import random
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.support.plane import bare_plane, concurrently, gpu_nodes
from reberth.sandbox import builders, programs
from reberth.sandbox.client import Client, Json
from reberth.sandbox.processes import LOOPBACK

NODES, ROUNDS = 5000, 200

_USED = (0, 0, 0, 1, 2, 4, 4, 6, 7, 8, 8, 8, 8, 8, 8)
_ASKED = (1, 1, 1, 1, 2, 2, 4, 8)
_IN_ZONE = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["zone-0"]}
_PREFERS = {
    "nodeAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 1, "preference": {"matchExpressions": [_IN_ZONE]}}
        ]
    }
}
_CASES = {  # whether prioritize gets every name whatever filter said, and the pod's affinity
    "as kube-scheduler calls": (False, None),
    "all names to both verbs": (True, None),
    "a pod with preferences": (False, _PREFERS),
}


def run(data: Path) -> None:
    dice = random.Random(0)
    with bare_plane() as (workspace, plane):
        client = plane.client
        nodes = [node["metadata"]["name"] for node in concurrently(client.create, gpu_nodes(range(NODES)))]
        used = {node: gpus for node in nodes if (gpus := dice.choice(_USED))}
        concurrently(client.create, [_pod(f"on-{node}", gpus, node=node) for node, gpus in used.items()])
        ours = programs.extender(workspace, plane)
        command: list[str | Path] = [sys.executable, "-P", Path(__file__).parent / "support" / "no_op.py"]
        no_op = programs.Server(workspace, plane, "no-op", command, token=str)
        for server in ours, no_op:
            server.start()
        with closing(_Caller(ours.port)) as reberth, closing(_Caller(no_op.port)) as floor:
            leaving = dice.sample([f"on-{node}" for node in used], ROUNDS)
            times = _measure(client, nodes, leaving, reberth, floor)

    print(f"{NODES} nodes, {sum(used.values()) / (8 * NODES):.0%} of GPUs used; {ROUNDS} pods\n")
    print("| Calls | No-op, median | Reberth, median | Ratio | No-op, mean | Reberth, mean |")
    print("|---|---|---|---|---|---|")
    for case in _CASES:
        peer, own = times[case, floor], times[case, reberth]
        print(
            f"| {case} | {median(peer):.2f} ms | {median(own):.2f} ms | {median(own) / median(peer):.2f} "
            f"| {sum(peer) / ROUNDS:.2f} ms | {sum(own) / ROUNDS:.2f} ms |"
        )


class _Caller:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection(LOOPBACK, port, timeout=60)

    def close(self) -> None:
        self._connection.close()

    def post(self, verb: str, **fields: object) -> tuple[bytes, float]:
        """The reply, and the milliseconds that it took."""
        body = json.dumps(fields, separators=(",", ":")).encode()
        began = time.perf_counter()
        self._connection.request("POST", f"/{verb}", body)
        response = self._connection.getresponse()
        reply = response.read()
        took = 1000 * (time.perf_counter() - began)
        if response.status != 200:
            raise RuntimeError(f"{verb} answered {response.status}: {reply[:200]!r}")
        return reply, took

    def place(self, pod: Json, nodes: list[str], *, all_to_both: bool) -> tuple[str, float]:
        """The node that wins, and the milliseconds that the calls took."""
        reply, took = self.post("filter", Pod=pod, Nodes=None, NodeNames=nodes)
        left = nodes if all_to_both else json.loads(reply)["NodeNames"]
        if len(left) == 1:
            return left[0], took
        reply, more = self.post("prioritize", Pod=pod, Nodes=None, NodeNames=left)
        return max(json.loads(reply), key=lambda entry: entry["Score"])["Host"], took + more


def _measure(
    client: Client, nodes: list[str], leaving: list[str], reberth: _Caller, floor: _Caller
) -> dict[tuple[str, _Caller], list[float]]:
    dice = random.Random(1)
    times = defaultdict(list)
    for number, old in enumerate(leaving):
        client.delete("Pod", old, "default", grace=0)
        pod = client.create(_pod(f"new-{number}", dice.choice(_ASKED)))
        time.sleep(0.02)  # or whoever is called first shares the cores with the API server
        turns = [(case, caller) for case in _CASES for caller in (reberth, floor)]
        winners = {}
        for case, caller in dice.sample(turns, len(turns)):
            all_to_both, affinity = _CASES[case]
            asked = pod | {"spec": pod["spec"] | {"affinity": affinity}}
            winners[caller], took = caller.place(asked, nodes, all_to_both=all_to_both)
            times[case, caller].append(took)
        name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        reply, _ = reberth.post(
            "bind", PodName=name, PodNamespace="default", PodUID=uid, Node=winners[reberth]
        )
        if error := json.loads(reply)["Error"]:
            raise RuntimeError(error)
    return times


def _pod(name: str, gpus: int, node: str | None = None) -> Json:
    return builders.pod(name, node=node, gpu=gpus, cpu=6 * gpus, memory=f"{48 * gpus}Gi")
