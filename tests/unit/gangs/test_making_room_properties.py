"""Plans that move gangs to make room against brute force on the number of restarts, on seeded clusters."""

import random
from collections import Counter

from msgspec.structs import replace

from reberth.model.resources import CPU, GPU
from reberth.planner.result import Infeasible, Plan
from tests.support.sampling import seeds
from tests.unit.gangs import restarts
from tests.unit.gangs.restarts import RESTART
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small

MOST = 4
SORTS = ("no plan", "waves", "one member", "several members")


def cluster(rng, drained=0):
    """Returns three or four nodes and their pods, of which about half are in gangs of two or three."""
    nodes, pods = [], []
    for name in [*"abcd"[: rng.randint(3, 4)], *"s" * bool(drained)]:
        size, own = rng.choice([6, 8, 8]), []
        left = size - rng.choice([0, 1, 1, 2, 2, 3, 4])
        while left and len(own) < (drained if name == "s" else rng.choice([2, 2, 3])):
            gpu = rng.randint(0 if own else 1, min(left, 5))
            if name == "s" and not own:
                gpu = left - rng.randint(0, 2 * (drained > 1))
            own.append((f"{name}-{len(own)}", name, gpu, rng.randint(1, 3)))
            left -= gpu
        node, cpus = small.node(name, size), sum(cpu for *_, cpu in own) + rng.randint(2, 10)
        nodes.append(replace(node, allocatable={**node.allocatable, CPU: cpus}))
        pods += own
    gangs = [gang for gang in "xyz"[: rng.randint(1, 3)] for _ in range(rng.choice([2, 2, 3]))]
    gangs = [*gangs, *[None] * len(pods)][: len(pods)]
    rng.shuffle(gangs)
    made = []
    for gang, (name, node, gpu, cpu) in zip(gangs, pods, strict=True):
        consent = rng.choices(["true", "always", "false"], [6, 12, 1])[0]
        priority = int(node != "s" and rng.random() < 0.15)
        pod = restarts.member(gang, name, node, gpu, consent, priority=priority)
        made.append(replace(pod, requests={**pod.requests, CPU: cpu}))
    return nodes, made


def cost(plan):
    return restarts.cost_of([move.pod for move in plan.moves])


def compare(answer, expected, seed, seen):
    """Checks the answer against brute force, and counts the sorts of plan that were seen."""
    if expected is None:
        assert isinstance(answer, Infeasible), (seed, answer)
        seen["no plan"] += 1
        return False
    assert isinstance(answer, Plan), (seed, answer, expected)
    assert cost(answer) == expected, seed
    assert answer.optimal or not expected[0], seed
    seen["waves"] += any(move.wave for move in answer.moves)
    for unit in restarts.units_of([move.pod for move in answer.moves if move.gang]):
        others = sum(m.pod in unit and not (m.in_place or m.pod.node == "s") for m in answer.moves)
        if restarts.is_drained(unit):
            seen["free move"] += others > 0
        else:
            seen["one member" if others == 1 else "several members"] += 1
    return True


def check_the_rest(plan, pods, plan_again, seed):
    """Checks that after the first wave the rest has a plan, which moves nothing a second time."""
    state, fields = restarts.after_first_wave(pods, plan)
    rest = plan_again(state, most=max(cost(plan)[0], 1), **fields)
    assert isinstance(rest, Plan), (seed, rest)
    assert fields["moves_made"] + cost(rest)[0] == cost(plan)[0], seed
    assert fields["pinned"].isdisjoint(move.pod.uid for move in rest.moves)


def test_room_for_a_pod_takes_the_fewest_restarts():
    seen = Counter()
    for seed in seeds(200):
        rng = random.Random(seed)
        nodes, pods = cluster(rng)
        most_free = max(gpus for gpus, _ in restarts.room(nodes, [(p, p.node) for p in pods]).values())
        big = small.pod("big", None, min(most_free + rng.randint(1, 3), 8))
        pinned = frozenset(pod.uid for pod in pods if rng.random() < 0.03)

        def fits(placed, _, nodes=nodes, big=big):
            return any(restarts.has_room(nodes, placed, [(big, node.name)]) for node in nodes)

        def plan(state, nodes=nodes, big=big, **fields):
            return shifting.defrag(nodes, [*state, big], **fields)

        answer = plan(pods, most=MOST, pinned=pinned, **RESTART)
        if compare(answer, restarts.fewest_restarts(nodes, pods, MOST, fits, 0, pinned), seed, seen):
            in_the_end = [(pod, pod.node) for pod in restarts.replay(nodes, pods, answer)]
            assert restarts.has_room(nodes, in_the_end, [(big, answer.cleared[0])])
            if not pinned:
                check_the_rest(answer, pods, plan, seed)
    assert all(seen[sort] for sort in SORTS), seen


def test_freeing_nodes_takes_the_fewest_restarts():
    seen = Counter()
    for seed in seeds(120):
        rng = random.Random(seed)
        nodes, pods = cluster(rng)
        count = rng.choice([1, 1, 2])
        nodes[0] = replace(nodes[0], allocatable={**nodes[0].allocatable, GPU: 8 * count, CPU: 20})

        def enough(placed, targets, nodes=nodes, count=count):
            return len(nodes) - len({node for pod, node in placed if GPU in pod.requests} | targets) >= count

        answer = shifting.defrag(nodes, pods, free=count, most=MOST + 1, **RESTART)
        if compare(answer, restarts.fewest_restarts(nodes, pods, MOST + 1, enough), seed, seen):
            assert enough([(pod, pod.node) for pod in restarts.replay(nodes, pods, answer)], set())
    assert all(seen[sort] for sort in SORTS), seen


def test_a_drain_takes_the_fewest_restarts():
    seen = Counter()
    for seed in seeds(250):
        rng = random.Random(seed)
        nodes, pods = cluster(rng, drained=rng.randint(1, 3))

        def is_empty(placed, _):
            return all(node != "s" for _, node in placed)

        def plan(state, nodes=nodes, **fields):
            return shifting.drain(nodes, state, **fields)

        answer = plan(pods, most=3, **RESTART)
        if compare(answer, restarts.fewest_restarts(nodes, pods, 3, is_empty, 0), seed, seen):
            assert all(pod.node != "s" for pod in restarts.replay(nodes, pods, answer))
            check_the_rest(answer, pods, plan, seed)
    assert all(seen[sort] for sort in (*SORTS, "free move")), seen
