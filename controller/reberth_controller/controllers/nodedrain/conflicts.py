"""Decides when a drain has to wait for another. One that waits holds nothing, so drains cannot deadlock."""

from itertools import dropwhile
from typing import NamedTuple

from reberth.api import names
from reberth.api.gangs import GangState
from reberth.api.moves import ACTIVE_PHASES, PLANNED, Action, Move, Phase
from reberth.kube.gather import gather
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.workloads.owners import belongs_to_node
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.hold_index import all_holds
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_arrived

_CAPPED = "NodeCapReached"


class QueueReason(NamedTuple):
    """Why a drain is queued: the reason and the message of its condition Planned."""

    reason: str
    message: str


class OtherDrains:
    """A view of all operations, which tells a drain if an overlap or the cap on nodes makes it wait."""

    def __init__(self, coordinator: Coordinator) -> None:
        self._ledger, self._active = coordinator.context.ledger, coordinator.active()
        self._cap, everyone = coordinator.context.settings.max_draining_nodes, coordinator.operations.values()
        # One that has asked an autoscaler for nodes counts, or a queue would ask for the whole pool's.
        holding = {hold.labels[names.HOLD_LABEL] for hold in all_holds(coordinator.context)}
        draining = (o for o in everyone if o.status.phase in ACTIVE_PHASES or o.uid in holding)
        self._draining = {operation.uid: len(operation.status.nodes) for operation in draining}
        self._total = sum(self._draining.values())
        # First come, first served, or small drains would starve a large one.
        queue = dropwhile(lambda operation: not _is_capped(operation), everyone)
        self._head, self._behind_head = next(queue, None), {operation.uid for operation in queue}
        nodes = "nodes" if self._cap > 1 else "node"
        self._full = QueueReason(_CAPPED, f"this cluster drains at most {self._cap} {nodes} at once")

    def conflict(self, drain: Operation, rules: Snapshot) -> QueueReason | None:
        """Returns why the drain must queue, or None. `rules` tells whether two drains' pods interact."""
        for other in self._active:
            if other is not drain and (overlap := self._overlap(drain, other, rules)):
                return QueueReason("Queued", f"{other.title} is {overlap}")
        if not self._cap:
            return None
        if self._total - self._draining.get(drain.uid, 0) + len(drain.status.nodes) > self._cap:
            return self._full
        if self._head and drain.uid in self._behind_head:
            return QueueReason(_CAPPED, f"{self._head.title} is ahead in the queue")
        return None

    def still(self, conflict: QueueReason, drain: Operation, rules: Snapshot) -> bool:
        """True if the drain is queued as before. One that met the node cap is, while the cap binds it."""
        now = self.conflict(drain, rules)
        return now == conflict or (conflict == self._full and now is not None and now.reason == _CAPPED)

    def _overlap(self, drain: Operation, other: Operation, rules: Snapshot) -> str | None:
        sources = {node.name for node in drain.status.nodes}
        if shared := sources & {node.name for node in other.status.nodes}:
            return f"emptying {min(shared)}"
        asked_for = drain.intercepted_pods
        restarting = {gang.key: gang for gang in other.status.gangs if gang.state != GangState.DONE}
        for move in other.status.moves if restarting else ():
            nodes = {move.source_node, move.target_node or "", move.landed_on or ""}
            if drain.is_intercepted and has_arrived(self._ledger, move):
                nodes = {move.landed_on or ""} if move.replacement_uid in asked_for else set()
            if (gang := restarting.get(move.gang_key or "")) and (shared := sources & nodes):
                return f"restarting {gang.title}, which has a pod on {min(shared)}"
        unfinished = [move for move in other.status.moves if move.pending or move.in_flight]
        arriving = unfinished
        if drain.is_intercepted:  # its node is closed already, so what is not bound there will go elsewhere
            arriving = [move for move in unfinished if move.landed_on and move.replacement_uid in asked_for]
            unfinished = [move for move in unfinished if not move.is_bound]
        if shared := sources & {node for m in arriving for node in (m.target_node, m.landed_on) if node}:
            return f"moving pods onto {min(shared)}"
        if shared := sources & {move.source_node for move in unfinished}:
            return f"moving pods off {min(shared)}"
        if pair := self._interacting(drain, other, rules):
            return f"moving {pair[0].key}, which bears on where {pair[1].key} may go"
        return None

    def _interacting(
        self, drain: Operation, other: Operation, rules: Snapshot
    ) -> tuple[Move, PodInfo] | None:
        """Returns a move of `other` and a pod of `drain` that interact, as by affinity, spread or ports."""
        own = _own_pods(self._ledger, drain)
        dependent = [pod for pod in own if rules.depends_on_neighbours(pod)]
        for move in _under_way(other):
            if drain.is_intercepted and has_arrived(self._ledger, move):
                continue
            pods = _pods_of(self._ledger, other, move)
            # After a restart between an old pod and its replacement, there is nothing to compare with.
            if not pods and dependent and move.target_node:
                return move, dependent[0]
            for theirs in pods:
                for pod in own if rules.depends_on_neighbours(theirs) else dependent:
                    if rules.interacts(pod, theirs):
                        return move, pod
        return None


async def rules_between(coordinator: Coordinator, drain: Operation) -> Snapshot:
    """Returns a snapshot with no pods or nodes: just enough to tell whether two drains' pods interact."""
    ledger, others = coordinator.context.ledger, coordinator.active(but=drain)
    theirs = [pod for other in others for move in _under_way(other) for pod in _pods_of(ledger, other, move)]
    pods = [*_own_pods(ledger, drain), *theirs]
    # Every other drain waits for these reads, and they grow with the number of drains.
    needed = others and any(map(_refers_to_objects, pods))
    api, described = coordinator.context.api, coordinator.context.settings.gang_kinds
    return Snapshot(Ledger(), await gather(api, pods, gang_kinds=described) if needed else Objects())


def _is_capped(operation: Operation) -> bool:
    planned = operation.status.condition(PLANNED)
    waiting = operation.status.phase == Phase.WAITING and not operation.unreadable
    return waiting and planned is not None and planned.reason == _CAPPED


def _refers_to_objects(pod: PodInfo) -> bool:
    volumes, terms = pod.volumes, pod.affinity + pod.anti_affinity
    by_namespace = any(term.namespace_selector is not None for term in terms)
    return bool(by_namespace or volumes.claims or volumes.ephemeral or volumes.inline_disks)


def _under_way(operation: Operation) -> list[Move]:
    return [m for m in operation.status.moves if (m.pending or m.in_flight) and m.action != Action.WAIT]


def _pods_of(ledger: Ledger, operation: Operation, move: Move) -> list[PodInfo]:
    old = ledger.pods.get(move.uid) or operation.last_seen.get(move.uid)
    return [pod for pod in (old, ledger.pods.get(move.replacement_uid or "")) if pod]


def _own_pods(ledger: Ledger, drain: Operation) -> list[PodInfo]:
    pods = (pod for node in drain.status.nodes for pod in ledger.pods_on(node.name).values())
    return [pod for pod in pods if not belongs_to_node(pod)]
