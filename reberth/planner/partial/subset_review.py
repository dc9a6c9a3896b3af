"""Reviews subsets of a drain's moves against PodDisruptionBudgets, Jobs, quotas and ordered StatefulSets.

These block some pods whatever else moves. Others they *limit*: a Job may allow two of its five pods to go.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.review import Review, review_moves
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker


class SubsetReviewer:
    def __init__(self, whole: Review, snapshot: Snapshot, request: PlanRequest) -> None:
        """Separates the pods that are blocked even alone. The snapshot must still be as `whole` saw it."""
        self._snapshot, self._request = Snapshot(snapshot.ledger, snapshot.objects), request
        self.cost = 50 + len(snapshot.ledger.pods) // 20
        """The units of a work budget that one review takes."""
        found = defaultdict(list)
        for one in whole.blockers:
            found[one.namespace, one.pod].append(one)
        self.blockers: list[Blocker] = []
        """A blocker for each pod that cannot leave even alone."""
        self.moves: list[PlannedMove] = []
        """The moves of all other pods."""
        self._objections: dict[str, Blocker] = {}
        passes: dict[Hashable, bool] = {(): True}
        for move in whole.moves:
            blockers = found[move.pod.namespace, move.pod.name]
            cause: Hashable = tuple((one.namespace, one.message) for one in blockers)
            if move.gang and blockers:
                cause = move.unit
            if cause not in passes:
                passes[cause] = not self.review([m for m in whole.moves if m.unit == move.unit]).blockers
            if not passes[cause]:
                self.blockers.append(blockers[0])
                continue
            self.moves.append(move)
            if blockers:
                self._objections[move.pod.uid] = blockers[0]
        self._owners = {move.pod.owner for move in self.moves if move.pod.uid in self._objections}

    def review(self, moves: Sequence[PlannedMove]) -> Review:
        return review_moves([replace(move, sequence=None) for move in moves], self._snapshot, self._request)

    def is_limited(self, move: PlannedMove) -> bool:
        return move.pod.owner in self._owners

    def limit_key(self, move: PlannedMove) -> Hashable:
        """Returns a key equal for moves that count alike against a disruption limit, or None if none does."""
        if not self.is_limited(move):
            return None
        pod = move.pod
        own = None if move.replacement else (frozenset(pod.labels.items()), frozenset(pod.requests.items()))
        return pod.owner, move.action, pod.ready, pod.terminating, own

    def within_limits(
        self, moves: Sequence[PlannedMove], beside: Sequence[PlannedMove] = ()
    ) -> list[PlannedMove]:
        """Returns the moves that disruption limits allow when added one at a time to the moves `beside`."""
        taken = [move for move in beside if self.is_limited(move)]
        spent: set[Hashable] = set()
        passed = []
        for move in moves:
            if (limit_key := self.limit_key(move)) is not None:
                if limit_key in spent or (move.evicts and self.review([*taken, move]).blockers):
                    spent.add(limit_key)
                    continue
                taken.append(move)
            passed.append(move)
        return passed

    def objection(self, move: PlannedMove) -> Blocker:
        """Returns the blocker of a pod that stays as its Job or PodDisruptionBudget can spare no more."""
        message = "cannot leave with the others, as its Job or budget can spare no more. Drain again later."
        return self._objections.get(move.pod.uid) or blocker(move.pod, Reason.DISRUPTION_BUDGET, message)
