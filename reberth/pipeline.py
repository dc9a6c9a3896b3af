"""Reads what a plan depends on, runs the planner and words its answer, for the controller and the CLI."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from reberth.api.moves import Action, Blocker, Move, MoveStatus
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.model.wording import counted, listed
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.defrag import plan_defrag
from reberth.planner.drain import plan_drain
from reberth.planner.eligibility.consent import Consent, movable_among
from reberth.planner.eligibility.review import too_many
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.eligibility.victims import negative_priority_pods
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, OutOfTime, Plan
from reberth.planner.waiting_gang.members import pods_to_read
from reberth.workloads.gangs.index import GangIndex

_MOST_GANGS_NAMED = 3


class ObjectReader(Protocol):
    """Reads what planning needs besides pods and nodes, such as workloads, from a cluster or saved files."""

    async def movable_namespaces(self) -> list[Json]:
        """Returns the namespaces that may consent to extra moves. Others can be among them."""

    async def objects_for(self, pods: Sequence[PodInfo], *, surge: bool = False) -> Objects: ...

    async def kueue_workloads(self, namespace: str | None) -> list[Json]:
        """Returns the Workloads of one namespace, or of all. Those of other API groups can be among them."""


async def gather_objects(
    reader: ObjectReader, ledger: Ledger, request: PlanRequest, *, in_steps: bool = False
) -> Objects:
    """Reads the objects that bear on every pod that the plan may move, place or be preempted by.

    `in_steps` says that a rollout empties the nodes, so that they may have more pods than one drain takes.
    """
    pods = pods_to_clear(ledger, request)
    if too_many(len(pods)) and not in_steps:
        return Objects()  # the planner refuses before it looks at any
    if request.is_defrag or request.policy.max_extra_moves:
        namespaces = movable_among(await reader.movable_namespaces())
        pods += Consent(namespaces, request.assume_consent).pods(ledger)
    if request.policy.preempt_negative_priority:
        pods += [pod for pod in negative_priority_pods(ledger) if pod.node not in request.nodes]
    wanted = pods_to_read(request, ledger, Objects())
    objects = await gather_for_gangs(reader, ledger, [*pods, *wanted], surge=request.policy.surge)
    if request.room_for and (request.room_for_kind or any(pod.gates for pod in wanted)):
        for workload in await reader.kueue_workloads(request.room_for.partition("/")[0]):
            objects.add(workload)
    return objects


async def gather_for_gangs(
    reader: ObjectReader, ledger: Ledger, pods: Sequence[PodInfo], *, surge: bool
) -> Objects:
    """Reads the objects that bear on the pods, on the rest of their gangs, and on who may preempt them."""
    objects = await reader.objects_for(with_contenders(ledger, pods), surge=surge)
    if members := _other_members(pods, GangIndex(ledger, objects)):
        objects = await reader.objects_for(with_contenders(ledger, [*pods, *members]), surge=surge)
    return objects


def _other_members(pods: Sequence[PodInfo], index: GangIndex) -> list[PodInfo]:
    """Returns the pods that are in gangs with these. Only their owners show which those are."""
    gangs, known = {gang.key: gang for gang in map(index.of, pods) if gang}, {pod.uid for pod in pods}
    return [pod for gang in gangs.values() for pod in gang.members if pod.uid not in known]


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


def describe_plan(plan: Plan, unselected: Sequence[PodInfo] = ()) -> str:
    """Returns what a plan does, as `move 2 pods and evict 1 pod`. `unselected` go only with their gangs."""
    rest = [move for move in plan.moves if not move.target]
    evicted = [move.pod for move in rest if move.evicts]
    skipped = sum(move.action == Action.SKIP for move in rest)
    in_place = sum(move.in_place for move in plan.moves)
    staying = {pod.uid for pod in unselected}.difference(move.pod.uid for move in plan.moves)
    counts = {
        "move {}": len(plan.moves) - len(rest) - in_place,
        "restart {} in place": in_place,
        "evict {} with no room held": sum(not pod.finished for pod in evicted),
        "delete {} that already ended": sum(pod.finished for pod in evicted),
        "wait for {} to end": len(rest) - len(evicted) - skipped,
        "leave {} in place by a rule": skipped,
        "leave {} that the pod selector excludes": len(staying),
        "leave {} that cannot move": len(plan.left),
    }
    return listed([text.format(counted(n, "pod")) for text, n in counts.items() if n]) or "move 0 pods"


def gang_titles(moves: Iterable[Move]) -> list[str]:
    """Returns the gangs of these moves, each once, as `PyTorchJob train/llama`."""
    return list(dict.fromkeys(move.gang_title for move in moves if move.gang_title))


def name_gangs(titles: Sequence[str]) -> str:
    """Returns the gangs by name, or their number if there are many."""
    return listed(titles) if len(titles) <= _MOST_GANGS_NAMED else counted(len(titles), "gang")


def describe_cost(moves: Sequence[Move]) -> str:
    """Returns what restarting these pods costs, such as `4 pods, idling 32 GPUs`."""
    gpus = sum(move.idled_gpus for move in moves)
    return counted(len(moves), "pod") + (f", idling {counted(gpus, 'GPU')}" if gpus else "")


def with_gang_restarts(line: str, status: MoveStatus, verb: str = "would restart") -> str:
    """Returns the line and, if gangs restart, a sentence that names them and gives the cost."""
    moves = status.restarting_moves
    if not (titles := gang_titles(moves)):
        return line
    members = [move for move in moves if move.gang]
    line += f". {name_gangs(titles)} {verb} once{' each' if titles[1:] else ''}: {describe_cost(members)}"
    return line if len(members) == len(moves) else f"{line}; in all {describe_cost(moves)}"


def unselected_pods(ledger: Ledger, request: PlanRequest) -> list[PodInfo]:
    """Returns the running pods on the nodes that the request does not select."""
    pods = pods_to_clear(ledger, replace(request, pod_selector=Selector(), pod_uids=None))
    return [pod for pod in pods if not (pod.finished or request.selects(pod))]
