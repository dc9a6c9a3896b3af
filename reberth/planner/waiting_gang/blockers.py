"""Words what would keep a waiting gang from running, whichever pods were moved."""

from collections.abc import Sequence

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import EXPECTED
from reberth.model.wording import counted
from reberth.planner.make_room.arrival import why_never_fits
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.make_room.search import not_enough_free
from reberth.planner.make_room.validate import Validator
from reberth.planner.request import PlanRequest
from reberth.planner.result import blocker
from reberth.planner.waiting_gang.layouts import within
from reberth.planner.waiting_gang.lower_bound import LowerBound
from reberth.planner.waiting_gang.members import WaitingGang
from reberth.planner.waiting_gang.topology import Colocation
from reberth.solver.min_moves.rows import NEVER, minus
from reberth.solver.packing import Row
from reberth.workloads.named_owners import is_kind, known_kind, owners_named_by
from reberth.workloads.unadmitted import Unadmitted, unadmitted_in


def why_never_placed(gang: WaitingGang, validator: Validator, parts: Sequence[Colocation]) -> Blocker | None:
    """Returns a blocker if the nodes are too small, too few or too full for the gang's unplaced members."""
    movable, needs = validator.movable, validator.goal.arrivals
    targets = movable.targets
    for one, _ in gang.gangs:  # its scheduler would pass over the nodes that were freed
        if one.objection and one.objection.reason == Reason.NOT_MODELLED:
            return blocker(*one.objection)
    for pod in dict(zip(reversed(needs), reversed(gang.unplaced), strict=True)).values():
        if found := why_never_fits(pod, movable):
            if not pod.uid.startswith(EXPECTED):
                return found
            message = f"A pod that {gang.title} has yet to create {found.message}"
            return Blocker(reason=found.reason, message=message)

    demand = f"{gang.title} needs room for {gang.demand(targets.ledger)}"
    when_empty = LowerBound(_rooms_when_empty(gang, movable), lambda _: ())
    if when_empty.of(needs) >= NEVER:
        nodes = counted(len(frozenset[int]().union(*{own.allowed or frozenset() for own in needs})), "node")
        message = f"{demand}, and the {nodes} that it may use would not hold that even empty."
        return Blocker(
            reason=Reason.NOT_ENOUGH_NODES, message=f"{message} Add nodes that suit it, or ask for less."
        )
    for part in parts:
        own = [needs[position] for position in part.members]
        if all(when_empty.of(within(own, range(len(own)), domain)) >= NEVER for domain in part.domains):
            pods = counted(len(part.members), "pod")
            where = f"the {part.key} of its members that are bound" if part.is_settled else f"one {part.key}"
            which = "that would be too small" if part.is_settled else "each would be too small"
            way_out = "Add nodes with the same label, or ask for less."
            message = f"{gang.title} needs room for {pods} in {where}, and {which} even empty. {way_out}"
            return Blocker(reason=Reason.NOT_ENOUGH_NODES, message=message)
    if shortage := validator.goal.total_shortage():
        found = not_enough_free(movable.resources[shortage[0]], *shortage[1:])
        return found.model_copy(update={"message": f"{demand}. {found.message}"})
    return None


def _rooms_when_empty(gang: WaitingGang, movable: MovablePods) -> list[Row]:
    """Returns each target's room if it ran no pods but the gang's own."""
    slots = movable.snapshot.ledger.slots
    rooms = {name: movable.row(slots[name].node.allocatable) for name in movable.targets.names}
    for pod in gang.bound:
        if pod.node in rooms:
            rooms[pod.node] = minus(rooms[pod.node], movable.row(pod.requests))
    return list(rooms.values())


def why_no_pods(request: PlanRequest, ledger: Ledger, objects: Objects) -> Blocker:
    """Returns the blocker for an owner that has no pods: Kueue has not admitted it, or it is not known."""
    namespace, _, name = (request.room_for or "").partition("/")
    kind = request.room_for_kind
    for queued in unadmitted_in(objects, namespace):
        if any(called == name and is_kind(kind, own) for own, called in queued.names):
            return not_admitted(queued)
    message = (
        f"{known_kind(kind) or kind} {namespace}/{name} does not exist, or has no pods. Check its name and "
        "namespace against `kubectl get pods -A`; if it is suspended, resume it."
    )
    return Blocker(reason=Reason.POD_NOT_FOUND, message=message + other_owner(namespace, name, ledger))


def other_owner(namespace: str, name: str, ledger: Ledger) -> str:
    """Returns a sentence on an owner of this name whose pods wait, which the user may have meant, or ""."""
    found = {
        (pod.namespace != namespace, pod.namespace, kind)
        for pod in ledger.waiting.values()
        for kind, called in owners_named_by(pod)
        if called == name
    }
    if not found:
        return ""
    _, home, kind = min(found)
    fields = f"{{kind: {kind}, namespace: {home}, name: {name}}}"
    return f" For {kind} {home}/{name}, write --for {home}/{kind.lower()}/{name}, or makeRoomFor: {fields}."


def not_created(gang: WaitingGang) -> Blocker:
    """Returns the blocker for a gang that lacks pods, though all that it has are Ready."""
    size = counted(len(gang.bound) + len(gang.expected), "pod")
    message = (
        f"{gang.title} has {len(gang.bound)} of its {size}, all Ready. The rest have not been created, so "
        "room would not help. See its Events, and try again once they wait for a node."
    )
    return Blocker(reason=Reason.NOT_SCHEDULED, message=message)


def not_admitted(queued: Unadmitted) -> Blocker:
    return Blocker(reason=Reason.NOT_SCHEDULED, message=f"{queued.title} {queued.cause} {queued.outlook}")
