"""Decides which pods of negative priority a drain may evict from other nodes, to take their room."""

from dataclasses import replace

from reberth.api.moves import Action, Blocker
from reberth.api.pod_rules import PodRule, RuleAction
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.annotations import prohibition_for_others
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.notebooks import notebook_mark
from reberth.workloads.owners import belongs_to_node, chain_of

_OTHERWISE_EVICT = PodRule(action=RuleAction.EVICT)


def negative_priority_pods(ledger: Ledger) -> list[PodInfo]:
    """Returns the pods of negative priority that take room on a node, but for the node's own."""
    pods = (pod for slot in ledger.slots.values() for pod in slot.pods.values() if pod.priority < 0)
    return [pod for pod in pods if not belongs_to_node(pod)]


def gives_up_its_room(move: PlannedMove) -> bool:
    """True for a drained pod that `preemptNegativePriority` may evict with no room held."""
    return move.action == Action.MOVE and move.pod.priority < 0 and move.gang is None


def why_not_a_victim(pod: PodInfo, snapshot: Snapshot, request: PlanRequest) -> Blocker | None:
    """Returns what protects a pod of negative priority. As for a scheduler, its owner does not."""
    chain = chain_of(pod, snapshot.objects)
    if not pod.terminating and (gang := gangs_in(snapshot).of(pod)):
        message = f"is in {gang.title}, which may fail without it. Stop the group."
        return blocker(pod, Reason.POD_GROUP, message)
    verdict = decide_move(
        pod, snapshot, replace(request, default_rules=(*request.default_rules, _OTHERWISE_EVICT))
    )
    if isinstance(verdict, Blocker):
        return verdict
    if pod.terminating:
        return None
    if forbidden := prohibition_for_others(pod, request.now):
        return blocker(pod, Reason.DO_NOT_DISRUPT, f"{forbidden}. Remove that, if it may be preempted.")
    if not verdict.evicts:
        message = f"falls under a pod rule that says {verdict.action}. Put one first that says Evict."
        return blocker(pod, Reason.NOT_MOVABLE, message)
    if mark := notebook_mark(pod, chain):
        return blocker(pod, Reason.UNKNOWN_OWNER, f"is a notebook ({mark}). Have its user stop it.")
    return None
