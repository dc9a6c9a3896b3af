"""Places pods that have no node yet in another cluster, adding as few nodes as it readily can."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api.member_cluster import NodeShape
from reberth.api.moves import Action
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.best_first import BestFirst, Rank
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.assignment.targets import Targets
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove
from reberth.planner.transfer.scale_up import Counts, ScaleUp
from reberth.planner.work_budget import WorkBudget
from reberth.solver.result import Expired, Unsolved

_NO_DRAIN = PlanRequest()


@dataclass(frozen=True)
class JobPlacement:
    nodes: dict[str, NodeInfo]
    """The node of each pod, by its UID."""
    offered: int
    """How many new nodes the search was given. `used` counts those that got a pod."""
    used: Counts


class PodPlacer:
    def __init__(self, snapshot: Snapshot, shapes: Sequence[NodeShape], expired: Expired) -> None:
        self.snapshot, self.scale_up, self._expired = snapshot, ScaleUp(snapshot, shapes), expired

    def search(self, pods: Iterable[PodInfo]) -> TargetSearch:
        """Returns a search that places the pods, each as the replacement of a pod that does not exist."""
        moves = [PlannedMove(replace(pod, uid=f"before:{pod.uid}"), Action.MOVE, pod) for pod in pods]
        return TargetSearch(self.snapshot, Targets(self.snapshot, _NO_DRAIN), Relations(self.snapshot, moves))

    def one_by_one(self, pods: Sequence[PodInfo]) -> list[PodInfo]:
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

    def one_by_one_scaling_up(self, pods: Sequence[PodInfo]) -> list[PodInfo]:
        """Binds each pod in turn, adding simulated nodes for those that do not fit. Returns the rest."""
        left = self.one_by_one(pods)
        if added := self.scale_up.add(self.scale_up.most_for(left)):
            left = self.one_by_one(left)
            self.scale_up.drop_empty(added)
        return left

    def together(self, pods: Sequence[PodInfo]) -> JobPlacement | Unsolved:
        """Searches for nodes for all of the pods, adding nodes if it must. The snapshot is left as it was."""
        found = self._with(pods, {})
        if found is not Unsolved.INFEASIBLE or not (most := self.scale_up.most_for(pods)):
            return found
        # A node in one more domain can make a spread harder to keep, so more shapes are not always better.
        alone = len(most) > 1 and any(pod.spread for pod in pods)
        for counts in (most, *({shape: number} for shape, number in most.items() if alone)):
            if (found := self._with(pods, counts)) is not Unsolved.INFEASIBLE:
                return self._fewer(pods, dict(counts), found) if isinstance(found, JobPlacement) else found
        return Unsolved.INFEASIBLE

    def _fewer(self, pods: Sequence[PodInfo], counts: dict[int, int], first: JobPlacement) -> JobPlacement:
        """Returns a placement with as few new nodes of each shape as it finds, the smallest shape first."""
        work = WorkBudget(self._expired)
        found = [first, self._with(pods, first.used, work)]
        for shape in reversed(counts):
            low = 0
            while low < counts[shape] and work.spend(sum(counts.values())):
                middle = (low + counts[shape]) // 2
                found.append(self._with(pods, {**counts, shape: middle}, work))
                if isinstance(found[-1], JobPlacement):
                    counts[shape] = middle
                else:
                    low = middle + 1
        return min((one for one in found if isinstance(one, JobPlacement)), key=lambda one: one.offered)

    def _with(
        self, pods: Sequence[PodInfo], counts: Counts, work: WorkBudget | None = None
    ) -> JobPlacement | Unsolved:
        added = self.scale_up.add(counts)
        try:
            search = self.search(pods)
            moves = search.within(work) if work else search.run(self._expired)[0]
            if isinstance(moves, Unsolved):
                return moves
            slots = self.snapshot.ledger.slots
            nodes = {s.replacement.uid: slots[s.target].node for s in moves if s.replacement and s.target}
            taken = {node.name for node in nodes.values()}
            used = Counter(self.scale_up.added[name] for name in added if name in taken)
            return JobPlacement(nodes, len(added), used)
        finally:
            self.scale_up.drop_empty(added)
