"""Explains each waiting gang as one for `reberth top`: what it lacks, and what a Defrag would do."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec.structs import replace as changed

from reberth.api.defrag import MOST_MOVES, DefragSpec
from reberth.api.reasons import Reason
from reberth.kube.client.errors import Forbidden
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.pipeline import describe_plan, find_plan
from reberth.placement.rules.misfit import shortfall
from reberth.placement.snapshot import Snapshot
from reberth.placement.waiting import PendingCause, waiting_gpu_pods
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.consent import Consent, movable_among
from reberth.planner.request import MovePolicy, PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan
from reberth.planner.waiting_gang.members import WaitingGang, of_gang
from reberth.views.preview import as_installed, assumed_consent
from reberth.views.source import Reading
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.unadmitted import Unadmitted, unadmitted

_SECONDS_EACH, _SECONDS_IN_ALL = 3.0, 10.0
_ONLY_BY_MARKS = ("ReplicaSet", "StatefulSet", "DaemonSet")
"""The pods of these kinds are in a gang only if they say so themselves."""
_REASONS: dict[str, str] = {Reason.NOT_ENOUGH_FREE: "ClusterFull", Reason.NOT_ENOUGH_NODES: "TooBig"}


@dataclass(frozen=True)
class GangEntry:
    title: str
    """Such as `JobSet ml/train`."""
    pods: int
    """How many of its pods have no node, also those that do not exist yet."""
    gpus: int
    bound: int
    cause: PendingCause
    defrag: str
    """What a Defrag would do, or why it would not help."""
    moves: int | None = None
    """How many pods that Defrag would restart."""
    uids: frozenset[str] = frozenset()

    def to_json(self) -> Json:
        kind, _, key = self.title.partition(" ")
        namespace, _, name = key.partition("/")
        sizes = {"pods": self.pods, "gpus": self.gpus, "bound": self.bound}
        why = {"reason": self.cause.reason, "message": self.cause.message}
        return {
            "namespace": namespace,
            "kind": kind,
            "name": name,
            **sizes,
            **why,
            "defrag": self.defrag,
            "moves": self.moves,
        }


async def read_waiting_gangs(
    reading: Reading, causes: Sequence[tuple[PodInfo, PendingCause]], *, assume_consent: bool
) -> list[GangEntry]:
    """Returns an entry for each gang with a GPU pod that waits, and each job that Kueue holds back."""
    ledger = reading.ledger
    queued = [_not_admitted(one, ledger) for one in unadmitted(await reading.reader.kueue_workloads(None))]
    queued = [entry for entry in queued if entry.gpus]
    covered = {uid for entry in queued for uid in entry.uids}
    if not (waiting := [pod for pod in waiting_gpu_pods(ledger) if pod.uid not in covered]):
        return queued
    objects, complete = await _read_objects(reading, waiting, assume_consent)
    index = GangIndex(ledger, objects)
    gangs = {one.key: one for one in map(index.of, waiting) if one}
    if not gangs:
        return queued
    goal = PlanRequest(policy=MovePolicy(max_extra_moves=MOST_MOVES), assume_consent=assume_consent)
    request = await as_installed(goal, reading)
    reading.notes.extend(assumed_consent(request))
    targets = Targets(Snapshot(ledger, objects), request)
    by_uid, entries = {pod.uid: cause for pod, cause in causes}, []
    deadline = time.monotonic() + _SECONDS_IN_ALL
    for gang in (of_gang(one, ledger, objects, index) for one in gangs.values()):
        answer: Answer = OutOfTime()
        if complete and (seconds := min(_SECONDS_EACH, deadline - time.monotonic())) > 0:
            own = replace(request, room_for=gang.waiting[0].key)
            answer = find_plan(Snapshot(ledger, objects), own, seconds, time.monotonic)
        alone = [by_uid[pod.uid] for pod in gang.waiting if pod.uid in by_uid]
        cause = _cause(gang, alone, answer, targets)
        entries.append(
            GangEntry(
                gang.title,
                pods=len(gang.unplaced),
                gpus=sum(ledger.gpus(pod.requests) for pod in gang.unplaced),
                bound=len(gang.bound),
                cause=cause,
                defrag=_outlook(gang, answer, cause),
                moves=len(answer.moves) if isinstance(answer, Plan) else None,
                uids=frozenset(pod.uid for pod in gang.waiting),
            )
        )
    return entries + queued


async def _read_objects(
    reading: Reading, waiting: Sequence[PodInfo], assume_consent: bool
) -> tuple[Objects, bool]:
    """Reads the owners that tell the gangs, and if any waits, what a Defrag reads. False if denied."""
    ledger, reader = reading.ledger, reading.reader
    index = GangIndex(ledger, Objects())
    pods = [pod for pod in waiting if index.of(pod) or (pod.owner and pod.owner.kind not in _ONLY_BY_MARKS)]
    notes = list(reading.notes)
    try:
        index = GangIndex(ledger, objects := await reader.objects_for(pods) if pods else Objects())
        reading.notes[:] = notes  # they matter only if there is a gang, and then they come again
        if gangs := {gang.key: gang for pod in pods if (gang := index.of(pod))}:
            pods = [pod for gang in gangs.values() for pod in gang.members]
            pods += Consent(movable_among(await reader.movable_namespaces()), assume_consent).pods(ledger)
            objects = await reader.objects_for(with_contenders(ledger, pods))
    except Forbidden as error:
        reading.notes.append(
            f"Gangs are known only by their pods, and no Defrag is planned: {error.one_line}"
        )
        return Objects(), False
    return objects, True


def _not_admitted(queued: Unadmitted, ledger: Ledger) -> GangEntry:
    pod_sets = [(ledger.counted(changed(pod, namespace=queued.namespace)), n) for pod, n in queued.pod_sets]
    return GangEntry(
        queued.title,
        pods=sum(count for _, count in queued.pod_sets),
        gpus=sum(count * ledger.gpus(pod.requests) for pod, count in pod_sets),
        bound=0,
        cause=PendingCause("NotAdmitted", queued.cause.removesuffix(".")),
        defrag=queued.outlook,
        uids=frozenset(
            pod.uid for pod in ledger.pods_in(queued.namespace).values() if queued.holds_back(pod)
        ),
    )


def _cause(
    gang: WaitingGang, alone: Sequence[PendingCause], answer: Answer, targets: Targets
) -> PendingCause:
    """Returns why the gang waits. `alone` has the cause of each of its GPU pods, judged singly."""
    for cause in alone:
        if cause.reason not in ("Fits", "Fragmented", "ClusterFull"):
            return PendingCause(cause.reason, f"has a pod that {cause.message}")
    if isinstance(answer, Plan) and not answer.moves:
        scheduler = gang.waiting[0].scheduler or "default-scheduler"
        return PendingCause(
            "Fits", f"fits as a whole; if it goes on waiting, check the scheduler {scheduler}"
        )
    ledger, pods = targets.ledger, gang.unplaced
    kinds = {resource for pod in pods for resource in pod.requests if ledger.is_gpu(resource)}
    nodes = frozenset[int]().union(*{targets.allowed(pod) for pod in pods if ledger.gpus(pod.requests)})
    free = sum(max(targets.slot(node).free.get(kind, 0), 0) for node in nodes for kind in kinds)
    fitting = _fitting(pods, targets)
    room = (
        f"room for {fitting or 'none'} of those pods"
        if fitting < len(pods)
        else "room, but not where its rules need it"
    )
    reason = "Fragmented" if free >= sum(ledger.gpus(pod.requests) for pod in pods) else "ClusterFull"
    if isinstance(answer, Infeasible):
        reason = _REASONS.get(answer.blockers[0].reason, reason)
    elif isinstance(answer, OutOfTime) and fitting == len(pods):
        reason, room = "Fits", "room for all, if their rules allow"
    supply = f"the nodes that it may use have {counted(free, 'GPU')} free, and {room}"
    return PendingCause(reason, f"needs room for {gang.demand(ledger)}; {supply}")


def _fitting(pods: Sequence[PodInfo], targets: Targets) -> int:
    """Counts the pods that have room now, when the largest go first to the first node with room."""
    rooms: dict[int, Counter[str]] = {}
    open_to: dict[object, list[int]] = {}
    count = 0
    for pod in sorted(pods, key=lambda pod: -targets.ledger.gpus(pod.requests)):
        allowed = targets.allowed(pod)
        if (kind := (allowed, frozenset(pod.requests.items()))) not in open_to:
            open_to[kind] = sorted(allowed)
        nodes = open_to[kind]
        while nodes and shortfall(pod.requests, rooms.get(nodes[-1]) or targets.slot(nodes[-1]).free):
            nodes.pop()
        if nodes:
            rooms.setdefault(nodes[-1], Counter(targets.slot(nodes[-1]).free)).subtract(pod.requests)
            count += 1
    return count


def _outlook(gang: WaitingGang, answer: Answer, cause: PendingCause) -> str:
    command = f"reberth defrag --for {gang.waiting[0].key}"
    if isinstance(answer, OutOfTime):
        return f"`{command} --dry-run` tells whether moves would help."
    if isinstance(answer, Infeasible):
        why = str(answer.blockers[0])
        if why.startswith(gang.title) and answer.blockers[0].reason != Reason.NOT_ENOUGH_NODES:
            why = why.partition(". ")[2]  # what it needs has been said
        staying = answer.blockers[1:2] if cause.reason == "Fragmented" else []
        return " ".join([f"A Defrag would be refused: {why}", *map(str, staying)])
    if not answer.moves:
        return "No move is needed."
    if len(answer.moves) > DefragSpec.model_fields["max_moves"].default:
        command += f" --max-moves {len(answer.moves)}"
    return f"`{command}` would {describe_plan(answer)}."
