"""Whether a workload still owes a replacement: it may have been scaled down, finished or deleted."""

import time
from collections.abc import Sequence

from reberth.api.moves import Move, MoveState
from reberth.api.reasons import Reason
from reberth.kube.client.api import Api, Json
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.workloads.adapters import ADAPTERS
from reberth_controller.mover import progress
from reberth_controller.mover.holds.pods import workload_of
from reberth_controller.mover.record import Record
from reberth_controller.mover.replacement import matching
from reberth_controller.runtime.context import Context

OWNER_KINDS = {adapter.kind.kind: adapter.kind for adapter in ADAPTERS}
_FIRST_LOOK, _LONGEST_INTERVAL = 0.5, 4.0


class Demands:
    """For the moves that no new pod has fitted so far: asks their owners, now and then."""

    def __init__(self, context: Context, record: Record) -> None:
        self._context, self._record = context, record
        self._due: float | None = None
        self._interval = _FIRST_LOOK

    async def settle_due(self) -> None:
        moves = [m for m in self._record.status.moves if matching.awaits_replacement(m) and m.workload]
        now = time.monotonic()
        if not moves:
            self._due, self._interval = None, _FIRST_LOOK
        elif self._due is None:
            self._due = now + self._interval
        elif now >= self._due:
            self._interval = min(self._interval * 1.25, _LONGEST_INTERVAL)
            self._due = now + self._interval
            await self._settle(moves)

    async def _settle(self, moves: list[Move]) -> None:
        context, record = self._context, self._record
        wanted = list({key for move in moves for key in _owners_of(move)})
        found = dict(zip(wanted, await each(wanted, lambda key: _find(context.api, *key)), strict=True))
        namespaces = {move.namespace for move in moves}
        pods = (pod for namespace in namespaces for pod in context.ledger.pods_in(namespace).values())
        running = matching.by_workload(pod for pod in pods if not pod.terminating and not pod.finished)
        holds = context.holds(record)
        for move in filter(matching.awaits_replacement, moves):
            owners = [owner for key in _owners_of(move) if (owner := found[key])]
            siblings = running[workload_of(move)]
            if any(_has(owner, "Failed", "FailureTarget") for owner in owners):
                progress.fail(
                    record, move, Reason.JOB_FAILED, f"will not be replaced: {move.owner} has failed."
                )
            elif not _is_owed(move, owners, siblings):
                self._make_do(move, holds.of(move), siblings)

    def _make_do(self, move: Move, hold: PodInfo | None, siblings: Sequence[PodInfo]) -> None:
        """The owner will create no more pods, so the best that it has made is the replacement."""
        context, record = self._context, self._record
        elsewhere = matching.unclaimed(context, (pod for pod in siblings if pod.node != move.source_node))
        old = context.ledger.pods.get(move.uid)
        if found := matching.candidates(record, move, hold, elsewhere):
            matching.claim(record, move, found[0])
        elif old is None or old.finished:
            move.state, move.message = MoveState.NO_REPLACEMENT_NEEDED, None


def _owners_of(move: Move) -> set[tuple[str, str]]:
    return {(move.namespace, reference) for reference in (move.owner, move.workload) if reference}


def _is_owed(move: Move, owners: Sequence[Json], siblings: Sequence[PodInfo]) -> bool:
    pods = [pod for pod in siblings if pod.uid != move.uid]  # the ledger may not show the eviction yet
    if (move.workload or "").partition("/")[0] not in OWNER_KINDS:
        # Another operator's wishes cannot be read. A pod that is newer than the eviction has to do.
        return not any(pod.created >= (move.started_at or "") for pod in pods)
    return any(_lacks_a_pod(o, move, pods) for o in owners if not o["metadata"].get("deletionTimestamp"))


async def _find(api: Api, namespace: str, reference: str) -> Json | None:
    kind, _, name = reference.partition("/")
    return await api.find(OWNER_KINDS[kind], name, namespace) if kind in OWNER_KINDS else None


def _lacks_a_pod(owner: Json, move: Move, pods: Sequence[PodInfo]) -> bool:
    spec = owner["spec"]
    replicas: int = spec.get("replicas", 1)
    match owner["kind"]:
        case "Deployment":
            return len(pods) < replicas
        case "ReplicaSet":
            return (
                sum(pod.owner is not None and pod.owner.uid == owner["metadata"]["uid"] for pod in pods)
                < replicas
            )
        case "StatefulSet":
            position = int(move.pod.rpartition("-")[2]) - dig(spec, "ordinals", "start", default=0)
            return 0 <= position < replicas and all(pod.name != move.pod for pod in pods)
        case "Job":
            return len(pods) < _job_wants(owner)
    return False


def _job_wants(job: Json) -> int:
    spec, succeeded = job["spec"], dig(job, "status", "succeeded", default=0)
    if spec.get("suspend") or _has(job, "Complete", "SuccessCriteriaMet"):
        return 0
    parallelism: int = spec.get("parallelism", 1)
    if spec.get("completions") is None:  # a work queue starts no pod after its first success
        return 0 if succeeded else parallelism
    return min(parallelism, int(spec["completions"] - succeeded))


def _has(job: Json, *kinds: str) -> bool:
    conditions = dig(job, "status", "conditions", default=[]) if job["kind"] == "Job" else []
    return any(condition["type"] in kinds and condition["status"] == "True" for condition in conditions)
