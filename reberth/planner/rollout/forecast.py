"""The steps of a rollout that are planned so far, and the cluster as they will leave it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace as with_fields
from itertools import count

from msgspec.structs import replace

from reberth.api import names
from reberth.api.moves import Action, Blocker
from reberth.model.node import Taint
from reberth.placement.snapshot import Snapshot
from reberth.planner.drain import plan_drain
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Plan, PlannedMove
from reberth.planner.rollout.job_retries import jobs_after
from reberth.planner.rollout.result import RolloutStepPlan, restarts_in
from reberth.solver.result import Expired

_STEERING = Taint(names.ROLLOUT_TAINT, "planned", "PreferNoSchedule")
_SEARCH_STEPS = 2000
_ASKED_NODES, _FEWEST_QUESTIONS = 8_000, 4
_IDENTITY = ("uid", "name", "labels", "owner", "phase", "ready")


class Forecast:
    """A private copy of the cluster, in which a moved pod keeps its UID, and so its place in its gang."""

    def __init__(self, snapshot: Snapshot, request: PlanRequest, expired: Expired) -> None:
        self.ledger, self._objects = snapshot.ledger.copy(), snapshot.objects.copy()
        self._request, self.expired = request, expired
        self.pending = dict.fromkeys(sorted(request.nodes))
        self.steps: list[RolloutStepPlan] = []
        self.warnings: dict[str, None] = {}
        self.has_waited = False
        """If true, the steps from now on are blocked for the time being."""
        for node in [self.ledger.slots[name].node for name in self.pending]:
            self.ledger.put_node(node if node.awaited_by else replace(node, taints=(*node.taints, _STEERING)))

    @property
    def affordable_drains(self) -> int:
        """How often to call `drain` for one purpose. Each call costs about as much as there are nodes."""
        return max(_FEWEST_QUESTIONS, _ASKED_NODES // max(len(self.ledger.slots), 1))

    def snapshot(self) -> Snapshot:
        return Snapshot(self.ledger, self._objects)

    def request(self, nodes: Iterable[str]) -> PlanRequest:
        return with_fields(self._request, nodes=tuple(nodes))

    def drain(self, request: PlanRequest) -> Answer:
        """Returns what a NodeDrain would make of the request, with a bounded search."""
        steps = count()
        return plan_drain(self.snapshot(), request, lambda: next(steps) > _SEARCH_STEPS or self.expired())

    def add(
        self,
        nodes: Sequence[str],
        plan: Plan,
        targets: Mapping[str, str] | None = None,
        paused: Sequence[str] = (),
    ) -> None:
        """Adds a step: makes its moves, and counts its nodes as serviced."""
        restarts = restarts_in(plan.moves)
        self.steps.append(RolloutStepPlan(tuple(nodes), restarts, targets, tuple(paused), self.has_waited))
        for move in plan.moves:
            self._make(move)
        for job in jobs_after(plan.moves, self._objects):
            self._objects.add(job)
        for node in [self.ledger.slots[name].node for name in nodes]:
            del self.pending[node.name]
            taints = tuple(taint for taint in node.taints if taint.key != names.ROLLOUT_TAINT)
            self.ledger.put_node(replace(node, taints=taints))
        about_own_nodes = tuple(f"{node} " for node in plan.doubtful if node in self.pending)
        self.warnings |= dict.fromkeys(line for line in plan.warnings if not line.startswith(about_own_nodes))

    def _make(self, move: PlannedMove) -> None:
        if move.replacement and move.target:
            old, new = self.ledger.pods[move.pod.uid], move.replacement
            # A member's replacement is pinned to a domain, and lacks the affinity that keeps it there.
            pod = old if move.gang else replace(new, **{field: getattr(old, field) for field in _IDENTITY})
            self.ledger.put_pod(replace(pod.sized_like(new), node=move.target))
        elif not (move.gang or move.action == Action.SKIP):
            self.ledger.remove_pod(move.pod.uid)

    def wait_for(self, blockers: Iterable[Blocker]) -> None:
        """Takes away the pods that these blockers name, with their gangs, and makes pending nodes Ready."""
        named, gangs = {(found.namespace, found.pod) for found in blockers}, gangs_in(self.snapshot())
        for pod in pods_to_clear(self.ledger, self.request(self.pending)):
            if (pod.namespace, pod.name) in named:
                for member in gang.members if (gang := gangs.of(pod)) else [pod]:
                    self.ledger.remove_pod(member.uid)
        for name in self.pending:
            self.ledger.put_node(replace(self.ledger.slots[name].node, ready=True))
        self.has_waited = True
