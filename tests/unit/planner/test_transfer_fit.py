"""A Job is offered a cluster exactly when all of its parallel pods would get a node there."""

import random
from collections import Counter

from msgspec.structs import replace

from reberth.api.member_cluster import NodeShape
from reberth.model.objects import Objects
from reberth.model.pod import HostPort, Volumes
from reberth.model.resources import GPU
from reberth.placement.snapshot import Snapshot
from reberth.planner.result import OutOfTime
from reberth.planner.transfer.fit import Fit, fit, still_to_come, too_few_gpus
from reberth.planner.transfer.unknowns import MOST_PODS, volume_blocker
from tests.support import build
from tests.support.sampling import seeds
from tests.unit.planner.small_worlds import HOST, ZONE, node, pod, snapshot_of, spread, term


def pods(app, count, gpu, **fields):
    return [pod(f"{app}-{number}", None, gpu, **fields) for number in range(count)]


def shape(gpu, most, pool=None, zone=None, **fields):
    labels = {"pool": pool or f"p{gpu}", **({ZONE: zone} if zone else {})}
    return NodeShape(labels=labels, allocatable={GPU: gpu}, max_nodes=most, **fields)


def ask(nodes, new, there=(), expected=(), shapes=(), expired=lambda: False):
    return fit(snapshot_of(nodes, there), new, expected, shapes, expired)


def test_transfers_in_flight_are_one_problem_with_the_job_unless_they_no_longer_fit():
    nodes, job = [node("a", 4), node("b", 6)], pods("job", 1, 4)
    assert [n.name for n in ask(nodes, job, expected=pods("early", 2, 3)).nodes] == ["a"]
    refusal = ask(nodes, job, expected=pods("early", 2, 4))
    assert (refusal.reason, refusal.message) == (
        "InsufficientGPU",
        "a pod needs 4 GPUs; the most free on one node is 2 (b). Add a node, or free some room. "
        "Pods that come first: 2 of transfers in flight.",
    )
    assert [n.name for n in ask(nodes, job, expected=pods("early", 2, 6)).nodes] == ["a"]
    assert ask(nodes, pods("job", 1, 5), expected=pods("early", 2, 6)).reason == "InsufficientGPU"


def test_a_clones_pods_count_once_whether_bound_waiting_or_yet_to_be_made():
    promised = pods("early", 3, 2)
    created = [pod("real-0", "a", 2), pod("real-1", None, 2), pod("real-2", "a", 2, phase="Failed")]
    expected = still_to_come(promised, created)
    assert [one.uid for one in expected] == ["real-1", "early-2"]
    assert isinstance(ask([node("a")], pods("job", 1, 2), created, expected), Fit)
    assert ask([node("a")], pods("job", 1, 3), created, expected).reason == "InsufficientGPU"


def test_the_targets_own_waiting_pods_take_room_and_new_nodes_first():
    job, one_more = pods("job", 1, 8), [shape(8, 1)]
    for rival in (pod("rival", None, 1, priority=-1), pod("rival", None, 1, nominated="a")):
        assert not isinstance(ask([node("a")], job, [rival]), Fit)
    for idle in (pod("gated", gates=("a/b",)), pod("huge", None, 9), pod("picky", node_selector={"a": "b"})):
        assert isinstance(ask([node("a")], job, [idle]), Fit)
    assert "come first: 1 that wait there" in ask([], job, pods("rival", 1, 8), shapes=one_more).message
    assert ask([], job, pods("rival", 1, 8, priority=-1), shapes=one_more).new_nodes == 1
    assert ask([], job, pods("rival", 2, 4), shapes=[shape(8, 2)]).new_nodes == 1
    assert ask([], pods("job", 1, 4), pods("rival", 1, 4), shapes=one_more).new_nodes == 0


def test_new_nodes_are_few_come_last_and_stay_within_what_the_shapes_allow():
    shapes = [shape(2, 10), shape(8, 10)]
    assert ask([node("a")], pods("job", 4, 2), shapes=shapes).new_nodes == 0
    assert ask([node("a")], pods("job", 12, 2), shapes=shapes).new_nodes == 2
    assert [n.labels["pool"] for n in ask([], pods("job", 1, 2), shapes=shapes).nodes] == ["p2"]
    assert ask([node("a")], pods("job", 1, 8), expected=pods("early", 1, 8), shapes=shapes).new_nodes == 1
    grown = replace(node("a"), labels={"pool": "p8"})
    refusal = ask([grown], pods("job", 3, 8), shapes=[shape(8, 2)])
    assert refusal.message.startswith("there is room for 2 of its 3 pods, and the next needs 8 GPUs")
    nested = [shape(8, 1), shape(8, 1, zone="z1")]  # a node of the second counts towards both
    assert ask([], pods("job", 2, 8), shapes=nested).reason == "InsufficientGPU"
    assert ask([], pods("job", 1, 8), shapes=[shape(8, 1, taints=[{"key": "a"}])]).reason == "TaintToleration"
    assert ask([], pods("job", 1, 8)).reason == "NoNodes"


def test_a_refusal_names_no_other_pod_and_nothing_of_drains():
    port = {"host_ports": (HostPort(80),)}
    secret = replace(pod("secret", "a", **port), namespace="payroll")
    assert ask([node("a")], pods("job", 1, 1, **port), [secret]).message == (
        "a pod can go to no node that has room: it needs host port 80/TCP, which another pod has (1 node). "
        "Add a node on which the port is free."
    )
    assert (
        "go to no node: it is kept off cordoned" in ask([node("a", unschedulable=True)], [pod("job")]).message
    )


def test_a_disk_that_several_pods_would_share_or_that_is_not_bound_is_a_blocker():
    bound = build.claim("data", volume="disk", namespace="ml")
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    objects = Objects([bound, build.volume("disk"), build.claim("loose", namespace="ml")])
    snapshot = Snapshot(snapshot_of([node("a")], []).ledger, objects)
    one, two = pods("job", 2, 1, volumes=Volumes(claims=("data",)))
    assert volume_blocker(snapshot, [one], []) is None
    assert volume_blocker(snapshot, [one, two], []) == volume_blocker(snapshot, [one], [two])
    assert volume_blocker(snapshot, [one], [two]).reason == "NotModelled"
    assert (
        volume_blocker(snapshot, [pod("job", volumes=Volumes(claims=("loose",)))], []).reason
        == "VolumeBinding"
    )


def test_the_largest_job_is_planned_and_a_search_that_is_cut_short_says_so():
    job = pods("job", MOST_PODS, 1)
    assert ask([node("a")], job, shapes=[shape(8, 5000)]).new_nodes == MOST_PODS // 8 - 1
    assert ask([node("a")], job, expired=lambda: True) == OutOfTime()
    assert too_few_gpus(job[0], 10**9, snapshot_of([node("a")], []).ledger, [shape(8, 2)]).message.startswith(
        "its 1000000000 pods need 1 GPU each, and there is room for 24."
    )


def fits_in_some_order(nodes, there, new):
    snapshot, seen = snapshot_of(nodes, there), set()

    def search(left, placed):
        if not left or placed in seen:
            return not left
        seen.add(placed)
        for one in {one.labels["app"]: one for one in left}.values():
            for name in [n.name for n in nodes if not snapshot.misfit(one, n.name)]:
                undo = snapshot.put(replace(one, node=name))
                found = search([o for o in left if o is not one], placed | {(one.uid, name)})
                undo()
                if found:
                    return True
        return False

    return search(new, frozenset())


def fewest_new_nodes(nodes, there, new, kind):
    for count in range(kind.max_nodes + 1):
        added = [node(f"x{i}", kind.allocatable[GPU], kind.labels[ZONE]) for i in range(count)]
        if fits_in_some_order(nodes + added, there, new):
            return count
    return None


def test_the_answer_and_the_number_of_new_nodes_agree_with_brute_force():
    outcomes = Counter()
    for seed in seeds(300):
        draw = random.Random(seed)

        def drawn(app, count, draw=draw):
            rules = [{}, {"anti_affinity": term(app)}, {"anti_affinity": term("old", ZONE)}]
            rules += [{"affinity": term(app, ZONE)}, {"spread": spread(app)}, {"spread": spread(app, HOST)}]
            return pods(app, count, draw.randint(1, 4), **draw.choice(rules))

        nodes = [node(f"n{i}", draw.choice((4, 6, 8)), draw.choice("ab")) for i in range(draw.randint(1, 3))]
        there = [pod(f"old-{n.name}", n.name, draw.randint(1, 4)) for n in nodes if draw.random() < 0.5]
        job, early = drawn("job", draw.randint(1, 4)), drawn("early", draw.randint(0, 2))
        kind = shape(draw.choice((4, 8)), draw.randint(0, 2), zone=draw.choice("abc"))
        if (before := fewest_new_nodes(nodes, there, early, kind)) is None:
            continue
        after = fewest_new_nodes(nodes, there, early + job, kind)
        answer = ask(nodes, job, there, early, [kind])
        wanted = None if after is None else after - before
        assert (answer.new_nodes if isinstance(answer, Fit) else None) == wanted, (seed, answer)
        assert not (
            wanted is not None and too_few_gpus(job[0], len(job), snapshot_of(nodes, there).ledger, [kind])
        )
        outcomes[wanted] += 1
    assert all(outcomes[wanted] >= 5 for wanted in (None, 0, 1, 2)), outcomes
