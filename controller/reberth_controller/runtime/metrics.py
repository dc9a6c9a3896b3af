"""The controller's Prometheus metrics. No label takes the name of a pod, a node or a drain."""

import time
from collections import Counter as Count
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Protocol

from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from reberth.api.base import epoch
from reberth.api.kinds import Kind
from reberth.api.moves import FINAL_PHASES, Move, MoveState, MoveStatus, Phase
from reberth.api.node_rollout import RolloutPhase
from reberth.api.reasons import Reason
from reberth.kube.cache.cluster import ClusterCache
from reberth.serving.collectors import ClusterCollector

_CANCELLED = Reason.CANCELLED.value
_OUTCOMES = (*sorted(FINAL_PHASES), _CANCELLED)
_UNDER_WAY = (Phase.WAITING, Phase.RESERVING, Phase.MOVING)
_MOVE_ENDS = (MoveState.DONE, MoveState.NO_REPLACEMENT_NEEDED, MoveState.FAILED, MoveState.CANCELLED)

_DRAINS = Counter("reberth_drains", "Drains that have ended. Previews are left out.", ["kind", "outcome"])
_MOVES = Counter("reberth_moves", "Moves that have ended.", ["kind", "outcome"])
_BLOCKERS = Counter("reberth_blockers", "Drains that have met a blocker of this reason.", ["kind", "reason"])
_ROOM_LOST = Counter("reberth_held_room_lost", "Times that a moved pod lost the room held for it.", ["kind"])
_PODS_RESTARTED = Counter("reberth_pods_restarted", "Running pods stopped, gangs' members too.", ["kind"])
_GANGS_RESTARTED = Counter("reberth_gangs_restarted", "Gangs stopped in order to restart them.", ["kind"])
_GPU_SECONDS = Counter("reberth_idled_gpu_seconds", "GPU time lost between a stop and the restart.", ["kind"])
PLANNER_SECONDS = Histogram(
    "reberth_planner_duration_seconds",
    "Time taken by one search for a plan.",
    ["kind"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 20, 30, 60),
)
WEBHOOK_DECISIONS = Counter("reberth_webhook_decisions", "New pods that the webhook saw.", ["decision"])
EVICTION_DECISIONS = Counter("reberth_eviction_decisions", "Evictions that the webhook saw.", ["decision"])
UNHEALTHY_NODES = Gauge("reberth_repair_unhealthy_nodes", "Nodes that count against a maxUnhealthy.")
UNDRAINED_NODES = Gauge("reberth_repair_undrained_nodes", "Unhealthy nodes whose drain has left pods.")
OPEN_BREAKERS = Gauge("reberth_repair_open_breakers", "RepairPolicies with too many unhealthy nodes.")

ROLLOUTS = Gauge("reberth_rollouts", "NodeRollouts that have started and not succeeded.", ["phase"])
UNFINISHED_ROLLOUTS = (RolloutPhase.RUNNING, RolloutPhase.WAITING, RolloutPhase.PAUSED, RolloutPhase.FAILED)


class OutcomeCounter:
    """Counts an operation's new outcomes and blockers in Prometheus, once each, even across leaders."""

    def __init__(self, kind: Kind, status: MoveStatus, now: Callable[[], float] = time.time) -> None:
        self._kind, self._status, self._now = kind.kind, status, now
        self._counted = set(self._facts())
        self._restarts: set[tuple[Counter, str]] = set()
        self._restarts = {(counter, key) for counter, key, _ in self._restart_amounts()}

    def note(self) -> None:
        for counter, key, amount in self._restart_amounts():
            if (counter, key) not in self._restarts:
                self._restarts.add((counter, key))
                counter.labels(self._kind).inc(amount)
        for fact in set(self._facts()) - self._counted:
            self._counted.add(fact)
            counter, label, _ = fact
            counter.labels(self._kind, label).inc()

    def lose_room(self, message: str) -> None:
        if (fact := (_ROOM_LOST, "", message)) not in self._counted:
            self._counted.add(fact)
            _ROOM_LOST.labels(self._kind).inc()

    def _restart_amounts(self) -> Iterator[tuple[Counter, str, float]]:
        """Yields a counter, the pod or gang, and what it adds. A gang idles until its last move has ended."""
        stopped: dict[str, list[Move]] = {}
        for move in self._status.moves:
            if move.restarts and move.evicted:
                stopped.setdefault(move.unit, []).append(move)
                yield _PODS_RESTARTED, move.uid, 1
        unfinished = {m.unit for m in self._status.moves if m.pending or m.in_flight}
        for key, moves in stopped.items():
            if moves[0].gang:
                yield _GANGS_RESTARTED, key, 1
            if key not in unfinished and (_GPU_SECONDS, key) not in self._restarts:
                since = min(epoch(move.started_at) for move in moves if move.started_at)
                yield _GPU_SECONDS, key, sum(move.idled_gpus for move in moves) * max(self._now() - since, 0)

    def _facts(self) -> Iterator[tuple[Counter, str, str]]:
        """Yields each outcome as a counter, its label, and what tells this occurrence from others."""
        status = self._status
        if status.phase in (None, Phase.PREVIEWED):
            return
        yield from ((_MOVES, move.state, move.uid) for move in status.moves if move.state in _MOVE_ENDS)
        yield from ((_BLOCKERS, found.reason, "") for found in status.blockers if found.reason != _CANCELLED)
        if status.phase in FINAL_PHASES:
            cancelled = status.failure is not None and status.failure.reason == _CANCELLED
            yield _DRAINS, _CANCELLED if cancelled else str(status.phase), ""


class _Operation(Protocol):
    kind: Kind
    status: MoveStatus


class ActivityCollector(Collector):
    """Reports whether this replica leads, how many operations are in each phase, and stopped gangs."""

    def __init__(
        self, kinds: Iterable[Kind], leading: Callable[[], bool], now: Callable[[], float] = time.time
    ) -> None:
        self._kinds, self._leading, self._now = tuple(kinds), leading, now
        self.operations: Mapping[str, _Operation] = {}
        """Those of the latest term as leader."""

    def collect(self) -> Iterator[Metric]:
        leading = self._leading()
        yield GaugeMetricFamily("reberth_leader", "1 on the replica that holds the Lease.", int(leading))
        counts = Count((each.kind, each.status.phase) for each in self.operations.values() if leading)
        active = GaugeMetricFamily("reberth_drains_active", "Drains under way.", labels=["kind", "phase"])
        for kind in self._kinds:
            for phase in _UNDER_WAY:
                active.add_metric([kind.kind, phase], counts[kind, phase])
        yield active
        text = "How long the gang that was stopped first, of those that do not run again yet, has been."
        yield GaugeMetricFamily("reberth_gang_stopped_seconds", text, self._longest_stop() if leading else 0)

    def _longest_stop(self) -> float:
        running = (each.status for each in self.operations.values() if each.status.phase not in FINAL_PHASES)
        gangs = (gang for status in running for gang in status.gangs if gang.is_stopped)
        # A pause is meant to be long, and has a time limit of its own.
        stops = (gang.started_at if gang.paused_at else gang.stopped_at for gang in gangs)
        return max((self._now() - epoch(stop) for stop in stops if stop), default=0)


def register(
    cache: ClusterCache, namespace: str, kinds: Iterable[Kind], leading: Callable[[], bool]
) -> ActivityCollector:
    """Registers the collectors, and starts each series at zero so that `increase` sees its first count."""
    kinds = tuple(kinds)
    for kind in kinds:
        for outcome in _OUTCOMES:
            _DRAINS.labels(kind.kind, outcome)
        for end in _MOVE_ENDS:
            _MOVES.labels(kind.kind, end)
        for counter in (_ROOM_LOST, _PODS_RESTARTED, _GANGS_RESTARTED, _GPU_SECONDS):
            counter.labels(kind.kind)
        PLANNER_SECONDS.labels(kind.kind)
    for phase in UNFINISHED_ROLLOUTS:
        ROLLOUTS.labels(phase)
    for decision in ("gated", "passed", "unread"):
        WEBHOOK_DECISIONS.labels(decision)
    for decision in ("passed", "postponed", "gone", "fell_back"):
        EVICTION_DECISIONS.labels(decision)
    activity = ActivityCollector(kinds, leading)
    REGISTRY.register(activity)
    REGISTRY.register(ClusterCollector(cache, namespace))
    return activity
