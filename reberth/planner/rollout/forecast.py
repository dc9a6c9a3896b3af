"""The cluster as a rollout's steps will leave it, and the drains that could follow."""

from collections.abc import Iterable, Sequence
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
from reberth.planner.result import Answer, PlannedMove
from reberth.solver.result import Expired

_STEERING = Taint(names.ROLLOUT_TAINT, "planned", "PreferNoSchedule")
_SEARCH_STEPS = 2000


class Forecast:
    """A private copy of the cluster, in which a moved pod keeps its UID, and so its place in its gang."""

    def __init__(self, snapshot: Snapshot, request: PlanRequest, expired: Expired) -> None:
        self.ledger, self._objects = snapshot.ledger.copy(), snapshot.objects
        self._request, self._expired = request, expired
        self.pending = dict.fromkeys(sorted(request.nodes))
        for node in [self.ledger.slots[name].node for name in self.pending]:
            self.ledger.put_node(node if node.awaited_by else replace(node, taints=(*node.taints, _STEERING)))

    def snapshot(self) -> Snapshot:
        return Snapshot(self.ledger, self._objects)

    def request(self, nodes: Iterable[str]) -> PlanRequest:
        return with_fields(self._request, nodes=tuple(nodes))

    def drain(self, request: PlanRequest) -> Answer:
        """Returns what a NodeDrain would make of the request, with a bounded search."""
        steps = count()
        return plan_drain(self.snapshot(), request, lambda: next(steps) > _SEARCH_STEPS or self._expired())

    def carry_out(self, nodes: Iterable[str], moves: Sequence[PlannedMove]) -> None:
        """Makes the moves, and counts the nodes as serviced."""
        ledger = self.ledger
        for move in moves:
            if move.replacement and move.target:
                old, new = ledger.pods[move.pod.uid], move.replacement
                # A member's replacement is pinned to a domain, and lacks the affinity that keeps it there.
                rules = old if move.gang else new
                identity = {
                    field: getattr(old, field)
                    for field in ("uid", "name", "labels", "owner", "phase", "ready")
                }
                ledger.put_pod(replace(rules, **identity, node=move.target, requests=new.requests))
            elif not (move.gang or move.action == Action.SKIP):
                ledger.remove_pod(move.pod.uid)
        for node in [ledger.slots[name].node for name in nodes]:
            del self.pending[node.name]
            ledger.put_node(
                replace(node, taints=tuple(t for t in node.taints if t.key != names.ROLLOUT_TAINT))
            )

    def assume_gone(self, blockers: Iterable[Blocker]) -> None:
        """Takes away the pods that these blockers name, with their gangs, and makes pending nodes Ready."""
        named, gangs = {(found.namespace, found.pod) for found in blockers}, gangs_in(self.snapshot())
        for pod in pods_to_clear(self.ledger, self.request(self.pending)):
            if (pod.namespace, pod.name) in named:
                for member in gang.members if (gang := gangs.of(pod)) else [pod]:
                    self.ledger.remove_pod(member.uid)
        for name in self.pending:
            self.ledger.put_node(replace(self.ledger.slots[name].node, ready=True))
