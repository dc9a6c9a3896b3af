"""Plans with extra moves on plain values, a judge that replays them, and brute force to compare with."""

import itertools

from msgspec.structs import replace

from reberth.api import names
from reberth.api.defrag import DefragSpec
from reberth.api.nodedrain import NodeDrainSpec
from reberth.model.resources import GPU
from reberth.placement.rules.fit import shortfall
from reberth.planner.defrag import plan_defrag
from reberth.planner.drain import plan_drain
from reberth.planner.result import DrainRequest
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


def world_of(nodes, pods, objects=()):
    world = small.world_of(nodes, pods)
    for one in objects:
        world.objects.add(one)
    return world


def defrag(nodes, pods, *, free=None, most=8, objects=(), looks=20_000, **fields):
    """Makes room for the pod `big`, or frees so many nodes."""
    aim = {"freeNodes": free} if free else {"makeRoomFor": {"namespace": "ml", "name": "big"}}
    goal = DefragSpec.model_validate({**aim, "maxMoves": most})
    request = DrainRequest((), NodeDrainSpec(), **fields)
    return plan_defrag(world_of(nodes, pods, objects), request, goal, clock(looks))


def drain(nodes, pods, *, most=8, objects=(), spec=None, looks=20_000, **fields):
    """Drains the nodes whose names begin with s."""
    request = small.request_for(nodes)
    wanted = request.spec.model_copy(update={"max_extra_moves": most, **(spec or {})})
    request = DrainRequest(request.nodes, wanted, **fields)
    return plan_drain(world_of(nodes, pods, objects), request, clock(looks))


def moves(plan):
    return [(step.pod.name, step.target, step.wave) for step in plan.steps]


def cost(plan):
    extras = [step.pod for step in plan.steps if not step.pod.node.startswith("s")]
    return len(extras), sum(pod.requests.get(GPU, 0) for pod in extras)


def after(pods, steps):
    gone = {step.pod.uid for step in steps}
    new = [small.successor(step.pod, step.target) for step in steps if step.target]
    return [pod for pod in pods if pod.uid not in gone] + new


def replay(nodes, pods, plan):
    """Checks every state that the plan can pass through, and returns the pods as they are in the end."""
    nodes = small.cordoned(nodes)
    waves = [step.wave for step in plan.steps]
    assert waves == sorted(waves)
    assert set(waves) == set(range(len(set(waves))))
    assert len({step.pod.uid for step in plan.steps}) == len(plan.steps)
    for _, group in itertools.groupby(plan.steps, lambda step: step.wave):
        wave = list(group)
        held = small.world_of(nodes, pods)
        staying = [pod for pod in pods if pod.uid not in {step.pod.uid for step in wave}]
        for step in (step for step in wave if step.target):
            assert step.target != step.pod.node
            assert not shortfall(step.pod.requests, held.ledger.slots[step.target].free), step
            held.put(small.hold(step.pod, step.target))
            if any(pod.anti_affinity or pod.affinity or pod.spread or pod.host_ports for pod in pods):
                for others in small.states_at_bind(wave, step):
                    world = small.world_of(nodes, staying + others)
                    assert world.misfit(small.successor(step.pod), step.target) is None, (step, others)
        pods = after(pods, wave)
    return pods


def cheapest(nodes, pods, most, reached):
    """Tries every sequence of moves. `reached` gets the pods; the answer is moves and GPUs, or None."""
    open_nodes = [node.name for node in nodes if not node.name.startswith("s")]
    level = {frozenset(): pods}
    for count in range(most + 1):
        costs = [sum(gpus for _, _, gpus in made) for made, state in level.items() if reached(state)]
        if costs:
            return count, min(costs)
        following = {}
        for made, state in level.items() if count < most else ():
            world = small.world_of(small.cordoned(nodes), state)
            for pod in state:
                consents = pod.labels.get(names.MOVABLE_LABEL) == "true"
                if consents and pod.node in open_nodes and not pod.uid.startswith("new:"):
                    undo = world.remove(pod.uid)
                    for name in open_nodes:
                        if name != pod.node and not world.misfit(small.successor(pod), name):
                            rest = [other for other in state if other is not pod]
                            move = pod.uid, name, pod.requests.get(GPU, 0)
                            following[made | {move}] = [*rest, small.successor(pod, name)]
                    undo()
        level = following
    return None
