"""Drains on plain values, and a judge that replays a plan against the fit rules from scratch."""

import itertools
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api import names
from reberth.api.nodedrain import NodeDrainSpec
from reberth.model.ledger import Ledger
from reberth.model.node import UNSCHEDULABLE_TAINT, NodeInfo, Taint
from reberth.model.objects import Objects
from reberth.model.pod import Owner, PodInfo, PodTerm, Spread
from reberth.model.resources import GPU, PODS
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.drain import plan_drain
from reberth.planner.request import drain_request

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"

_OWNER = Owner("apps/v1", "ReplicaSet", "set", "set-uid", controller=True)
_SET = {
    "apiVersion": "apps/v1",
    "kind": "ReplicaSet",
    "metadata": {"name": "set", "namespace": "ml", "uid": "set-uid"},
    "spec": {},
}
_EVICT = {"selector": {"matchLabels": {"fate": "evict"}}, "action": "Evict"}
_SKIP = {"selector": {"matchLabels": {"fate": "skip"}}, "action": "Skip"}


def node(name, gpu=8, zone=None, pods=110, **fields):
    labels = {HOST: name, **({ZONE: zone} if zone else {})}
    return NodeInfo(name=name, allocatable={GPU: gpu, PODS: pods}, labels=labels, **fields)


def pod(name, on=None, gpu=1, app=None, fate="move", **fields):
    """Its app is its name up to a hyphen, unless given. `fate` is move, evict or skip."""
    return PodInfo(
        uid=name,
        name=name,
        namespace="ml",
        node=on,
        requests={PODS: 1, **({GPU: gpu} if gpu else {})},
        labels={"app": app or name.partition("-")[0], "fate": fate},
        owner=_OWNER,
        **{"phase": "Running" if on else "Pending", "ready": bool(on), **fields},
    )


def hold(old, on):
    annotations = {names.HOLD_POD_ANNOTATION: old.uid}
    held = pod(f"hold-{old.uid}", on, priority=10**9, annotations=annotations)
    return replace(held, namespace=names.DEFAULT_NAMESPACE, requests=old.requests)


def term(app, key=HOST):
    return (PodTerm(key, Selector.of({"app": app})),)


def spread(app, key=ZONE, skew=1, **fields):
    return (Spread(key, skew, Selector.of({"app": app}), **fields),)


def snapshot_of(nodes, pods):
    ledger = Ledger()
    for one in nodes:
        ledger.put_node(one)
    for one in pods:
        ledger.put_pod(one)
    return Snapshot(ledger, Objects([_SET]))


def request_for(nodes, options=None, **fields):
    """Drains the nodes whose names begin with s."""
    sources = tuple(sorted(one.name for one in nodes if one.name.startswith("s")))
    spec = NodeDrainSpec.model_validate(
        {"nodeNames": sources, "podRules": [_EVICT, _SKIP], **(options or {})}
    )
    return with_fields(drain_request(sources, spec), **fields)


def plan(nodes, pods, *, looks=20_000, **fields):
    """Time runs out after so many looks at the clock."""
    clock = itertools.count()
    return plan_drain(snapshot_of(nodes, pods), request_for(nodes, **fields), lambda: next(clock) >= looks)


def targets(answer):
    return {move.pod.name: move.target for move in answer.moves}


def cordoned(nodes):
    closed = {"unschedulable": True, "taints": (Taint(UNSCHEDULABLE_TAINT),)}
    return [replace(one, **closed) if one.name.startswith("s") else one for one in nodes]


def successor(old, on=None):
    return replace(old, uid=f"new:{old.uid}", node=on)


def can_drain(nodes, pods):
    """Tries every order and every target."""
    nodes = cordoned(nodes)
    open_nodes = [one.name for one in nodes if not one.unschedulable]
    pods = [one for one in pods if not (one.terminating and one.node.startswith("s"))]
    moving = [one for one in pods if one.node.startswith("s") and one.labels["fate"] != "skip"]
    staying = [one for one in pods if one not in moving]
    seen = set()

    def search(left, placed):
        state = frozenset(one.uid for one in left), frozenset((one.uid, one.node) for one in placed)
        if not left or state in seen:
            return not left
        seen.add(state)
        for old in left:
            rest = [one for one in left if one is not old]
            if old.labels["fate"] == "evict":
                options = [[]]
            else:
                snapshot = snapshot_of(nodes, staying + rest + placed)
                options = [[successor(old, n)] for n in open_nodes if not snapshot.misfit(successor(old), n)]
            if any(search(rest, placed + option) for option in options):
                return True
        return False

    return search(moving, [])


def states_at_bind(moves, move):
    """Each set of the plan's other pods, old and new, that can exist when this step's replacement binds."""
    choices = []
    for position, other in enumerate(moves):
        if other is move or other.action == "Skip":
            continue
        old, ending = other.pod, replace(other.pod, terminating=True)
        done = [successor(old, other.target)] if other.target else []
        if move.sequence is not None and other.sequence == move.sequence and position < moves.index(move):
            choices.append([done])
        elif move.sequence is not None and other.sequence == move.sequence and not old.terminating:
            choices.append([[old]])
        else:
            choices.append([[old], [ending], [], [ending, *done], done])
    return (list(itertools.chain(*state)) for state in itertools.product(*choices))
