"""Counts the room in each topology domain, to rule most of them out for a gang without a search."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property

from reberth.model.pod import PodInfo
from reberth.model.resources import Resources
from reberth.placement.rules.misfit import shortfall
from reberth.planner.assignment.doubts import Doubts
from reberth.planner.assignment.targets import Targets


class DomainRoom:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets

    @cached_property
    def _doubts(self) -> Doubts:
        return Doubts(self._targets)

    def suiting(self, key: str, pods: Sequence[PodInfo], *, making_room: bool) -> list[str]:
        """Returns the values of the label whose nodes may have room for all of the pods, the best first.

        That is one with no doubtful node, with preferred nodes, and then the tightest fit. With
        `making_room` the nodes count as empty, and the one with the most GPUs free is best.
        """
        targets, alike = self._targets, self._alike(pods)
        nodes: dict[str, set[int]] = defaultdict(set)
        enough: Counter[str] = Counter()
        for pod, count in alike:
            places = self.places(key, pod, making_room=making_room)
            enough.update(value for value, found in places.items() if sum(found.values()) >= count)
            for value, found in places.items():
                nodes[value].update(found)
        total: Counter[str] = Counter()
        for pod in pods:
            total.update(pod.requests)
        tiers, ranks = self._doubts.tiers, {}
        doubtful = frozenset[str]().union(*(tier(pod) for tier in tiers for pod, _ in alike))
        for value in (value for value, kinds in enough.items() if kinds == len(alike)):
            room: Counter[str] = Counter()
            for index in nodes[value]:
                room.update({resource: max(n, 0) for resource, n in self._room(index, making_room).items()})
            if not shortfall(total, room):
                free = sum(targets.ledger.gpus(targets.slot(index).free) for index in nodes[value])
                ranks[value] = (
                    any(targets.names[index] in doubtful for index in nodes[value]),
                    not nodes[value] <= targets.preferred,
                    nodes[value].isdisjoint(targets.preferred),
                    -free if making_room else free,
                    value,
                )
        return sorted(ranks, key=ranks.__getitem__)

    def places(self, key: str, pod: PodInfo, *, making_room: bool = False) -> dict[str, dict[int, int]]:
        """Returns how many pods like this one each target has room for, by the target's domain."""
        found: dict[str, dict[int, int]] = defaultdict(dict)
        for index in self._targets.allowed(pod):
            room = self._room(index, making_room)
            copies = min(
                (room.get(r, 0) // amount for r, amount in pod.requests.items() if amount), default=1
            )
            if copies > 0 and (value := self._targets.slot(index).node.labels.get(key)) is not None:
                found[value][index] = copies
        return found

    def _room(self, index: int, making_room: bool) -> Resources:
        slot = self._targets.slot(index)
        return slot.node.allocatable if making_room else slot.free

    def _alike(self, pods: Sequence[PodInfo]) -> list[tuple[PodInfo, int]]:
        kinds: dict[Hashable, list[PodInfo]] = defaultdict(list)
        for pod in pods:
            kinds[self._targets.snapshot.shape(pod), frozenset(pod.requests.items())].append(pod)
        return [(same[0], len(same)) for same in kinds.values()]
