"""Words the blockers of a drain that does not fit: the pods left over, the numbers, and the way out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, describe, figure
from reberth.placement import gpu_models
from reberth.placement.gpu_usage import free_for
from reberth.placement.rules.dra import rules as dra
from reberth.placement.rules.misfit import Misfit, shortfall
from reberth.placement.rules.volumes.sharing import SHARES
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.assign import dimensions
from reberth.planner.assignment.best_first import BestFirst
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets
from reberth.planner.assignment.what_if import after_moves, make_way, what_if
from reberth.planner.eligibility.surge import OR_EVICT_FIRST
from reberth.planner.result import PlannedMove, blocker

_SHORT_OF = {CPU: Reason.INSUFFICIENT_CPU, MEMORY: Reason.INSUFFICIENT_MEMORY, PODS: Reason.NO_POD_SLOT}
_ADD_ROOM = "Add a node, or free some room."
_WAYS_OUT = {
    "NodeUnschedulable": "Uncordon a node, or add one.",
    "NodeNotReady": "Repair a node, or add one.",
    Reason.NODE_GOING_AWAY: "Wait until that is over, or add a node.",
    "HoldFailed": "Repair that node or let its drain end, or add a node.",
    "TargetsRequired": "Add or label a node that matches, or widen targets.required.",
    "TaintToleration": "Add the toleration, or a node without the taint.",
    "NodeAffinity": "Add a node that matches, or widen the selector.",
    "NodePorts": "Add a node on which the port is free.",
    "VolumeBinding": "Add a node that can reach the volume, or add a pod rule that says Evict or Skip.",
    "VolumeZone": "Add a node in the volume's zone.",
    "VolumeRestrictions": "Remove the other pod that uses the claim.",
    "NodeVolumeLimits": "Add a node, or free an attachment.",
    "VolumeDriverMissing": "Run the driver's node plugin on a node that has room, or add such a node.",
    "NodeDeclaredFeatures": "Add a node whose kubelet declares that, or upgrade one.",
    "InterPodAffinity": "Add a node in a domain that the rule allows, or make the rule a preferred one.",
    "PodTopologySpread": "Add room in the emptiest domain, or raise maxSkew.",
    dra.RULE: "Add a node with such devices, or free some.",
    "NotModelled": "Add a node whose GPUs are not shared.",
    gpu_models.RULE: "Add or free a node of another model, or correct the profile.",
    preemption.RULE: "Make room for the waiting pod first, or delete it.",
}
_STILL_A_DOMAIN = (
    " A cordoned node still counts as a domain, unless the constraint has nodeTaintsPolicy: Honor."
)


def unmodelled_blocker(pod: PodInfo, why: Misfit) -> Blocker:
    message = f"{why.message}. Move the pod by hand, or add a pod rule that says Evict or Skip."
    return blocker(pod, Reason.NOT_MODELLED, message)


def explain(relations: Relations, targets: Targets) -> list[Blocker]:
    """Returns a blocker for each pod with no room even alone, or else for each that best fit leaves over.

    The search has proven that no order does better than leaving some pod over.
    """
    pairs = [(move.pod, move.replacement) for move in relations.moves if move.replacement]
    best_first = BestFirst([new for _, new in pairs], targets)
    alone = [(pod, new) for pod, new in pairs if next(best_first.nodes(new, {}), None) is None]
    if alone:
        return [_no_room(pod, new, targets, "") for pod, new in alone]

    resources = dimensions(targets.ledger, [new for _, new in pairs])
    wanting = sorted(relations.moves, key=lambda move: move.size(resources), reverse=True)
    with what_if(targets.snapshot, gone=(m.pod for m in relations.moves if not m.replacement)) as stack:
        placed = best_first.move_greedily(wanting, stack)
        when = " once the other pods have theirs" if placed else ""
        left = (move for move in wanting if move.pod.uid not in placed)
        blockers = [_unplaced(m, m.replacement, targets, when) for m in left if m.replacement]
    message = f"Each pod fits somewhere, but not all of them together, in any order. {_ADD_ROOM}"
    return blockers or [Blocker(reason=Reason.NO_PLACEMENT, message=message)]


def left_behind(moved: Sequence[PlannedMove], left: Sequence[PlannedMove], targets: Targets) -> list[Blocker]:
    """Returns a blocker for each of the moves `left`, which a partial plan of the moves `moved` omits."""
    when = " once the other pods have theirs" if any(move.target for move in moved) else ""
    with after_moves(targets.snapshot, moved):
        return [_stays(move, targets, when) for move in left]


def _stays(move: PlannedMove, targets: Targets, when: str) -> Blocker:
    message = "stays, since no plan was found in which it leaves too. Drain again later."
    if new := move.replacement:
        undo = make_way(targets.snapshot, move)
        fits = any(not targets.snapshot.misfit(new, name) for name in _with_room(new, targets))
        undo()
        if not fits:
            return _unplaced(move, new, targets, when)
        message = f"fits somewhere, but no plan was found with the others. {_ADD_ROOM}"
    return blocker(move.pod, Reason.NO_PLACEMENT, message)


def _with_room(new: PodInfo, targets: Targets) -> Iterator[str]:
    slots = map(targets.slot, sorted(targets.allowed(new)))
    return (slot.node.name for slot in slots if not shortfall(new.requests, slot.free))


def _unplaced(move: PlannedMove, new: PodInfo, targets: Targets, when: str) -> Blocker:
    if not (roomy := list(_with_room(new, targets))):
        return _no_room(move.pod, new, targets, when)
    with what_if(targets.snapshot, gone=[move.pod]):
        verdicts = [targets.snapshot.misfit(new, name) for name in roomy]
    if move.surge and None in verdicts:
        return _in_its_own_way(move, new, targets.snapshot, roomy[verdicts.index(None)])
    return by_rule(move.pod, verdicts, f"no node that has room{when}")


def _in_its_own_way(move: PlannedMove, new: PodInfo, snapshot: Snapshot, node: str) -> Blocker:
    """Returns the blocker for a surge whose replacement would fit `node` if only the old pod were gone."""
    undo = make_way(snapshot, move)
    verdict = snapshot.misfit(new, node)
    undo()
    reason = Reason.SURGE_SPREAD if verdict and verdict.rule == "PodTopologySpread" else Reason.SURGE_AFFINITY
    message = (
        f"keeps its own replacement off {node} for as long as it runs: that one "
        f"{verdict.message if verdict else 'does not fit'}. Add room in a domain that the rule allows, "
    )
    return blocker(move.pod, reason, message + OR_EVICT_FIRST)


def _no_room(pod: PodInfo, new: PodInfo, targets: Targets, when: str) -> Blocker:
    if not targets.names:
        return blocker(pod, Reason.NO_OTHER_NODE, "has no other node to go to. Add a node.")
    if threats := [verdict for _, verdict in sorted(targets.excluded(new).items())]:
        return by_rule(pod, threats, f"no node that has room{when}")
    slots = [targets.slot(index) for index in sorted(targets.allowed(new))]
    if not slots:
        verdicts = [targets.objection(new, name) for name in targets.names]
        # Why the nodes that were asked for will not do says more than that the rest were not asked for.
        asked_for = [verdict for verdict in verdicts if verdict and verdict.rule != "TargetsRequired"]
        if 0 < len(asked_for) < len(verdicts):
            return by_rule(pod, asked_for, "no node that matches targets.required")
        return by_rule(pod, verdicts, "no other node")
    if unfit := targets.room_on_wrong_models(new):
        return by_rule(pod, unfit, f"no node that has room{when}")
    # Narrow the nodes down one resource at a time, GPUs first, and name the one that leaves none.
    among = "one node" if len(slots) == len(targets.names) else "a node that it may use"
    for resource in dimensions(targets.ledger, [new]):
        needed = new.requests.get(resource, 0)
        if not needed:
            continue
        free = {slot.node.name: free_for(targets.ledger, new, slot, resource) for slot in slots}
        enough = [slot for slot in slots if free[slot.node.name] >= needed]
        if not enough:
            most = max(free, key=free.__getitem__)
            other = _SHORT_OF.get(resource, Reason.INSUFFICIENT_RESOURCE)
            reason = Reason.INSUFFICIENT_GPU if targets.ledger.is_gpu(resource) else other
            found = f"the most free on {among}{when} is {figure(resource, free[most])} ({most})"
            return blocker(pod, reason, f"needs {describe(resource, needed)}; {found}. {_ADD_ROOM}")
        if len(enough) < len(slots):
            slots, among = enough, "a node with room for the rest of it"
    raise AssertionError(f"{pod.key} has room on {slots[0].node.name}")


def by_rule(pod: PodInfo, verdicts: Iterable[Misfit | None], where: str) -> Blocker:
    found = [verdict for verdict in verdicts if verdict]
    counts = Counter(found).most_common(3)
    causes = "; ".join(f"it {verdict.message} ({n} node{'s' if n > 1 else ''})" for verdict, n in counts)
    rule = Counter(verdict.rule for verdict in found).most_common(1)[0][0]
    way_out = _WAYS_OUT.get(rule, "Add a node that suits it.")
    if rule == "PodTopologySpread" and not all(spread.honor_taints for spread in pod.spread):
        way_out += _STILL_A_DOMAIN
    if rule == "NodeAffinity" and pod.node:
        way_out += " If it belongs to its node, add a pod rule that says Evict or Skip."
    if rule == "VolumeRestrictions" and any(verdict.message.startswith(SHARES) for verdict in found):
        way_out = "Leave one pod on the claim, or add a node with room for all that use it."
    return blocker(pod, rule, f"can go to {where}: {causes}. {way_out}")
