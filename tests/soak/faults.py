"""What goes wrong: a fault in one scenario, or an outage under a whole batch."""

import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from reberth.api import names
from reberth.model.resources import GPU
from reberth.sandbox.waiting import wait_for
from tests.soak.cues import EVICTED, PLANNED, RESERVED, SERVICING, Cue
from tests.soak.devices import publish
from tests.soak.history import Claim, models_in
from tests.soak.late_schedulers import LATE_ALL, LATE_CLAIMS, LATE_NODES, LATE_PODS
from tests.soak.options import EVICTIONS
from tests.soak.requesters import cordon_as_tool
from tests.support import build


@dataclass(frozen=True)
class Fault:
    name: str
    inject: Callable
    """Given the cluster, the scenario, dice and `struck`, which it calls when it has taken effect."""
    may_stop: bool = False
    """Whether a feasible drain may end otherwise than in success."""
    may_take_room: bool = False
    """Whether held room can be lost to it."""
    timeout: int | None = None
    """A shorter podReadyTimeout in seconds, where the drain may have to sit it out."""
    scheduler: str | None = None
    """The late scheduler that places the rivals."""


def _bad_replies(status, cluster, scenario, dice, struck):
    mark = f"{scenario.name}-"

    def unlucky(request):
        ours = mark in request.path or mark.encode() in request.body
        if hit := ours and "/events" not in request.path and dice.random() < 0.2:
            struck()
        return hit

    add = partial(cluster.proxy.fail, status) if status else cluster.proxy.lose_reply
    add("WRITE", where=unlucky, times=40 if scenario.rollouts else 8)
    return []


def _on_a_hold(harm, cluster, scenario, dice, struck):
    moment, delay = dice.choice([PLANNED, RESERVED, EVICTED]), dice.uniform(0, 0.3)

    def act():
        holds = [hold for hold in cluster.holds() if f"{scenario.name}-" in hold["metadata"]["name"]]
        if holds := [hold for hold in holds if hold["spec"].get("nodeName")]:
            harm(cluster, dice.choice(holds))
            struck()

    return [Cue(moment, delay + 0.5 * (moment == PLANNED), act)]


def _not_ready(cluster, hold):
    cluster.sandbox.set_fault(hold["spec"]["nodeName"], "not-ready")


def _lose_gpu(cluster, hold):
    """On a DRA node it is one that the hold keeps, if that has any yet."""
    node = hold["spec"]["nodeName"]
    if int(cluster.get("Node", node)["status"]["capacity"].get(GPU, 0)):
        cluster.sandbox.lose_gpus(node)
        return
    for resource_slice in _slices_of(cluster, node):
        models = models_in(resource_slice)
        claims = [claim for claim in _hold_claims(cluster) if claim.owner == hold["metadata"]["uid"]]
        lost = min((device for claim in claims for device in claim.devices), default=max(models))
        publish(cluster, node, [None if device == lost else model for device, model in models.items()])


def _slices_of(cluster, node):
    is_served = "ResourceSlice" in cluster.client.discover()
    return cluster.list("ResourceSlice", fields=f"spec.nodeName={node}") if is_served else []


def _hold_claims(cluster):
    return [Claim.read(item) for item in cluster.list("ResourceClaim", names.DEFAULT_NAMESPACE)]


def _delete_claim(cluster, scenario, dice, struck):
    moment, delay = dice.choice([PLANNED, RESERVED, EVICTED]), dice.uniform(0, 0.3)

    def act():
        if claims := [claim.name for claim in _hold_claims(cluster) if f"{scenario.name}-" in claim.name]:
            cluster.delete("ResourceClaim", dice.choice(claims), names.DEFAULT_NAMESPACE)
            struck()

    return [Cue(moment, delay + 0.5 * (moment == PLANNED), act)]


def _delete(cluster, hold):
    cluster.delete("Pod", hold["metadata"]["name"], names.DEFAULT_NAMESPACE, grace=0)


def _never_starts(cluster, scenario, dice, struck):
    cluster.sandbox.set_fault(dice.choice(scenario.targets), "never-starts")
    struck()
    return []


def _late_pod(cluster, scenario, dice, struck):
    keywords = {"namespace": scenario.name, "cpu": 1, "node_selector": {"pool": scenario.name}}
    nodes = scenario.sources or scenario.targets
    name, source, movable = f"{scenario.name}-late", dice.choice(nodes), dice.random() < 0.7

    def act():
        if movable:
            cluster.workload(build.deployment(name, **keywords), on=source, wait=False)
        else:
            cluster.create(build.pod(name, node=source, **keywords))
        struck()

    return [Cue(dice.choice([PLANNED, RESERVED, EVICTED]), dice.uniform(0, 0.3), act)]


def _cancel(cluster, scenario, dice, struck):
    def act():
        if scenario.asked_by == EVICTIONS:  # the tool gives up
            cordon_as_tool(cluster, *scenario.sources, closed=False)
        elif scenario.asked_by:
            for drain in cluster.observer.latest("NodeDrain"):
                if drain["spec"].get("nodeNames") == scenario.sources:
                    cluster.delete("NodeDrain", drain["metadata"]["name"])
        else:
            cluster.delete("Defrag" if scenario.defrags else "NodeDrain", next(iter(scenario.runs)))
        struck()

    return [Cue(dice.choice([PLANNED, RESERVED, EVICTED]), dice.uniform(0, 0.5), act)]


def _cancel_rollout(cluster, scenario, dice, struck):
    def act():
        cluster.delete("NodeRollout", *scenario.rollouts)
        struck()

    return [
        Cue(
            dice.choice([PLANNED, EVICTED, SERVICING, SERVICING]),
            dice.choice([0, 0.5, dice.uniform(0, 8)]),
            act,
        )
    ]


def _late_scheduler(cluster, scenario, dice, struck):
    if scenario.scheduler in (LATE_PODS, LATE_NODES, LATE_CLAIMS, LATE_ALL):
        struck()
    return []


def _lower_quota(cluster, scenario, dice, struck):
    """From then on no workload's new pod is admitted."""
    # The churn's own pods have a deadline, which puts them outside this scope.
    spec = {"hard": {"pods": "0"}, "scopes": ["NotTerminating"]}
    metadata = {"name": f"{scenario.name}-quota", "namespace": scenario.name}

    def act():
        cluster.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec})
        struck()

    if dice.random() < 0.5:
        return [Cue(dice.choice([PLANNED, RESERVED, EVICTED]), dice.uniform(0, 0.3), act)]
    act()
    return []


_TAKES_ROOM = {"may_stop": True, "may_take_room": True, "timeout": 20}

_API_ERRORS = (
    *(Fault(str(status), partial(_bad_replies, status)) for status in (409, 429, 500)),
    Fault("lost replies", partial(_bad_replies, None)),
)
FAULTS = (
    *_API_ERRORS,
    Fault("target not ready", partial(_on_a_hold, _not_ready), **_TAKES_ROOM),
    Fault("target loses a GPU", partial(_on_a_hold, _lose_gpu), **_TAKES_ROOM),
    Fault("hold deleted", partial(_on_a_hold, _delete), **_TAKES_ROOM),
    Fault("hold never starts", _never_starts, may_stop=True, timeout=12),
    Fault("pod arrives on the source", _late_pod, may_stop=True),
    Fault("drain deleted", _cancel, may_stop=True, may_take_room=True),
    Fault("rivals' scheduler hears of pods late", _late_scheduler, scheduler=LATE_PODS),
    Fault("rivals' scheduler hears of nodes late", _late_scheduler, scheduler=LATE_NODES),
    Fault("quota lowered", _lower_quota, **_TAKES_ROOM),
)
CLAIM_FAULTS = (
    Fault("hold's claim deleted", _delete_claim, **_TAKES_ROOM),
    Fault("rivals' scheduler hears of claims late", _late_scheduler, scheduler=LATE_CLAIMS),
    Fault("rivals' scheduler hears of all late", _late_scheduler, scheduler=LATE_ALL),
)
ROLLOUT_FAULTS = (*_API_ERRORS, Fault("rollout deleted", _cancel_rollout))


def fault_for(scenario):
    dice = scenario.dice("which fault")
    faults = FAULTS + CLAIM_FAULTS * 2 if scenario.dra else FAULTS
    return dice.choice(ROLLOUT_FAULTS if scenario.rollouts else faults) if dice.random() < 0.6 else None


# An outage is a generator that the batch steps through as it polls. It yields True each time that it strikes.


def _after_some_writes(cluster, dice, drains, call):
    """A drain takes some thirty writes."""
    rule = cluster.proxy.after_write(call, nth=dice.randint(1, 10 * drains))
    try:
        while not rule.hits:
            yield False
    finally:
        rule.release()


def _kill(cluster, dice, drains):
    controller = cluster.sandbox.controller
    flags = controller.flags
    for _ in range(3):
        yield from _after_some_writes(cluster, dice, drains, controller.kill)
        wait_for(lambda: not controller.running, "the controller to die")
        controller.start(*flags, via=cluster.proxy.url)
        yield True


def _restart_api_server(cluster, dice, drains):
    server = cluster.sandbox.apiserver
    yield from _after_some_writes(cluster, dice, 2 * drains, server.kill)
    wait_for(lambda: not server.running, "the API server to die")
    # With no watch cache the observer's watches resume from etcd, and miss nothing. The controller is
    # told to list again, as a new cache would tell it.
    server.start("--watch-cache=false")
    cluster.proxy.expire()
    yield True
    # kube-scheduler exits if its new list shows a StatefulSet's pod on another node (kubernetes#141078).
    # In a real cluster the kubelet starts it again.
    while True:
        for scheduler in cluster.sandbox.default_scheduler, cluster.sandbox.reberth_scheduler:
            if not scheduler.running:
                scheduler.start()
        yield False


def _lose_webhook(cluster, dice, drains):
    for _ in range(2):
        yield from _after_some_writes(cluster, dice, drains, lambda: None)
        repair = cluster.proxy.fail(500, "PATCH", "webhookconfigurations", times=None)
        try:
            with socket.socket() as deaf:
                deaf.bind(("127.0.0.1", 0))
                url = {"op": "replace", "value": f"https://127.0.0.1:{deaf.getsockname()[1]}"}
                patch = [{**url, "path": f"/webhooks/{entry}/clientConfig/url"} for entry in (0, 1)]
                cluster.patch(
                    "MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION, patch, style="json"
                )
                until = time.monotonic() + dice.uniform(1, 4)
                yield True
                while time.monotonic() < until:
                    yield False
        finally:
            repair.release()


OUTAGES = {"api-restart": _restart_api_server, "no-webhook": _lose_webhook, "kill": _kill}
