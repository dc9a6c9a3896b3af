"""Matches new pods to moves. Nothing links a replacement to the pod that it replaces, except its workload."""

from collections import defaultdict
from collections.abc import Iterable

from reberth.api import names
from reberth.api.moves import Move, MoveState
from reberth.kube.client.kinds import REPLICA_SET
from reberth.model.objects import controller_of
from reberth.model.pod import PodInfo
from reberth.placement.rules.fit import shortfall
from reberth.workloads import owners
from reberth_controller.mover.evictor import has_left
from reberth_controller.mover.holds.pods import workload_of
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context


def could_replace(move: Move, pod: PodInfo) -> bool:
    if pod.namespace != move.namespace or pod.uid == move.uid or pod.terminating or pod.phase == "Failed":
        return False
    if move.workload is None:
        return pod.name == move.pod and pod.owner is None
    if move.workload.startswith("StatefulSet/") and pod.name != move.pod:
        return False
    return belongs_to(move, pod)


def workloads_of(pod: PodInfo) -> tuple[str, ...]:
    return tuple(workload.key for workload in owners.workloads_of(pod))


def belongs_to(move: Move, pod: PodInfo) -> bool:
    return workload_of(move) in workloads_of(pod)


def by_workload(pods: Iterable[PodInfo]) -> defaultdict[str, list[PodInfo]]:
    index = defaultdict(list)
    for pod in pods:
        for key in workloads_of(pod):
            index[key].append(pod)
    return index


def awaits_replacement(move: Move) -> bool:
    return move.state in (MoveState.EVICTING, MoveState.DETACHED) and move.target_node is not None


def unwanted(context: Context, gated: Iterable[PodInfo]) -> list[PodInfo]:
    """Those that are not, and cannot turn out to be, the replacement of some move."""
    claimed, expecting = set(), defaultdict(list)
    for move in context.moves():
        if move.state == MoveState.HANDING_OVER:
            claimed.add(move.replacement_uid)
        # The reply to the eviction can come later than the replacement, or never.
        elif awaits_replacement(move) or (move.state == MoveState.HELD and has_left(context.ledger, move)):
            expecting[workload_of(move)].append(move)
    return [
        pod
        for pod in gated
        if pod.uid not in claimed
        and not any(could_replace(move, pod) for key in workloads_of(pod) for move in expecting[key])
    ]


async def vet_revisions(context: Context, record: Record) -> None:
    """A name and a label make a ReplicaSet look like a Deployment's, and anyone can choose both."""
    moves = {workload_of(move): move for move in record.status.moves if awaits_replacement(move)}
    for pod in list(context.ledger.waiting.values()) if moves else ():
        move = moves.get(workloads_of(pod)[-1])
        if move and pod.owner and _is_unvetted(record, move, pod):
            found = await context.api.find(REPLICA_SET, pod.owner.name, pod.namespace)
            above = controller_of(found) if found and found["metadata"]["uid"] == pod.owner.uid else None
            record.revisions[pod.owner.uid] = bool(above and f"{above.kind}/{above.name}" == move.workload)


def _is_unvetted(record: Record, move: Move, pod: PodInfo) -> bool:
    owner = pod.owner
    if owner is None or f"{owner.kind}/{owner.name}" in (move.owner, move.workload):
        return False
    return owner.uid not in record.revisions


def claim_waiting(context: Context, record: Record) -> None:
    """Gives each evicted pod's hold to a new pod of its workload that fits it, the smallest hold first."""
    moves = [move for move in record.status.moves if awaits_replacement(move)]
    if not moves:
        return
    holds = context.holds(record)
    namespaces = {move.namespace for move in moves}
    waiting = (pod for pod in context.ledger.waiting.values() if pod.namespace in namespaces)
    pools = by_workload(unclaimed(context, waiting))
    moves.sort(key=lambda move: sum(hold.requests.values()) if (hold := holds.of(move)) else 0)
    for move in moves:
        hold, pool = holds.of(move), pools[workload_of(move)]
        fitting = [
            pod
            for pod in candidates(record, move, hold, pool)
            if not _is_unvetted(record, move, pod)
            and (hold is None or shortfall(pod.requests, hold.requests) is None)
        ]
        if fitting:
            claim(record, move, fitting[0])
            for key in workloads_of(fitting[0]):
                pools[key].remove(fitting[0])


def unclaimed(context: Context, pods: Iterable[PodInfo]) -> list[PodInfo]:
    taken = {uid for move in context.moves() for uid in (move.uid, move.replacement_uid)}
    return [pod for pod in pods if pod.uid not in taken]


def candidates(record: Record, move: Move, hold: PodInfo | None, pods: Iterable[PodInfo]) -> list[PodInfo]:
    """The likeliest first: gated, then of another revision (a rollout deletes the old one's), then newest."""
    since = hold.created if hold else record.status.started_at or ""

    def likelihood(pod: PodInfo) -> tuple[bool, bool, str]:
        revised = pod.owner is not None and f"{pod.owner.kind}/{pod.owner.name}" != move.owner
        return names.GATE in pod.gates, revised, pod.created

    genuine = (pod for pod in pods if not pod.owner or record.revisions.get(pod.owner.uid, True))
    new = (p for p in genuine if could_replace(move, p) and (names.GATE in p.gates or p.created >= since))
    return sorted(new, key=likelihood, reverse=True)


def claim(record: Record, move: Move, pod: PodInfo) -> None:
    move.replacement, move.replacement_uid, move.message = pod.name, pod.uid, None
    move.state = MoveState.HANDING_OVER
    if names.GATE not in pod.gates and move.namespace not in names.SYSTEM_NAMESPACES:
        move.message = "its replacement arrived with no gate"
        record.warn(
            "Ungated",
            f"{pod.key}, which replaces {move.pod}, arrived with no gate, and may have preempted a pod.",
        )
