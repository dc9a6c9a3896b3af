"""Asks whether a workload still owes a replacement: it may have been scaled down, finished or deleted."""

from collections.abc import Sequence

from reberth.api.base import epoch
from reberth.api.moves import Move
from reberth.api.reasons import Reason
from reberth.api.workload_ref import WorkloadRef
from reberth.kube.client.api import Json
from reberth.kube.client.parallel import each
from reberth.model.pod import PodInfo
from reberth.workloads.adapters import adapter_for
from reberth.workloads.base import Adapter
from reberth.workloads.gangs.outcome import Outcome, outcome_of
from reberth.workloads.owners import belongs_to
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.replacement.failures import CreationFailures, Owed
from reberth_controller.mover.replacement.gang_owner import Demand, demand_of
from reberth_controller.mover.replacement.matching import Matcher, awaits_replacement, by_workload
from reberth_controller.mover.state import MoveEvent
from reberth_controller.runtime.context import Context

_FIRST_INTERVAL, _LONGEST_INTERVAL = 0.5, 4.0


class OwnerCheck:
    """Polls the workloads of moves with no replacement yet, and ends or fails those that will get none."""

    def __init__(self, context: Context, operation: Operation, matcher: Matcher) -> None:
        self._context, self._operation, self._matcher = context, operation, matcher
        self._failures = CreationFailures(context, operation)
        self._due: float | None = None
        self._interval = _FIRST_INTERVAL

    async def check_if_due(self) -> None:
        stopped = {gang.key for gang in self._operation.status.gangs if gang.awaits_start}
        moves = [move for move in self._matcher.awaiting() if move.workload and move.gang_key not in stopped]
        now = self._context.clock.monotonic()
        if not moves:
            self._due, self._interval = None, _FIRST_INTERVAL
        elif self._due is None:
            self._due = now + self._interval
        elif now >= self._due:
            self._interval = min(self._interval * 1.25, _LONGEST_INTERVAL)
            self._due = now + self._interval
            await self._check(moves)

    async def _check(self, moves: list[Move]) -> None:
        wanted = list({ref for move in moves for ref in (move.owner_ref, move.workload_ref)})
        found = dict(zip(wanted, await each(wanted, self._read), strict=True))
        keys = {move.gang_key for move in moves}
        gangs = [gang for gang in self._operation.status.gangs if gang.key in keys and gang.owners]
        demands = {gang.key: await demand_of(self._context, self._operation, gang) for gang in gangs}
        namespaces = {move.namespace for move in moves}
        pods = (pod for namespace in namespaces for pod in self._context.ledger.pods_in(namespace).values())
        running = by_workload(pod for pod in pods if not pod.terminating and not pod.finished)
        holds, owed = self._operation.holds(), []
        for move in filter(awaits_replacement, moves):
            workload = move.workload_ref
            owners = [owner for ref in {move.owner_ref, workload} if (owner := found[ref])]
            # The ledger may not show the eviction yet.
            siblings = [p for p in running[workload.key] if p.uid != move.uid and belongs_to(p, workload)]
            demand = demands.get(move.gang_key or "") or _own_demand(move, owners, siblings)
            if demand == Demand.FAILED:
                failed = move.gang if move.gang_key in demands else move.owner
                message = f"will not be replaced: {failed} has failed. Create it again."
                self._operation.fail(move, Reason.JOB_FAILED, message)
            elif demand == Demand.WANTS_NONE or self._has_its_pod(move, found[move.owner_ref], siblings):
                self._settle_for_best(move, holds.of(move), siblings)
            else:
                if own := found[move.owner_ref]:
                    self._allow_for_backoff(move, *own)
                newest = max((pod.created for pod in siblings), default="")
                owed.append(Owed(move, own[1] if own else None, newest))
        await self._failures.check(owed)

    def _has_its_pod(self, move: Move, own: tuple[Adapter, Json] | None, siblings: Sequence[PodInfo]) -> bool:
        """True if a gang's member has a new pod that was not matched, or its own Job has no more to run."""
        if move.gang is None:
            return False
        if own and outcome_of(own[1]) == Outcome.SUCCEEDED:
            return True
        new = self._matcher.in_role(move, self._matcher.unmatched(siblings))
        return bool(self._matcher.candidates(move, None, new))

    def _allow_for_backoff(self, move: Move, adapter: Adapter, body: Json) -> None:
        """Extends the move's deadline by its controller's back-off, which counts from the last eviction."""
        if not (move.started_at and adapter.backoff(body, 1)):
            return
        own = (
            m for m in self._operation.status.moves if (m.namespace, m.owner) == (move.namespace, move.owner)
        )
        evictions = [m.started_at for m in own if m.started_at]
        backoff, later = adapter.backoff(body, len(evictions)), epoch(max(evictions)) - epoch(move.started_at)
        move.backoff_seconds = max(move.backoff_seconds or 0, round(later) + backoff)
        owner = f"{adapter.kind.kind} {move.owner_ref.name}"
        move.message = f"waits for its replacement, which {owner} may delay by up to {backoff} s"

    async def _read(self, ref: WorkloadRef) -> tuple[Adapter, Json] | None:
        adapter = adapter_for(ref.group, ref.kind)
        body = await self._context.api.find(adapter.kind, ref.name, ref.namespace) if adapter else None
        return (adapter, body) if adapter and body else None

    def _settle_for_best(self, move: Move, hold: PodInfo | None, siblings: Sequence[PodInfo]) -> None:
        """Matches the move to the likeliest pod, as no other will come; or ends it once its old pod has."""
        elsewhere = self._matcher.unmatched(
            p for p in siblings if move.in_place or p.node != move.source_node
        )
        old = self._context.ledger.pods.get(move.uid)
        if found := self._matcher.candidates(move, hold, self._matcher.in_role(move, elsewhere)):
            self._matcher.match(move, found[0])
        elif old is None or old.finished:
            self._operation.advance(move, MoveEvent.NOTHING_OWED)


def _own_demand(move: Move, owners: Sequence[tuple[Adapter, Json]], siblings: Sequence[PodInfo]) -> Demand:
    if any(adapter.has_failed(body) for adapter, body in owners):
        return Demand.FAILED
    return Demand.WANTS_PODS if _is_owed(move, owners, siblings) else Demand.WANTS_NONE


def _is_owed(move: Move, owners: Sequence[tuple[Adapter, Json]], siblings: Sequence[PodInfo]) -> bool:
    workload = move.workload_ref
    # With no stored group, an owner that is not found may be another operator's kind of the same name.
    namesake = workload.group is None and not owners and move.owner == move.workload
    if namesake or adapter_for(workload.group, workload.kind) is None:
        # What such an operator wants cannot be read. A pod that is newer than the eviction has to do.
        return not any(pod.created >= (move.started_at or "") for pod in siblings)
    alive = (owner for owner in owners if not owner[1]["metadata"].get("deletionTimestamp"))
    return any(adapter.owes_pod(body, siblings, move.pod) for adapter, body in alive)
