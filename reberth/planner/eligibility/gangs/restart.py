"""Works out a gang's restart once for all members: each one's move, or the member that forbids it."""

from dataclasses import dataclass, replace

from reberth.api.gangs import Stop
from reberth.api.moves import Blocker
from reberth.api.nodedrain import UnmanagedPods
from reberth.api.pod_rules import RuleAction
from reberth.api.reasons import Reason
from reberth.model.node_marks import why_going
from reberth.model.pod import PodInfo
from reberth.placement.rules.misfit import shortfall
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.annotations import asks_to_be_waited_for, prohibition_of
from reberth.planner.eligibility.empty_dirs import empty_dir_blocker
from reberth.planner.eligibility.gangs.cache import PerGang
from reberth.planner.eligibility.gangs.domains import Topology
from reberth.planner.eligibility.pod_rules import rule_for
from reberth.planner.eligibility.replaceable import managed, unmanaged
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.owners import chain_of


@dataclass(frozen=True)
class Restart:
    """The restart of a gang none of whose members forbids it."""

    gang: Gang
    moves: dict[str, PlannedMove]
    """Each running member's move by its UID, with no target. Its replacement keeps to its present domain."""
    topology: Topology
    displaced: dict[str, str]
    """The members that could not come back to their nodes, by UID, each with words that say why."""


_RESTARTS = PerGang[Restart | list[Blocker]]()


def restart_of(gang: Gang, snapshot: Snapshot, request: PlanRequest) -> Restart | list[Blocker]:
    """Returns the gang's restart, or a blocker for each member that forbids it, as of the first call."""
    return _RESTARTS.get(snapshot, request, gang.key, lambda: _work_out(gang, snapshot, request))


def is_drained(gang: Gang, request: PlanRequest) -> bool:
    """True if the request asks for a member to leave. Otherwise the gang could only make room for others."""
    nodes = set(request.nodes)
    return any(pod.node in nodes and request.selects(pod) for pod in gang.members)


def may_pause(gang: Gang) -> bool:
    """True if the gang can stay stopped. An evicted member's owner would replace it at once."""
    return all(stop == Stop.SUSPEND for stop in gang.stops.values())


def through_member(pod: PodInfo, gang: Gang, found: Blocker) -> Blocker:
    """Returns the pod's blocker, given that of a member of its gang."""
    if found.pod == pod.name:
        return found
    return blocker(pod, found.reason, f"restarts with {gang.title}, whose pod {found.pod} {found.message}")


def why_closed(node: str, snapshot: Snapshot) -> str | None:
    """Returns words, to follow the node's name, that say why no member could come back to it."""
    if (slot := snapshot.ledger.slots.get(node)) is None:
        return "has gone"
    if slot.node.unschedulable:
        return "is cordoned"
    return why_going(slot.node) if slot.node.ready else "is not Ready"


def _work_out(gang: Gang, snapshot: Snapshot, request: PlanRequest) -> Restart | list[Blocker]:
    sources = set(request.nodes)
    verdicts = [_own_move(pod, gang, snapshot, request, pod.node in sources) for pod in gang.running]
    if blockers := [one for one in verdicts if isinstance(one, Blocker)]:
        return blockers
    own = {one.pod.uid: one for one in verdicts if isinstance(one, PlannedMove)}
    topology = Topology(gang, {uid: move.replacement or move.pod for uid, move in own.items()}, snapshot)
    home, moves, displaced = topology.home, {}, {}
    for uid, move in own.items():
        new, node = topology.replacement(uid, home), move.pod.node or ""
        moves[uid] = replace(move, replacement=new, gang=gang)
        if node in sources and may_pause(gang) and request.pauses(gang.key, move.pod):
            moves[uid] = replace(moves[uid], paused=True)
        elif closed := "is being drained" if node in sources else why_closed(node, snapshot):
            displaced[uid] = f"{node} {closed}"
        elif why := why_not_back(move.pod, new, snapshot):
            displaced[uid] = why
    return Restart(gang, moves, topology, displaced)


def _own_move(
    pod: PodInfo, gang: Gang, snapshot: Snapshot, request: PlanRequest, on_source: bool
) -> PlannedMove | Blocker:
    """Returns the member's move as if no other mattered, or why it may not restart."""
    chain = chain_of(pod, snapshot.objects)
    rule, where = rule_for(pod, chain, request)
    leaves = on_source and request.selects(pod)
    if rule and rule.action != RuleAction.MOVE and (leaves or rule.action != RuleAction.EVICT):
        message = f"matches {where}, which says {rule.action}. Put a rule first that says Move."
        return blocker(pod, Reason.REFUSED_BY_RULE, message)
    vouched_for = rule or (request.wait_is_over and asks_to_be_waited_for(pod))
    if not vouched_for and (forbidden := prohibition_of(pod, request.now)):
        message = f"{forbidden}. Remove that, or add a pod rule that says Move."
        return blocker(pod, Reason.DO_NOT_DISRUPT, message)
    if chain:
        evicted = gang.stops[pod.uid] in (Stop.EVICT, Stop.EVICT_LEADER) and pod.uid not in gang.excused
        move = managed(pod, chain, snapshot, evicted=evicted)
    elif request.policy.unmanaged_pods != UnmanagedPods.RECREATE and is_drained(gang, request):
        message = "has no controller to replace it. Set unmanagedPods to Recreate."
        return blocker(pod, Reason.NO_CONTROLLER, message)
    else:
        move = unmanaged(pod, snapshot, request, must_move=True)
    if isinstance(move, Blocker):
        return move
    if why := _why_not_modelled(move, gang, snapshot):
        message = f"{why}. Add a pod rule for the whole gang that says Evict or Skip."
        return blocker(pod, Reason.NOT_MODELLED, message)
    return empty_dir_blocker(pod, rule, request) or move


def _why_not_modelled(move: PlannedMove, gang: Gang, snapshot: Snapshot) -> str | None:
    in_foreground = gang.stops[move.pod.uid] in (Stop.EVICT_LEADER, Stop.WITH_LEADER)
    if in_foreground and move.pod.has_extended_claim and snapshot.demands.is_alpha:
        return (
            "gets an extended resource through DRA, and Kubernetes 1.34 never frees the devices of such a "
            "pod when it is deleted in the foreground"
        )
    misfit = snapshot.unmodelled(move.replacement or move.pod, with_sharers=True)
    return misfit.message if misfit else None


def why_not_back(pod: PodInfo, new: PodInfo, snapshot: Snapshot) -> str | None:
    """Returns why the replacement could not take the member's place on its node, which is open."""
    if shortfall(new.requests, pod.requests):
        return "its replacement is larger"
    undo = snapshot.remove(pod.uid)
    verdict = snapshot.misfit(new, pod.node or "")
    undo()
    return f"on {pod.node} it {verdict.message}" if verdict else None
