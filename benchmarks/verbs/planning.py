"""The slowest call of each kind while `completion-time` plans for 2,000 waiting pods.

Each run starts the extender afresh, so the first plan is included. New pods keep the plan out of date, so
that planning goes on throughout. Each call goes to Reberth and then to the no-op, which thus bears the same
load on the machine. The no-op has no preempt. Reberth's bind includes the API server's write, so its peer is
that write alone.
"""

import json
import random
import time
from collections import defaultdict
from contextlib import closing
from itertools import count
from statistics import median

from benchmarks.support.plane import concurrently
from benchmarks.support.runs import RUNS, with_range
from benchmarks.verbs.caller import ASKED, Caller, gpu_pod
from reberth.api import names
from reberth.manifests import install_objects
from reberth.sandbox import builders
from reberth.sandbox.client import Client, Json
from reberth.sandbox.programs import Server
from reberth.sandbox.waiting import wait_for

WAITING, SECONDS = 2000, 4.0
MODELS = ("T4", "V100", "A100")

_Times = dict[tuple[str, bool], list[float]]
"""Milliseconds, by the kind of call and whether Reberth answered it."""


def duration(dice: random.Random) -> Json:
    return {names.DURATION_ANNOTATION: f"{dice.lognormvariate(3, 0.9):.2f}h"}


def compare(client: Client, nodes: list[str], ours: Server, no_op: Server) -> None:
    dice, numbers = random.Random(2), count()
    ours.kill()
    _add_profile(client)
    waiting: list[Json] = []
    runs = []
    for _ in range(RUNS):
        missing = range(WAITING - len(waiting))
        waiting += concurrently(client.create, [_timed(f"waiting-{next(numbers)}", dice) for _ in missing])
        ours.start("--strategy=completion-time", "--objective=min-mean-completion")
        with closing(Caller(ours.port)) as reberth, closing(Caller(no_op.port)) as floor:
            runs.append(_measure(client, nodes, waiting, reberth, floor))
        ours.kill()

    print(f"\nWhile completion-time plans for {WAITING} pods: {RUNS} runs of {SECONDS:g} s\n")
    print(
        "| Call | Calls a run | No-op, slowest | Reberth, median | Reberth, slowest |\n|---|--:|--:|--:|--:|"
    )
    for call in dict.fromkeys(call for times in runs for call, _ in times):
        own, peer = ([times[call, who] for times in runs if (call, who) in times] for who in (True, False))
        cells = [
            call,
            with_range(map(len, own)),
            with_range(map(max, peer), "ms", 1) if peer else "",
            with_range(map(median, own), "ms", 1),
            with_range(map(max, own), "ms", 1),
        ]
        print("|", " | ".join(cells), "|")


def _measure(client: Client, nodes: list[str], waiting: list[Json], reberth: Caller, floor: Caller) -> _Times:
    """Makes calls for SECONDS. The pods that get their turn are bound, and removed from `waiting`."""
    dice = random.Random(waiting[-1]["metadata"]["name"])
    times: _Times = defaultdict(list)

    def call(verb: str, about: str, pod: Json) -> bytes:
        reply, took = reberth.post(verb, Pod=pod, NodeNames=nodes)
        times[f"{verb}, {about}", True].append(took)
        times[f"{verb}, {about}", False].append(floor.post(verb, Pod=pod, NodeNames=nodes)[1])
        return reply

    plain, until = gpu_pod("plain", 1), time.perf_counter() + SECONDS
    while time.perf_counter() < until:
        new = _timed("new", dice)
        new["metadata"] |= {"namespace": "default", "uid": f"new-{dice.random()}"}
        call("filter", "a new pod with a duration", new)
        victims = {dice.choice(nodes): {"Pods": []}}
        times["preempt", True].append(reberth.post("preempt", Pod=new, NodeNameToMetaVictims=victims)[1])
        pod = dice.choice(waiting)
        if passed := json.loads(call("filter", "a waiting pod", pod))["NodeNames"]:
            times["bind", True].append(reberth.bind(pod, passed[0]))
            times["bind", False].append(
                _bind_directly(client, f"beside-{pod['metadata']['name']}", passed[0])
            )
            waiting.remove(pod)
        call("filter", "no duration", plain)
        call("prioritize", "no duration", plain)
    return times


def _bind_directly(client: Client, name: str, node: str) -> float:
    client.create(builders.pod(name))
    binding = {"metadata": {"name": name}, "target": {"name": node}}
    began = time.perf_counter()
    client.request("POST", client.path("Pod", "default", name, "binding"), binding)
    return 1000 * (time.perf_counter() - began)


def _timed(name: str, dice: random.Random) -> Json:
    return gpu_pod(name, dice.choice(ASKED), annotations=duration(dice))


def _add_profile(client: Client) -> None:
    for item in install_objects():
        if item["kind"] == "CustomResourceDefinition" and item["spec"]["names"]["kind"] == "GpuProfile":
            client.apply(item)
    wait_for(lambda: "GpuProfile" in client.discover(), "GpuProfile to be served")
    spec = {"podSelector": {}, "speeds": dict(zip(MODELS, (1, 2.5, 5), strict=True))}
    head = {"apiVersion": names.API_VERSION, "kind": "GpuProfile", "metadata": {"name": "all"}}
    client.create(head | {"spec": spec})
