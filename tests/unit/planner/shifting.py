"""Plans with extra moves on plain values, a judge that replays them, and brute force to compare with."""

import itertools
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api import names
from reberth.api.defrag import DefragSpec
from reberth.model.resources import GPU
from reberth.placement.rules.misfit import shortfall
from reberth.planner.defrag import plan_defrag
from reberth.planner.drain import plan_drain
from reberth.planner.request import defrag_request
from tests.unit.planner import small_worlds as small


def movable(name, on, gpu=1, consent="true", **fields):
    pod = small.pod(name, on, gpu, **fields)
    return replace(pod, labels={**pod.labels, names.MOVABLE_LABEL: consent})


def filled(**sizes):
    """Nodes of 8 GPUs, each with movable pods of these sizes. The second pod of `a` is `a-1`."""
    pods = [movable(f"{name}-{i}", name, gpu) for name, gpus in sizes.items() for i, gpu in enumerate(gpus)]
    return [small.node(name) for name in sizes], pods


def clock(looks):
    counter = itertools.count()
    return lambda: next(counter) >= looks


def snapshot_of(nodes, pods, objects=()):
    snapshot = small.snapshot_of(nodes, pods)
    for one in objects:
        snapshot.objects.add(one)
    return snapshot


def defrag(nodes, pods, *, free=None, most=8, objects=(), looks=20_000, **fields):
    """Makes room for the pod `big`, or frees so many nodes."""
    aim = {"freeNodes": free} if free else {"makeRoomFor": {"namespace": "ml", "name": "big"}}
    goal = DefragSpec.model_validate({**aim, "maxMoves": most})
    request = with_fields(defrag_request(goal), **fields)
    return plan_defrag(snapshot_of(nodes, pods, objects), request, clock(looks))


def drain(nodes, pods, *, most=8, objects=(), spec=None, looks=20_000, **fields):
    """Drains the nodes whose names begin with s."""
    request = small.request_for(nodes, {"max_extra_moves": most, **(spec or {})}, **fields)
    return plan_drain(snapshot_of(nodes, pods, objects), request, clock(looks))


def moves(plan):
    return [(move.pod.name, move.target, move.wave) for move in plan.moves]


def cost(plan):
    extras = [move.pod for move in plan.moves if not move.pod.node.startswith("s")]
    return len(extras), sum(pod.requests.get(GPU, 0) for pod in extras)


def after(pods, moves):
    gone = {move.pod.uid for move in moves}
    new = [small.successor(move.pod, move.target) for move in moves if move.target]
    return [pod for pod in pods if pod.uid not in gone] + new


def replay(nodes, pods, plan):
    """Checks every state that the plan can pass through, and returns the pods as they are in the end."""
    nodes = small.cordoned(nodes)
    waves = [move.wave for move in plan.moves]
    assert waves == sorted(waves)
    assert set(waves) == set(range(len(set(waves))))
    assert len({move.pod.uid for move in plan.moves}) == len(plan.moves)
    for _, group in itertools.groupby(plan.moves, lambda move: move.wave):
        wave = list(group)
        held = small.snapshot_of(nodes, pods)
        staying = [pod for pod in pods if pod.uid not in {move.pod.uid for move in wave}]
        for move in (move for move in wave if move.target):
            assert move.target != move.pod.node
            assert not shortfall(move.pod.requests, held.ledger.slots[move.target].free), move
            held.put(small.hold(move.pod, move.target))
            if any(pod.anti_affinity or pod.affinity or pod.spread or pod.host_ports for pod in pods):
                for others in small.states_at_bind(wave, move):
                    snapshot = small.snapshot_of(nodes, staying + others)
                    assert snapshot.misfit(small.successor(move.pod), move.target) is None, (move, others)
        pods = after(pods, wave)
    return pods


def cheapest(nodes, pods, most, reached):
    """Tries every sequence of moves. `reached` gets the pods; the answer is moves and GPUs, or None."""
    open_nodes = [node.name for node in nodes if not node.name.startswith("s")]
    level = {frozenset(): pods}
    for count in range(most + 1):
        costs = {made: sum(gpus for _, _, gpus in made) for made in level}
        for made in sorted(level, key=costs.get):
            if reached(level[made]):
                return count, costs[made]
        following = {}
        for made, state in level.items() if count < most else ():
            snapshot = small.snapshot_of(small.cordoned(nodes), state)
            for pod in state:
                consents = pod.labels.get(names.MOVABLE_LABEL) == "true"
                if consents and pod.node in open_nodes and not pod.uid.startswith("new:"):
                    undo, new = snapshot.remove(pod.uid), small.successor(pod)
                    for name in open_nodes:
                        then = made | {(pod.uid, name, pod.requests.get(GPU, 0))}
                        if name != pod.node and then not in following and not snapshot.misfit(new, name):
                            rest = [other for other in state if other is not pod]
                            following[then] = [*rest, small.successor(pod, name)]
                    undo()
        level = following
    return None
