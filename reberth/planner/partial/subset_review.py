"""What budgets, Jobs and ordered sets say to a part of a drain.

Some pods they block whatever else moves. Others they *ration*: a Job may spare two of its five pods.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from reberth.api.moves import Blocker
from reberth.placement.snapshot import World
from reberth.planner.result import DrainRequest, Step, blocker
from reberth.planner.eligibility import Review, review


class Screening:
    def __init__(self, whole: Review, world: World, request: DrainRequest) -> None:
        """Copies the world, which must still be as it was for the review of the whole."""
        self._world, self._request = World(world.ledger, world.objects), request
        self.cost = 50 + len(world.ledger.pods) // 20
        """The effort that one review takes."""
        found = defaultdict(list)
        for one in whole.blockers:
            found[one.namespace, one.pod].append(one)
        self.blockers: list[Blocker] = []
        """One for each pod that cannot leave even alone."""
        self.steps: list[Step] = []
        """The others."""
        self._objections: dict[str, Blocker] = {}
        passes: dict[Hashable, bool] = {(): True}
        for step in whole.steps:
            blockers = found[step.pod.namespace, step.pod.name]
            cause = tuple((one.namespace, one.message) for one in blockers)
            if cause not in passes:
                passes[cause] = not self.review([step]).blockers
            if not passes[cause]:
                self.blockers.append(blockers[0])
                continue
            self.steps.append(step)
            if blockers:
                self._objections[step.pod.uid] = blockers[0]
        self._owners = {step.pod.owner for step in self.steps if step.pod.uid in self._objections}

    def review(self, steps: Sequence[Step]) -> Review:
        return review([replace(step, sequence=None) for step in steps], self._world, self._request)

    def is_rationed(self, step: Step) -> bool:
        return step.pod.owner in self._owners

    def ration(self, step: Step) -> Hashable:
        """Steps with the same ration look the same to a review."""
        if not self.is_rationed(step):
            return None
        pod = step.pod
        own = None if step.replacement else (frozenset(pod.labels.items()), frozenset(pod.requests.items()))
        return pod.owner, step.action, pod.ready, pod.terminating, own

    def within_rations(self, steps: Sequence[Step], beside: Sequence[Step] = ()) -> list[Step]:
        """Those that pass when they are taken in turn, after the steps `beside`."""
        taken = [step for step in beside if self.is_rationed(step)]
        spent: set[Hashable] = set()
        passed = []
        for step in steps:
            if (ration := self.ration(step)) is not None:
                if ration in spent or (step.evicts and self.review([*taken, step]).blockers):
                    spent.add(ration)
                    continue
                taken.append(step)
            passed.append(step)
        return passed

    def objection(self, step: Step) -> Blocker:
        """Why a rationed pod stays."""
        message = "cannot leave with the others, as its Job or budget can spare no more. Drain again later."
        return self._objections.get(step.pod.uid) or blocker(step.pod, "DisruptionBudget", message)
