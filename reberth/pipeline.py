"""Reads the objects that a plan depends on, and runs the planner, for the controller and the CLI alike."""

from collections.abc import Callable, Sequence
from typing import Protocol

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.defrag import plan_defrag
from reberth.planner.drain import plan_drain
from reberth.planner.eligibility.consent import consenting
from reberth.planner.eligibility.review import too_many
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, OutOfTime


class ObjectReader(Protocol):
    """Reads what planning needs besides pods and nodes, such as workloads, from a cluster or saved files."""

    async def movable_namespaces(self) -> set[str]: ...

    async def objects_for(self, pods: Sequence[PodInfo], *, surge: bool = False) -> Objects: ...


async def gather_objects(reader: ObjectReader, ledger: Ledger, request: PlanRequest) -> Objects:
    """Reads the objects that bear on every pod that the plan may move, place or be preempted by."""
    pods = pods_to_clear(ledger, request)
    if too_many(len(pods)):
        return Objects()  # the planner refuses before it looks at any
    if request.is_defrag or request.policy.max_extra_moves:
        pods += consenting(ledger, await reader.movable_namespaces())
    if request.room_for:
        pods += [pod for pod in ledger.waiting.values() if pod.key == request.room_for]
    return await reader.objects_for(with_contenders(ledger, pods), surge=request.policy.surge)


def find_plan(
    snapshot: Snapshot,
    request: PlanRequest,
    seconds: float,
    monotonic: Callable[[], float],
    cancelled: Callable[[], bool] = lambda: False,
    way_out: str | None = None,
) -> Answer:
    """Returns a drain's or Defrag's plan, or its blockers, within `seconds`. It changes the snapshot."""
    deadline = monotonic() + seconds
    planner = plan_defrag if request.is_defrag else plan_drain
    answer = planner(snapshot, request, lambda: monotonic() > deadline or cancelled())
    if not isinstance(answer, OutOfTime):
        return answer
    way_out = way_out or f"{'Lower maxMoves' if request.is_defrag else 'Drain fewer nodes'}, or add room."
    message = f"No plan was found or ruled out within {seconds:g} s. {way_out}"
    return OutOfTime([Blocker(reason=Reason.OUT_OF_TIME, message=message)])
