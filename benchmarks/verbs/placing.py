"""filter plus prioritize under best fit. After each round the pod is bound and another is deleted."""

import random
import time
from collections import defaultdict
from statistics import fmean, median

from benchmarks.support.runs import RUNS, ratio, with_range
from benchmarks.verbs.caller import ASKED, Caller, gpu_pod
from reberth.sandbox.client import Client

ROUNDS = 40
"""In each run."""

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


def compare(client: Client, nodes: list[str], running: list[str], reberth: Caller, floor: Caller) -> None:
    times = _measure(client, nodes, random.Random(0).sample(running, RUNS * ROUNDS), reberth, floor)
    print(f"Best fit: {RUNS} runs of {ROUNDS} pods\n")
    print("| Calls | No-op, median | Reberth, median | Ratio | No-op, mean | Reberth, mean |")
    print("|---|---|---|---|---|---|")
    starts = range(0, RUNS * ROUNDS, ROUNDS)
    for case in _CASES:
        peer, own, peer_mean, own_mean = (
            [average(times[case, caller][start : start + ROUNDS]) for start in starts]
            for average in (median, fmean)
            for caller in (floor, reberth)
        )
        cells = [with_range(each, "ms", 2) for each in (peer, own, peer_mean, own_mean)]
        print("|", " | ".join([case, *cells[:2], ratio(own, peer), *cells[2:]]), "|", flush=True)


def _measure(
    client: Client, nodes: list[str], leaving: list[str], reberth: Caller, floor: Caller
) -> dict[tuple[str, Caller], list[float]]:
    dice = random.Random(1)
    times = defaultdict(list)
    for number, old in enumerate(leaving):
        client.delete("Pod", old, "default", grace=0)
        pod = client.create(gpu_pod(f"new-{number}", dice.choice(ASKED)))
        time.sleep(0.02)  # or whoever is called first shares the cores with the API server
        turns = [(case, caller) for case in _CASES for caller in (reberth, floor)]
        winners = {}
        for case, caller in dice.sample(turns, len(turns)):
            all_to_both, affinity = _CASES[case]
            asked = pod | {"spec": pod["spec"] | {"affinity": affinity}}
            winners[caller], took = caller.place(asked, nodes, all_to_both=all_to_both)
            times[case, caller].append(took)
        reberth.bind(pod, winners[reberth])
    return times
