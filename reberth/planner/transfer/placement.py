"""Asks the planner for nodes for pods that have none yet, with as few new nodes as it readily finds."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api.member_cluster import NodeShape
from reberth.api.moves import Action
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.best_first import BestFirst, Rank
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets
from reberth.planner.request import PlanRequest
from reberth.planner.result import OutOfTime, PlannedMove
from reberth.planner.transfer.scale_up import Counts, Spare
from reberth.planner.work_budget import WorkBudget

_NO_DRAIN = PlanRequest()


@dataclass(frozen=True)
class Seats:
    nodes: dict[str, NodeInfo]
    """By the pod's UID."""
    offered: int
    """The new nodes that were there for it."""
    used: Counts


class Seating:
    def __init__(self, snapshot: Snapshot, shapes: Sequence[NodeShape], expired: Callable[[], bool]) -> None:
        self.snapshot, self.spare, self._expired = snapshot, Spare(snapshot, shapes), expired

    def attempt(self, pods: Iterable[PodInfo]) -> Attempt:
        """Each pod is planned as the replacement of one that is nowhere."""
        moves = [PlannedMove(replace(pod, uid=f"before:{pod.uid}"), Action.MOVE, pod) for pod in pods]
        return Attempt(self.snapshot, Targets(self.snapshot, _NO_DRAIN), Relations(self.snapshot, moves), ())

    def in_turn(self, pods: Sequence[PodInfo]) -> list[PodInfo]:
        """Binds each pod that fits when its turn comes, as a scheduler does. Returns the others."""
        if not pods:
            return []
        snapshot, targets = self.snapshot, Targets(self.snapshot, _NO_DRAIN)
        best_first = BestFirst(pods, targets)
        used: dict[int, Rank] = {}
        no_room: set[Hashable] = set()
        left = []
        for pod in pods:
            sort = snapshot.shape(pod), frozenset(pod.requests.items())
            roomy = () if sort in no_room or self._expired() else best_first.nodes(pod, used)
            index = next((i for i in roomy if not snapshot.misfit(pod, targets.names[i])), None)
            if index is None:
                left.append(pod)
                if not snapshot.depends_on_neighbours(pod):
                    no_room.add(sort)
            else:
                snapshot.put(replace(pod, node=targets.names[index]))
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
        work = WorkBudget(self._expired)
        found = [first, self._with(pods, first.used, work)]
        for shape in reversed(counts):
            low = 0
            while low < counts[shape] and work.spend(sum(counts.values())):
                middle = (low + counts[shape]) // 2
                found.append(self._with(pods, {**counts, shape: middle}, work))
                if isinstance(found[-1], Seats):
                    counts[shape] = middle
                else:
                    low = middle + 1
        return min((seats for seats in found if isinstance(seats, Seats)), key=lambda seats: seats.offered)

    def _with(
        self, pods: Sequence[PodInfo], counts: Counts, work: WorkBudget | None = None
    ) -> Seats | OutOfTime | None:
        added = self.spare.add(counts)
        try:
            attempt = self.attempt(pods)
            moves = attempt.within(work) if work else attempt.run(self._expired)
            if not isinstance(moves, list):
                return OutOfTime() if moves is None else None
            slots = self.snapshot.ledger.slots
            nodes = {s.replacement.uid: slots[s.target].node for s in moves if s.replacement and s.target}
            taken = {node.name for node in nodes.values()}
            return Seats(nodes, len(added), Counter(self.spare.added[n] for n in added if n in taken))
        finally:
            self.spare.drop_empty(added)
