"""Draws scenarios at random. The same seed gives the same scenario."""

import itertools
from collections import Counter

from tests.soak.devices import draw_devices, draw_pool
from tests.soak.faults import fault_for
from tests.soak.maintenance import ANSWERS, SILENT
from tests.soak.options import EVICTIONS, LOW, OPTIONS, POLITE, URGENT, requester
from tests.soak.rules.rollout_rules import SHORT_TIMEOUT
from tests.soak.scenario import GANGS, LEFT_TO_END, SCHEDULERS, Scenario, Workload
from tests.soak.shuffles import MOST_MOVES, Piece, fewest_moves

_PAUSABLE = ("labelled Job", "PyTorchJob", "JobSet", "RayJob")
_SEEDS, _FIRST_ROLLOUT = 10_000, 9_000
"""Of each run's seeds, the last thousand are rollouts."""


def generate(seed, claims=True):
    """With `claims` false, a scenario that would have DRA nodes has device plugins."""
    scenario = Scenario(seed)
    shuffles = scenario.dice("shuffle").random() < 0.22
    steps = (_lay_out, _add_workloads, *_TWISTS, *OPTIONS, requester, _size_nodes)
    steps = (_scatter,) if shuffles else steps
    steps = (_add_gang, requester) if scenario.dice("gang").random() < 0.2 else steps
    steps = (_add_rollout, _fill_pool) if seed % _SEEDS >= _FIRST_ROLLOUT else steps
    for step in (*[draw_pool] * claims, *steps, _avoid_volcano, draw_devices, _avoid_a_leak, _avoid_a_race):
        step(scenario, scenario.dice(step.__name__))
    return scenario


def batches(seed, drains, size, only=None, claims=True):
    """Scenarios with `drains` drains in all, or one more, in groups of about `size`. Defrags are extra."""
    groups, count = [], 0
    for scenario in filter(only, (generate(n, claims) for n in itertools.count(seed * _SEEDS))):
        if count >= drains:
            break
        if scenario.rollouts:
            continue
        if count >= len(groups) * size:
            groups.append([])
        groups[-1].append(scenario)
        count += len(scenario.drains)
    return groups


def rollout_batches(seed, rollouts, size, only=None, claims=True):
    """That many scenarios with a rollout, in groups of `size`."""
    seeds = (n for n in itertools.count(seed * _SEEDS) if n % _SEEDS >= _FIRST_ROLLOUT)
    scenarios = list(itertools.islice(filter(only, (generate(n, claims) for n in seeds)), rollouts))
    return [scenarios[n : n + size] for n in range(0, rollouts, size)]


def _avoid_volcano(scenario, _):
    """The stand-in for its scheduler allocates no claims."""
    if scenario.dra and scenario.gang and scenario.gang.kind == "Volcano Job":
        scenario.gang.kind = "PyTorchJob"


def _avoid_a_leak(scenario, _):
    """Kubernetes 1.34 would never free a LeaderWorkerSet's extended resources, so Reberth refuses it."""
    gang = scenario.gang
    if scenario.dra and gang and gang.kind == "LeaderWorkerSet" and gang.model is None:
        gang.kind = "JobSet"


def _avoid_a_race(scenario, _):
    """A pod that a fault or a tool leaves with no room kept for it seeks free room too, beside the rivals."""
    fault = fault_for(scenario)
    by_fault = fault and (fault.may_take_room or (fault.may_stop and scenario.waiting))
    if by_fault or (scenario.asked_by == EVICTIONS and scenario.scheduler in SCHEDULERS):
        for workload in filter(None, (*scenario.workloads, scenario.waiting)):
            workload.scheduler = scenario.scheduler


def _scatter(scenario, dice):
    """Enough GPUs are free for one large pod, but on no one node. It waits, or its node is drained."""
    name, needed = scenario.name, dice.choice([1, 1, 2, 2, 2])
    scenario.targets = [f"{name}-t{n}" for n in range(3)]
    fewest = None
    while fewest != needed:
        free, large = [dice.randint(0, 3) for _ in scenario.targets], dice.randint(3, 5)
        pieces = [Piece(node, dice.randint(1, 4)) for node in (0, 1, 2, *dice.sample(range(3), 2))]
        fewest = fewest_moves(free, pieces, [large])
    scenario.nodes = {
        node: Counter(gpu=gpu, cpu=32) for node, gpu in zip(scenario.targets, free, strict=True)
    }
    for n, piece in enumerate(pieces):
        kind, node = dice.choice(["Deployment", "Deployment", "StatefulSet"]), scenario.targets[piece.node]
        workload = Workload(f"{name}-w{n}", kind, [node], piece.gpu, 1, dice.choice(SCHEDULERS))
        workload.consents = dice.random() < 0.92
        workload.priority_class = URGENT if dice.random() < 0.05 else None
        scenario.workloads.append(workload)
        scenario.nodes[node]["gpu"] += piece.gpu

    limit = dice.choice([needed, needed, needed, MOST_MOVES, MOST_MOVES, max(needed - 1, 1)])
    pod = Workload(f"{name}-large", "Pod", [], large, 1, dice.choice(SCHEDULERS), POLITE)
    if dice.random() < 0.55:
        scenario.waiting, wanted = pod, {"namespace": name, "name": pod.name}
        scenario.defrags[f"{name}-d"] = {"makeRoomFor": wanted, "maxMoves": limit, "timeout": "180s"}
    else:
        pod.kind, pod.on = "Deployment", [f"{name}-a0"]
        scenario.workloads.append(pod)
        scenario.nodes[pod.on[0]] = Counter(gpu=large, cpu=32)
        scenario.drains[f"{name}-a"] = {
            "nodeNames": pod.on,
            "maxExtraMoves": limit,
            "podReadyTimeout": "120s",
        }


def _add_gang(scenario, dice):
    """A gang has members on one or two drained nodes, and on full ones. Room is exact, or a little short."""
    name, gpu = scenario.name, dice.choice([2, 4, 8])
    sources = [f"{name}-a{n}" for n in range(dice.choice([1, 1, 2]))]
    scenario.targets = [f"{name}-t{n}" for n in range(3)]
    on = [*sources, *dice.choices(scenario.targets, k=dice.randint(1, 3))]
    dice.shuffle(on)
    scenario.workloads.append(
        Workload(f"{name}-g", dice.choice(list(GANGS)), on, gpu, 1, dice.choice(SCHEDULERS))
    )
    bystanders(scenario, dice)
    scenario.nodes = {node: Counter(cpu=32) for node in (*sources, *scenario.targets)}
    for workload in scenario.workloads:
        for node in workload.on:
            scenario.nodes[node]["gpu"] += workload.gpu
    for node in dice.choices(scenario.targets, k=len(sources)):
        scenario.nodes[node]["gpu"] += gpu - (dice.random() < 0.1)
    # The drain has its gang's name, by which the judge knows the members.
    scenario.drains[f"{name}-g"] = {"nodeNames": sources, "gangs": "Restart", "podReadyTimeout": "120s"}


def _add_rollout(scenario, dice):
    """Three to five nodes of 8 GPUs are rolled. Pods may also use one that is not."""
    name = scenario.name
    pool = [f"{name}-n{n}" for n in range(dice.randint(3, 5))]
    scenario.targets = [f"{name}-t0"] * (dice.random() < 0.25)
    scenario.nodes = {node: Counter(gpu=8, cpu=32) for node in (*pool, *scenario.targets)}
    scenario.answers = {node: dice.choices(list(ANSWERS), list(ANSWERS.values()))[0] for node in pool}
    wait = {"action": "Wait", "selector": {"matchLabels": LEFT_TO_END}}
    # The rollout has its gang's name, by which the judge knows the members.
    scenario.rollouts[f"{name}-g"] = {
        "nodeSelector": {"matchLabels": {"pool": name, "role": "source"}},
        "maxUnavailable": dice.choice([1, 2, 2, 3, "50%", "100%"]),
        "whenNoRoom": dice.choice(["Wait", "Pause"]),
        "maintenanceTimeout": SHORT_TIMEOUT if SILENT in scenario.answers.values() else "120s",
        "drain": {"podReadyTimeout": "60s", "podRules": [wait]},
    }


def _fill_pool(scenario, dice):
    """Leaves room enough to empty any one node, wherever the pods have gone by then.

    Under Pause a gang may have whole nodes to itself, which does not leave room for its members.
    """
    [(name, spec)] = scenario.rollouts.items()
    free, sizes = dict.fromkeys(scenario.nodes, 8), dice.choice([[2], [4], [4], [2, 4], [2, 4]])
    kinds = dice.choices(["Deployment", "StatefulSet", "Job"], [6, 2, 1], k=dice.randint(2, 4))
    if spec["whenNoRoom"] == "Pause" and dice.random() < 0.7:
        on = dice.sample(list(scenario.answers), dice.randint(2, 3))
        scenario.workloads.append(Workload(name, dice.choice(_PAUSABLE), on, 8, 1, scenario.scheduler))
        free = {node: gpus for node, gpus in free.items() if node not in on}
    elif dice.random() < 0.7:
        kinds.insert(0, dice.choice(list(GANGS)))
    # A pod of 4 GPUs finds no room only if each other node has 6 in use.
    left = 8 * (len(free) - 1) if len(sizes) == 1 else min(8 * (len(free) - 1), 6 * (len(free) - 1) + 2)
    for n, kind in enumerate(kinds):
        gpu, on = dice.choice(sizes), []
        for _ in range(1 if kind == "Job" else dice.randint(1 + (kind in GANGS), 3)):
            if gpu <= left:
                on.append(node := dice.choice([node for node, gpus in free.items() if gpus >= gpu]))
                free[node], left = free[node] - gpu, left - gpu
        workload = Workload(
            name if kind in GANGS else f"{scenario.name}-w{n}", kind, on, gpu, 1, scenario.scheduler
        )
        if kind not in GANGS and len(on) > 1 and dice.random() < 0.7:
            workload.budget = dice.choice([{"max_unavailable": 1}, {"min_available": len(on) - 1}])
        scenario.workloads += [workload] * bool(on)
    if scenario.gang:
        spec["drain"]["gangs"] = "Restart"


def _lay_out(scenario, dice):
    name = scenario.name
    scenario.targets = [f"{name}-t{n}" for n in range(dice.randint(2, 3))]
    for drain in "ab"[: dice.choice([1, 1, 1, 2])]:
        sources = [f"{name}-{drain}{n}" for n in range(dice.choice([1, 1, 2]))]
        scenario.drains[f"{name}-{drain}"] = {"nodeNames": sources, "podReadyTimeout": "120s"}


def _add_workloads(scenario, dice):
    sources = scenario.sources
    for n in range(max(len(sources), dice.randint(2, 3))):
        kind = dice.choices(["Deployment", "StatefulSet", "Job"], [6, 3, 1])[0]
        more = 0 if kind == "Job" else dice.choice([0, 0, 1, 1, 2])
        on = [sources[n % len(sources)], *dice.choices([*sources, *sources, *scenario.targets], k=more)]
        size = dice.choice([1, 1, 2, 2, 3, 4]), dice.randint(1, 4)
        workload = Workload(f"{scenario.name}-w{n}", kind, on, *size, dice.choice(SCHEDULERS))
        if kind == "StatefulSet":
            workload.fields["podManagementPolicy"] = dice.choice(["OrderedReady", "Parallel"])
        scenario.workloads.append(workload)


def anti_affinity(scenario, dice):
    for workload in scenario.moved:
        workload.apart = len(set(workload.on)) == len(workload.on) > 1 and dice.random() < 0.5


def budgets(scenario, dice):
    for workload in scenario.moved:
        count = len(workload.on)
        if count > 1 and dice.random() < 0.5:
            choices = [{"max_unavailable": 1}, {"min_available": count - 1}, {"min_available": count}]
            workload.budget = dice.choices(choices, [6, 6, 1])[0]


def unmanaged_pod(scenario, dice):
    if dice.random() < 0.04:
        scenario.workloads.append(Workload(f"{scenario.name}-bare", "Pod", scenario.sources[:1], 1, 1))


def bystanders(scenario, dice):
    priority = dice.choice([LOW, None])
    for n, node in enumerate(scenario.targets):
        if dice.random() < 0.6:
            name = f"{scenario.name}-bystander{n}"
            scenario.workloads.append(
                Workload(name, "Pod", [node], dice.randint(1, 4), 4, priority_class=priority)
            )


_TWISTS = (anti_affinity, budgets, unmanaged_pod, bystanders)


def _size_nodes(scenario, dice):
    """Gives the targets just the room for one placement, then a little more or a little less."""
    nodes = scenario.nodes = {name: Counter() for name in (*scenario.sources, *scenario.targets)}
    spare = {name: Counter() for name in scenario.targets}
    usable = scenario.upgraded if scenario.uses("targets.required") else scenario.targets
    for workload in scenario.workloads:
        size, taken = Counter(gpu=workload.gpu, cpu=workload.cpu), set(workload.on)
        for node in workload.on:
            nodes[node] += size
            if node not in spare:
                allowed = [name for name in usable if not (workload.apart and name in taken)]
                taken.add(target := dice.choice(allowed or usable))
                spare[target] += size
                scenario.meant_for.setdefault(target, []).append(workload)
    # An option shows only where room is short, or where there is a choice.
    short = 24 if scenario.uses("allowPartial", "Wait", "Provision") else 1
    roomy = 10 if scenario.uses("FewestNodes", "targets.preferred") else 2
    match dice.choices(["exact", "loose", "roomy", "short", "shifted"], [4, 3, roomy, short, 2])[0]:
        case "loose":
            for room in spare.values():
                room["gpu"] += dice.randint(0, 2)
        case "roomy":
            spare[dice.choice(scenario.targets)] += Counter(gpu=8, cpu=16)
        case "short":
            max(spare.values(), key=lambda room: room["gpu"])["gpu"] -= dice.choice([1, 1, 3])
        case "shifted":  # enough in all, but perhaps not in the right pieces
            most, *_, least = sorted(spare.values(), key=lambda room: -room["gpu"])
            most["gpu"], least["gpu"] = most["gpu"] - 1, least["gpu"] + 1
    for name, room in spare.items():
        nodes[name] += room + Counter(cpu=dice.choice([0, 16, 16]))
    for name in scenario.sources:
        nodes[name] += Counter(gpu=dice.choice([0, 0, 2]), cpu=16)
