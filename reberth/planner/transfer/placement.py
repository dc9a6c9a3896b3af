"""Asks the planner for nodes for pods that have none yet, with as few new nodes as it readily finds."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api.member_cluster import NodeShape
from reberth.api.moves import Action
from reberth.api.nodedrain import NodeDrainSpec
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import World
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.best_first import BestFirst, Rank
from reberth.planner.work_budget import Effort
from reberth.planner.result import DrainRequest, OutOfTime, Step
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets
from reberth.planner.transfer.scale_up import Counts, Spare

_NO_DRAIN = DrainRequest((), NodeDrainSpec())


@dataclass(frozen=True)
class Seats:
    nodes: dict[str, NodeInfo]
    """By the pod's UID."""
    offered: int
    """The new nodes that were there for it."""
    used: Counts


class Seating:
    def __init__(self, world: World, shapes: Sequence[NodeShape], expired: Callable[[], bool]) -> None:
        self.world, self.spare, self._expired = world, Spare(world, shapes), expired

    def attempt(self, pods: Iterable[PodInfo]) -> Attempt:
        """Each pod is planned as the replacement of one that is nowhere."""
        steps = [Step(replace(pod, uid=f"before:{pod.uid}"), Action.MOVE, pod) for pod in pods]
        return Attempt(self.world, Targets(self.world, _NO_DRAIN), Relations(self.world, steps), ())

    def in_turn(self, pods: Sequence[PodInfo]) -> list[PodInfo]:
        """Binds each pod that fits when its turn comes, as a scheduler does. Returns the others."""
        if not pods:
            return []
        world, targets = self.world, Targets(self.world, _NO_DRAIN)
        best_first = BestFirst(pods, targets)
        used: dict[int, Rank] = {}
        no_room: set[Hashable] = set()
        left = []
        for pod in pods:
            sort = world.shape(pod), frozenset(pod.requests.items())
            roomy = () if sort in no_room or self._expired() else best_first.nodes(pod, used)
            index = next((i for i in roomy if not world.misfit(pod, targets.names[i])), None)
            if index is None:
                left.append(pod)
                if not world.depends_on_neighbours(pod):
                    no_room.add(sort)
            else:
                world.put(replace(pod, node=targets.names[index]))
                used[index] = best_first.rank(index)
        return left

    def in_turn_growing(self, pods: Sequence[PodInfo]) -> list[PodInfo]:
        """The same, with new nodes for those that the present ones do not take."""
        left = self.in_turn(pods)
        if added := self.spare.add(self.spare.most_for(left)):
            left = self.in_turn(left)
            self.spare.drop_empty(added)
        return left

    def together(self, pods: Sequence[PodInfo]) -> Seats | OutOfTime | None:
        """None if they do not all fit. The world is left as it was."""
        found = self._with(pods, {})
        if found is not None or not (most := self.spare.most_for(pods)):
            return found
        # A node in one more domain can make a spread harder to keep, so more shapes are not always better.
        alone = len(most) > 1 and any(pod.spread for pod in pods)
        for counts in (most, *({shape: number} for shape, number in most.items() if alone)):
            if (found := self._with(pods, counts)) is not None:
                return self._fewer(pods, dict(counts), found) if isinstance(found, Seats) else found
        return None

    def _fewer(self, pods: Sequence[PodInfo], counts: dict[int, int], first: Seats) -> Seats:
        """Does without as many of each shape as it can, the smallest shape first."""
        effort = Effort(self._expired)
        found = [first, self._with(pods, first.used, effort)]
        for shape in reversed(counts):
            low = 0
            while low < counts[shape] and effort.spend(sum(counts.values())):
                middle = (low + counts[shape]) // 2
                found.append(self._with(pods, {**counts, shape: middle}, effort))
                if isinstance(found[-1], Seats):
                    counts[shape] = middle
                else:
                    low = middle + 1
        return min((seats for seats in found if isinstance(seats, Seats)), key=lambda seats: seats.offered)

    def _with(
        self, pods: Sequence[PodInfo], counts: Counts, effort: Effort | None = None
    ) -> Seats | OutOfTime | None:
        added = self.spare.add(counts)
        try:
            attempt = self.attempt(pods)
            steps = attempt.within(effort) if effort else attempt.run(self._expired)
            if not isinstance(steps, list):
                return OutOfTime() if steps is None else None
            slots = self.world.ledger.slots
            nodes = {s.replacement.uid: slots[s.target].node for s in steps if s.replacement and s.target}
            taken = {node.name for node in nodes.values()}
            return Seats(nodes, len(added), Counter(self.spare.added[n] for n in added if n in taken))
        finally:
            self.spare.drop_empty(added)
