"""Previews a drain or a Defrag: plans it as the controller would, and returns the plan as a status."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from reberth.api.defrag import DefragSpec
from reberth.api.gangs import Gangs
from reberth.api.moves import PLANNED, Action, MoveStatus, NodeReference, Phase
from reberth.api.names import MOVABLE_LABEL
from reberth.api.nodedrain import Capacity, NodeDrainSpec
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.pipeline import describe_plan, find_plan, gather_objects, unselected_pods, with_gang_restarts
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.consent import ALWAYS
from reberth.planner.eligibility.other_drains import NodesToBeDrained, unfinished_moves
from reberth.planner.eligibility.sources import over_the_cap, select_nodes
from reberth.planner.request import PlanRequest, defrag_request, drain_request
from reberth.planner.restarts import gang_entries, move_entries
from reberth.planner.result import Answer, Infeasible, Plan
from reberth.views import Failure
from reberth.views.room_for import meaning_of
from reberth.views.source import Reading, Source

NOT_PROVISIONED = "This counts the nodes that there are. A drain asks for more where that would help."
TRY_EXTRA_MOVES = "To see if moving other pods would make the room, add --max-extra-moves 8 --assume-consent."


@dataclass(frozen=True)
class Preview:
    status: MoveStatus
    before: Ledger
    after: Ledger | None
    """The ledger once the plan is carried out. None if there is no plan."""
    namespace: str
    """The controller's, where its holds are."""
    reason: str | None = None
    """The spec's, which says why the pods are to move."""


def preview_drain(
    source: Source,
    spec: NodeDrainSpec,
    *,
    allow_recreate: bool = False,
    seconds: float | None = None,
    assume_consent: bool = False,
) -> Preview:
    async def request(reading: Reading) -> PlanRequest:
        nodes, missing = select_nodes(reading.ledger, spec)
        if missing:
            raise Failure(missing[0].message)
        return replace(drain_request(nodes, spec), may_recreate=allow_recreate, assume_consent=assume_consent)

    def summarise(answer: Answer, status: MoveStatus, unselected: list[PodInfo]) -> str:
        if answer.blockers and spec.capacity == Capacity.PROVISION:
            status.warnings.append(NOT_PROVISIONED)
        lacks_gpus = any(found.reason == Reason.INSUFFICIENT_GPU for found in answer.blockers)
        if lacks_gpus and spec.gangs == Gangs.RESTART and not (spec.max_extra_moves or assume_consent):
            status.warnings.append(TRY_EXTRA_MOVES)  # a member tends to need a whole node
        if not isinstance(answer, Plan):
            return "A drain could not go ahead now" if spec.waits_for_plan else "A drain would be refused"
        if answer.left:
            return f"A drain would be partial: it would {describe_plan(answer, unselected)}"
        return f"A drain would go ahead, and {describe_plan(answer, unselected)}"

    return replace(_preview(source, request, summarise, seconds), reason=spec.reason)


def preview_defrag(
    source: Source, spec: DefragSpec, *, assume_consent: bool = False, ambiguous: bool = False
) -> Preview:
    """Previews a Defrag. If `ambiguous`, the namespace of `makeRoomFor` may be a kind instead."""

    async def request(reading: Reading) -> PlanRequest:
        wanted = spec.make_room_for
        meant = await meaning_of(wanted, reading) if wanted and ambiguous else wanted
        goal = defrag_request(spec.model_copy(update={"make_room_for": meant}))
        return replace(goal, assume_consent=assume_consent)

    def summarise(answer: Answer, *_: object) -> str:
        if not isinstance(answer, Plan):
            return "A Defrag would be refused"
        summary = f"A Defrag would {describe_plan(answer)}"
        if answer.arrivals:
            nodes = answer.cleared[0] if len(answer.cleared) == 1 else f"{len(answer.cleared)} nodes"
            pods = f"{len(answer.arrivals)} pods of " if answer.arrivals[1:] else ""
            summary += f", and give {nodes} to {pods}{answer.room_for}"
        return summary

    return replace(_preview(source, request, summarise, None), reason=spec.reason)


async def as_installed(goal: PlanRequest, reading: Reading) -> PlanRequest:
    """Returns the request with the controller's settings, and with what the cluster's drains are doing."""
    installed = reading.installed
    to_be_drained = NodesToBeDrained(reading.ledger)
    for drain in (drains := await reading.drains()):
        to_be_drained.update(drain)
    return replace(
        goal,
        to_be_drained=to_be_drained.by_node(),
        unfinished_moves=tuple(move for drain in drains for move in unfinished_moves(drain)),
        operator_namespace=installed.namespace,
        default_rules=installed.pod_rules,
        default_gangs=installed.gangs,
        may_recreate=installed.may_recreate or goal.may_recreate,
        now=time.time(),
    )


def _preview(
    source: Source,
    request_for: Callable[[Reading], Awaitable[PlanRequest]],
    summarise: Callable[[Answer, MoveStatus, list[PodInfo]], str],
    seconds: float | None,
) -> Preview:
    async def load(reading: Reading) -> tuple[Reading, PlanRequest, Objects]:
        request = await as_installed(await request_for(reading), reading)
        return reading, request, await gather_objects(reading.reader, reading.ledger, request)

    with source.blaming_files("plan from"):
        reading, request, objects = source.read(load)
        ledger, installed = reading.ledger, reading.installed
        answer: Answer = Infeasible(over_the_cap(len(request.nodes), installed.max_draining_nodes))
        if not answer.blockers:
            limit = installed.planning_time if seconds is None else seconds
            way_out = "Lower --max-moves." if request.is_defrag else None
            answer = find_plan(Snapshot(ledger, objects), request, limit, time.monotonic, way_out=way_out)
    status, after, nodes = MoveStatus(phase=Phase.PREVIEWED, blockers=answer.blockers), None, request.nodes
    if isinstance(answer, Plan):
        status.moves, status.gangs = move_entries(answer.moves, ledger), gang_entries(answer.moves, ledger)
        status.optimal, status.warnings = answer.optimal, list(answer.warnings)
        after, nodes = _after(ledger, request, answer), nodes or answer.cleared
    status.nodes = [NodeReference(name=name, uid=ledger.slots[name].node.uid) for name in nodes]
    status.count_restarts()
    status.message = with_gang_restarts(summarise(answer, status, unselected_pods(ledger, request)), status)
    status.warnings += [*assumed_consent(request), *installed.notes, *reading.notes]
    reason = answer.blockers[0].reason if after is None else "PlanFound"
    status.set_condition(PLANNED, after is not None, reason, status.message, generation=None, now=time.time())
    return Preview(status, ledger, after, installed.namespace)


def assumed_consent(request: PlanRequest) -> list[str]:
    """Returns the note that a preview needs if it has assumed consent."""
    if not request.assume_consent:
        return []
    if not (request.is_defrag or request.policy.max_extra_moves):
        return ["Consent was assumed, but no pod moves to make room without --max-extra-moves."]
    return [f"Consent was assumed, as if every pod had the label {MOVABLE_LABEL}={ALWAYS}."]


def _after(ledger: Ledger, request: PlanRequest, plan: Plan) -> Ledger:
    after = ledger.copy()
    for name in request.nodes:
        after.put_node(with_fields(after.slots[name].node, unschedulable=True))
    for move in plan.moves:
        if move.action != Action.SKIP:
            after.remove_pod(move.pod.uid)
        if move.replacement and move.target:
            after.put_pod(with_fields(move.replacement, node=move.target))
    for pod in plan.arrivals:
        after.put_pod(pod)
    return after
