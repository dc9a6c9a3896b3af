"""Words what would keep a waiting gang from running, whichever pods were moved."""

from collections import Counter
from collections.abc import Sequence

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.objects import Objects
from reberth.model.pod import EXPECTED
from reberth.model.wording import counted
from reberth.planner.make_room.arrival import why_never_fits
from reberth.planner.make_room.search import not_enough_free
from reberth.planner.make_room.validate import Validator
from reberth.planner.request import PlanRequest
from reberth.planner.waiting_gang.lower_bound import LowerBound
from reberth.planner.waiting_gang.members import WaitingGang
from reberth.planner.waiting_gang.topology import Colocation
from reberth.solver.min_moves.problem import PodNeeds
from reberth.solver.min_moves.rows import NEVER
from reberth.workloads.named_owners import is_kind, known_kind
from reberth.workloads.unadmitted import Unadmitted, unadmitted_in


def why_never_placed(gang: WaitingGang, validator: Validator, parts: Sequence[Colocation]) -> Blocker | None:
    """Returns a blocker if the nodes are too small, too few or too full for the gang's unplaced members."""
    movable, needs = validator.movable, validator.goal.arrivals
    targets = movable.targets
    for pod in dict(zip(reversed(needs), reversed(gang.unplaced), strict=True)).values():
        if found := why_never_fits(pod, movable):
            if not pod.uid.startswith(EXPECTED):
                return found
            message = f"A pod that {gang.title} has yet to create {found.message}"
            return Blocker(reason=found.reason, message=message)

    demand = f"{gang.title} needs room for {gang.demand(targets.ledger)}"
    sizes = {id(node.allocatable): node.allocatable for node in targets.usable_nodes()}
    rows = {key: movable.row(allocatable) for key, allocatable in sizes.items()}
    empty = [rows.get(id(targets.slot(node).node.allocatable), ()) for node in range(len(targets.names))]
    when_empty = LowerBound(empty, lambda _: ())
    if when_empty.of(needs) >= NEVER:
        nodes = counted(len(frozenset[int]().union(*{own.allowed or frozenset() for own in needs})), "node")
        message = f"{demand}, and the {nodes} that it may use would not hold that even empty."
        return Blocker(reason=Reason.NOT_ENOUGH_NODES, message=f"{message} Add nodes, or ask for less.")
    for part in parts:
        own = Counter(needs[position] for position in part.members)

        def within(domain: frozenset[int], own: Counter[PodNeeds] = own) -> list[PodNeeds]:
            narrowed = (
                (PodNeeds(one.size, domain & (one.allowed or frozenset())), n) for one, n in own.items()
            )
            return [one for one, copies in narrowed for _ in range(copies)]

        if all(when_empty.of(within(domain)) >= NEVER for domain in part.domains):
            pods = counted(len(part.members), "pod")
            beside = " beside its members that run" if gang.bound else ""
            message = (
                f"{gang.title} needs room for {pods} in one {part.key}{beside}, and none would hold that"
            )
            way_out = "Add nodes with that label, or ask for less."
            return Blocker(reason=Reason.NOT_ENOUGH_NODES, message=f"{message} even empty. {way_out}")
    if shortage := validator.goal.total_shortage():
        found = not_enough_free(movable.resources[shortage[0]], *shortage[1:])
        return found.model_copy(update={"message": f"{demand}. {found.message}"})
    return None


def why_no_pods(request: PlanRequest, objects: Objects) -> Blocker:
    """Returns the blocker for an owner that has no pods: Kueue has not admitted it, or it is not known."""
    namespace, _, name = (request.room_for or "").partition("/")
    kind = request.room_for_kind
    for queued in unadmitted_in(objects, namespace):
        if any(called == name and is_kind(kind, own) for own, called in queued.names):
            return not_admitted(queued)
    message = (
        f"{known_kind(kind) or kind} {namespace}/{name} has no pods. Check its name and namespace against "
        f"`kubectl get pods -A`; if it is suspended, resume it."
    )
    return Blocker(reason=Reason.POD_NOT_FOUND, message=message)


def not_admitted(queued: Unadmitted) -> Blocker:
    return Blocker(reason=Reason.NOT_SCHEDULED, message=f"{queued.title} {queued.cause} {queued.outlook}")
