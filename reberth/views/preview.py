"""Asks the planner what the controller would ask it, and puts the answer in the form of a status."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from reberth.api.base import Condition, timestamp
from reberth.api.moves import PLANNED, Action, Blocker, MoveStatus, NodeReference, Phase
from reberth.api.nodedrain import Capacity, NodeDrainSpec, WhenBlocked
from reberth.api.reasons import Reason
from reberth.cli.failure import Failure
from reberth.cli.options.common import Connection
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.saved.gaps import fill_gaps
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.drain import plan_drain
from reberth.planner.eligibility.consent import consenting, movable_in
from reberth.planner.eligibility.sources import over_the_cap, pods_to_clear, select_nodes
from reberth.planner.request import PlanRequest, drain_request
from reberth.planner.result import Answer, Infeasible, Plan
from reberth.views import sources
from reberth.views.sources import Installation


@dataclass(frozen=True)
class Preview:
    status: MoveStatus
    before: Ledger
    after: Ledger | None
    """None if the drain would be refused."""
    namespace: str


@dataclass(frozen=True)
class Question:
    spec: NodeDrainSpec
    operator_namespace: str | None = None
    allow_recreate: bool = False
    planning_seconds: float | None = None
    model_label: str | None = None

    def ask_cluster(self, connection: Connection) -> Preview:
        from reberth.kube.client.api import connect
        from reberth.kube.gather import gather, movable_namespaces

        async def read() -> tuple[Ledger, Objects, PlanRequest, Installation]:
            async with connect(connection.kubeconfig, connection.context) as api:
                ledger = await sources.read_ledger(api)
                installed = await sources.find_installation(api, self.operator_namespace)
                installed.label_models(ledger, self.model_label)
                request, notes = self._request(ledger, installed), list(installed.notes)
                movable = await movable_namespaces(api) if self.spec.max_extra_moves else ()
                pods = _concerned(ledger, request, movable)
                objects = await gather(api, pods, surge=request.policy.surge, notes=notes)
                return ledger, objects, request, replace(installed, notes=tuple(notes))

        return self._answer(*asyncio.run(read()))

    def ask_files(self, paths: list[str]) -> Preview:
        saved = sources.read_files(paths)
        try:
            installed = sources.saved_installation(saved, self.operator_namespace)
            installed.label_models(saved.ledger, self.model_label)
            request = self._request(saved.ledger, installed)
            pods = _concerned(saved.ledger, request, movable_in(saved.objects))
            gaps = fill_gaps(saved, pods, surge=request.policy.surge)
            installed = replace(installed, notes=(*installed.notes, *gaps))
            return self._answer(saved.ledger, saved.objects, request, installed)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            # The planner trusts owners and volumes to be as an API server would have them.
            raise Failure(
                f"Cannot plan from {', '.join(paths)}: {error!r}. If the file was edited, save it again; "
                "if not, this is a bug."
            ) from error

    def _request(self, ledger: Ledger, installed: Installation) -> PlanRequest:
        nodes, missing = select_nodes(ledger, self.spec)
        if missing:
            raise Failure(missing[0].message)
        return replace(
            drain_request(nodes, self.spec),
            operator_namespace=installed.namespace,
            default_rules=installed.pod_rules,
            may_recreate=installed.may_recreate or self.allow_recreate,
            now=time.time(),
        )

    def _answer(
        self, ledger: Ledger, objects: Objects, request: PlanRequest, installed: Installation
    ) -> Preview:
        limit = installed.planning_time if self.planning_seconds is None else self.planning_seconds
        deadline = time.monotonic() + limit
        answer: Answer = Infeasible(
            too_many := over_the_cap(len(request.nodes), installed.max_draining_nodes)
        )
        if not too_many:
            answer = plan_drain(Snapshot(ledger, objects), request, lambda: time.monotonic() > deadline)
        nodes = [NodeReference(name=name, uid=ledger.slots[name].node.uid) for name in request.nodes]
        status, after = MoveStatus(phase=Phase.PREVIEWED, nodes=nodes), None
        if isinstance(answer, Plan):
            status.moves = [move.to_status() for move in answer.moves]
            status.blockers, status.optimal = answer.left, answer.optimal
            status.warnings = list(answer.warnings)
            after = after_plan(ledger, request, answer)
        elif isinstance(answer, Infeasible):
            status.blockers = answer.blockers
        else:
            message = f"No plan was found or ruled out within {limit:g} s. Drain fewer nodes, or add room."
            status.blockers = [Blocker(reason=Reason.OUT_OF_TIME, message=message)]
        if status.blockers and self.spec.capacity == Capacity.PROVISION:
            status.warnings.append(
                "This counts the nodes that there are. A drain asks for more where that would help."
            )
        status.warnings += installed.notes
        patient = self.spec.when_blocked == WhenBlocked.WAIT or self.spec.capacity == Capacity.PROVISION
        _conclude(status, planned=after is not None, patient=patient)
        return Preview(status, ledger, after, installed.namespace)


def _concerned(ledger: Ledger, request: PlanRequest, movable: Collection[str]) -> list[PodInfo]:
    extras = consenting(ledger, movable) if request.policy.max_extra_moves else []
    return with_contenders(ledger, pods_to_clear(ledger, request) + extras)


def _conclude(status: MoveStatus, *, planned: bool, patient: bool) -> None:
    count = sum(bool(move.target_node) for move in status.moves)
    moved = f"move {count} pod{'' if count == 1 else 's'}"
    if not planned:
        status.message = "A drain could not go ahead now" if patient else "A drain would be refused"
    elif status.blockers:
        status.message = f"A drain would be partial: it would {moved}, and leave {len(status.blockers)}"
    else:
        status.message = f"A drain would go ahead, and {moved}"
    mark_planned(status, planned=planned)


def mark_planned(status: MoveStatus, *, planned: bool) -> None:
    status.conditions = [
        Condition(
            type=PLANNED,
            status="True" if planned else "False",
            reason="PlanFound" if planned else status.blockers[0].reason,
            message=status.message or "",
            last_transition_time=timestamp(time.time()),
        )
    ]


def after_plan(ledger: Ledger, request: PlanRequest, plan: Plan) -> Ledger:
    after = ledger.copy()
    for name in request.nodes:
        after.put_node(with_fields(after.slots[name].node, unschedulable=True))
    for move in plan.moves:
        if move.action != Action.SKIP:
            after.remove_pod(move.pod.uid)
        if move.replacement and move.target:
            after.put_pod(with_fields(move.replacement, node=move.target))
    return after
