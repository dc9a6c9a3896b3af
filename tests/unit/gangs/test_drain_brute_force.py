"""On small random clusters, a drain of gangs has a plan, and as many restarts, as trying everything gives."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import combinations, groupby, product

import pytest

from reberth.planner.result import Plan
from tests.support.sampling import seeds
from tests.unit.gangs.drain_scene import CLIQUE, HOST, GangScene, placed


@dataclass(frozen=True, eq=False)
class Unit:
    """A gang, or a lone pod."""

    name: str
    nodes: tuple
    gpus: int
    priority: int
    in_one_rack: bool
    apart: str | None


class World:
    def __init__(self, seed):
        rng = random.Random(seed)
        nodes = [f"{rack}{i}" for rack in "abc" for i in range(rng.randint(1, 3))]
        self.free, self.units, self.scene = (
            {node: rng.choice((2, 4, 4, 6)) for node in nodes},
            [],
            GangScene(),
        )
        self.cordoned, cliques = set(rng.sample(nodes, rng.random() < 0.3)), rng.random() < 0.25
        for node in nodes:
            labels = {CLIQUE: node[0]} if cliques else {}
            self.scene.nodes(node, gpu=self.free[node], unschedulable=node in self.cordoned, labels=labels)
        for index in range(rng.randint(3, 7)):
            self._add(rng, f"u{index}", rng.choice((1, 2, 2, 3)), cliques)
        used = sorted({node for unit in self.units for node in unit.nodes})
        self.drained = rng.sample(used, min(len(used), rng.randint(1, 2)))
        self.units = [unit for unit in self.units if set(unit.nodes) & set(self.drained)]
        self.closed = self.cordoned.union(self.drained)

    def _add(self, rng, name, size, cliques):
        gpus, priority = rng.choice((1, 2, 2, 3)), rng.choice((0, 0, 5))
        together = size > 1 and rng.random() < 0.5
        apart = rng.choice((None, None, HOST, HOST if together else "rack")) if size > 1 else None
        rack, on, free = rng.choice("abc"), [], dict(self.free)
        for _ in range(size):
            open_ = [n for n in free if free[n] >= gpus and (n[0] == rack or not together)]
            if not (open_ := [n for n in open_ if _are_apart([*on, n], apart)]):
                return
            on.append(rng.choice(open_))
            free[on[-1]] -= gpus
        self.free, spec = free, {"priority": priority}
        if size == 1:
            self.scene.deployment(name, on=on, gpu=gpus, spec=spec)
        else:
            spec |= placed(name, together=["rack"] * together, apart=[apart] * bool(apart))
            self.scene.gang(name, on, gpu=gpus, spec=spec)
        together |= cliques and size > 1 and len({node[0] for node in on}) == 1
        self.units.append(Unit(name, tuple(on), gpus, priority, together, apart))

    def is_valid(self, unit, targets):
        """True if the unit's own rules hold, and each member that could keep its node does."""
        racks = {node[0] for node in targets}
        if self.closed.intersection(targets) or (unit.in_one_rack and len(racks) > 1):
            return False
        could_stay = [n not in self.closed and (not unit.in_one_rack or n[0] in racks) for n in unit.nodes]
        stays = [old == new for old, new in zip(unit.nodes, targets, strict=True)]
        return stays == could_stay and _are_apart(targets, unit.apart)

    def take(self, free, unit, targets):
        """Returns the room that is left, or None. What a member frees is of no use to the plan."""
        left = Counter(free)
        left.subtract(
            new for old, new in zip(unit.nodes, targets, strict=True) if new != old for _ in range(unit.gpus)
        )
        return left if min(left.values()) >= 0 else None

    def fit(self, units, free):
        if not units:
            return True
        options = (t for t in product(self.free, repeat=len(units[0].nodes)) if self.is_valid(units[0], t))
        rooms = {tuple(left.items()) for t in options if (left := self.take(free, units[0], t))}
        return any(self.fit(units[1:], dict(room)) for room in rooms)

    def score(self, units):
        """The pods that leave the nodes at each priority, and then the fewest restarts."""
        leaving = Counter(unit.priority for unit in units for node in unit.nodes if node in self.drained)
        return leaving[5], leaving[0], -sum(len(unit.nodes) for unit in units)

    def units_of(self, found):
        """Returns the units that a plan moves, having checked that it is whole and that it fits."""
        names = [name for name, _ in groupby(move.pod.name[:2] for move in found.moves)]
        assert len(names) == len(set(names)), "a gang's moves are adjacent"
        units, free = [unit for unit in self.units if unit.name in names], self.free
        for unit in units:
            targets = [found.targets[f"{unit.name}-{index}"] for index in range(len(unit.nodes))]
            assert self.is_valid(unit, targets)
            assert (free := self.take(free, unit, targets))
        assert len(found.moves) == sum(len(unit.nodes) for unit in units)
        assert {(move.wave, move.sequence) for move in found.moves} <= {(0, None)}
        return units


def _are_apart(nodes, key):
    return key is None or len({node[0] if key == "rack" else node for node in nodes}) == len(nodes)


OPTIONS = [{}, {"objective": "FewestNodes"}, {"targets": {"preferred": {"matchLabels": {"rack": "b"}}}}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_drain_has_a_plan_exactly_if_one_exists(options):
    outcomes = Counter()
    for seed in seeds(200, first=1000 * OPTIONS.index(options)):
        world = World(seed)
        found = world.scene.drain(*world.drained, **options)
        assert isinstance(found.answer, Plan) == world.fit(world.units, world.free), seed
        assert world.units_of(found) == (world.units if found.moves else []), seed
        moves = [move.to_status() for move in found.moves]
        assert world.scene.rechecked(world.drained, moves, world.scene.hold(found.moves)) == "", seed
        racks = {(m.pod.node[0] != m.target[0]) for m in found.moves if m.pod.node not in world.closed}
        outcomes["refused" if found.reasons else "other rack" if True in racks else "planned"] += 1
    assert len(outcomes) == 3


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_partial_drain_moves_the_most_pods_with_the_fewest_restarts(options):
    partial = 0
    for seed in seeds(150, first=5000 + 1000 * OPTIONS.index(options)):
        world = World(seed)
        found = world.scene.drain(*world.drained, allowPartial=True, **options)
        subsets = (c for size in range(len(world.units) + 1) for c in combinations(world.units, size))
        best = next(c for c in sorted(subsets, key=world.score, reverse=True) if world.fit(c, world.free))
        moved = world.units_of(found)
        assert world.score(moved) == world.score(best), seed
        assert found.answer.optimal, seed
        staying = [unit for unit in world.units if unit not in moved]
        left = [f"{u.name}-{i}" for u in staying for i, node in enumerate(u.nodes) if node in world.drained]
        assert [one.pod for one in found.answer.left] == left, seed
        partial += bool(moved and left)
    assert partial > 10
