"""What makes a large cluster quick to plan in gives the answers of the plain way."""

import random
from itertools import product

from msgspec.structs import replace

from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo, Taint
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo, PodTerm, Toleration
from reberth.model.resources import CPU, GPU, MEMORY, PODS
from reberth.model.selectors import NodeTerm, Requirement, Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.assign import problem_of, shortlist
from reberth.planner.assignment.targets import Targets
from reberth.planner.request import PlanRequest
from reberth.solver.packing import Packed, pack

TAINTS = [(), (), (Taint("a"),), (Taint("a"), Taint("b")), (Taint("b", effect="PreferNoSchedule"),)]
NOT_RED = (NodeTerm((Requirement("colour", "NotIn", ("red",)),)),)


def some_node(dice, name):
    return NodeInfo(
        name=name,
        allocatable={r: dice.choice([-1, *range(5), *range(5)]) for r in (GPU, CPU, MEMORY, PODS)},
        labels={"colour": dice.choice(["red", "blue"])},
        taints=dice.choice(TAINTS),
        unschedulable=dice.random() < 0.1,
        ready=dice.random() < 0.9,
        terminating=dice.random() < 0.1,
    )


def some_pod(dice, name):
    return PodInfo(
        uid=name,
        name=name,
        requests={r: n for r in (GPU, CPU, MEMORY) if (n := dice.randrange(3))} | {PODS: 1},
        tolerations=dice.choice([(), (Toleration("a"),), (Toleration(operator="Exists"),)]),
        node_selector=dice.choice([{}, {}, {"colour": "red"}]),
        node_affinity=dice.choice([None, None, None, NOT_RED]),
    )


def cases():
    for seed in range(300):
        dice, ledger = random.Random(seed), Ledger()
        for _ in range(dice.randint(1, 120)):
            ledger.put_node(some_node(dice, f"n{dice.randrange(100)}"))
        ledger.remove_node("n2")
        request = PlanRequest(("n0",), avoid=frozenset({"n1"}))
        pods = [some_pod(dice, f"p{i}") for i in range(dice.randint(1, 5))]
        yield Targets(Snapshot(ledger, Objects()), request), pods


def test_the_allowed_targets_are_those_without_an_objection():
    for targets, pods in cases():
        for pod in pods:
            assert targets.allowed(pod) == {
                index for index, name in enumerate(targets.names) if not targets.objection(pod, name)
            }


def test_best_fit_chooses_from_the_shortlist_what_it_would_from_all():
    shorter = 0
    for targets, pods in cases():
        listed = shortlist(pods, targets, spare_slots=1)
        whole = pack(problem_of(pods, targets, spare_slots=1), lambda: True)
        short = pack(problem_of(pods, targets.only(listed), spare_slots=1), lambda: True)
        assert isinstance(short, Packed) == isinstance(whole, Packed)
        if isinstance(short, Packed):
            assert tuple(listed[node] for node in short.nodes) == whole.nodes
            shorter += len(listed) < len(targets.names)
    assert shorter > 50


def test_a_ledger_and_its_copies_never_see_each_others_changes():
    dice, apart = random.Random(0), (PodTerm("zone", Selector()),)
    ledgers = [(Ledger(), {})]
    for _ in range(600):
        ledger, pods = dice.choice(ledgers)
        uid = f"p{dice.randrange(8)}"
        if dice.random() < 0.1:
            ledgers = [*ledgers[-3:], (ledger.copy(), dict(pods))]
        elif dice.random() < 0.1:
            ledger.remove_node("n") or ledger.put_node(some_node(dice, "n"))
        elif dice.random() < 0.4:
            assert ledger.remove_pod(uid) == pods.pop(uid, None)
        else:
            pods[uid] = replace(
                some_pod(dice, uid),
                namespace=dice.choice("ab"),
                node=dice.choice(["n", None]),
                phase=dice.choice(["Running", "Failed"]),
                anti_affinity=dice.choice([(), apart]),
            )
            ledger.put_pod(pods[uid])
        for (ledger, pods), namespace in product(ledgers, "ab"):
            inside = {uid: pod for uid, pod in pods.items() if pod.namespace == namespace}
            assert ledger.pods_in(namespace) == inside
            assert ledger.pods_with((namespace, apart)) == {
                u: p for u, p in inside.items() if p.anti_affinity
            }
            assert ledger.failed == {uid: pod for uid, pod in pods.items() if pod.finished}
            assert ledger.pods_on("n") == {u: p for u, p in pods.items() if p.node and not p.finished}
