"""Tells nodes and workloads, by Events, who restarts their pods, why, and at what cost."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial

from reberth.api.kinds import DEFRAG, NODE
from reberth.api.moves import ACTIVE_PHASES, FINAL_PHASES, Move, Phase
from reberth.api.nodedrain import Cordon, NodeDrainSpec
from reberth.kube.client.events import reference
from reberth.model.wording import counted
from reberth.pipeline import describe_cost, gang_titles, name_gangs
from reberth.workloads.adapters import adapter_for
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.reporting import asked_by
from reberth_controller.runtime.context import Context


class EventReason(StrEnum):
    DRAIN_WAITING = "DrainWaiting"
    DRAIN_STARTED = "DrainStarted"
    DRAIN_ENDED = "DrainEnded"
    DEFRAG_STARTED = "DefragStarted"
    DEFRAG_ENDED = "DefragEnded"
    RESTARTING_PODS = "RestartingPods"


class NodeAndWorkloadEvents:
    """Posts each Event once for an operation. What the stored status already calls for counts as posted.

    A gang's owner gets its Events from the code that stops it.
    """

    def __init__(self, context: Context, operation: Operation) -> None:
        self._context, self._operation, self._status = context, operation, operation.status
        self._posted = {key for key, _ in self._due()}

    def post_new(self) -> None:
        for key, post in self._due():
            if key not in self._posted:
                self._posted.add(key)
                post()

    def _due(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Yields a key for each Event that the status calls for, and the function that posts it."""
        status, spec, is_defrag = self._status, self._operation.spec, self._operation.kind == DEFRAG
        cordons_at_once = isinstance(spec, NodeDrainSpec) and spec.cordon == Cordon.IMMEDIATELY
        if status.phase in ACTIVE_PHASES and status.nodes:
            reason = EventReason.DEFRAG_STARTED if is_defrag else EventReason.DRAIN_STARTED
            yield reason, partial(self._post_start, reason)
        elif status.phase == Phase.WAITING and cordons_at_once and not self._operation.was_in_line:
            yield EventReason.DRAIN_WAITING, partial(self._post_phase, EventReason.DRAIN_WAITING)
        elif status.phase in FINAL_PHASES and (status.started_at or cordons_at_once):
            reason = EventReason.DEFRAG_ENDED if is_defrag else EventReason.DRAIN_ENDED
            yield reason, partial(self._post_phase, reason)

        own = {node.name for node in status.nodes}
        by_node: dict[str, list[Move]] = {}
        by_workload: dict[str, list[Move]] = {}
        for move in status.restarting_moves:
            if move.source_node not in own:
                by_node.setdefault(move.source_node, []).append(move)
            if move.workload and not move.gang:
                by_workload.setdefault(move.workload_ref.key, []).append(move)
        for groups, post in ((by_node, self._post_other_node), (by_workload, self._post_workload)):
            for key, moves in groups.items():
                if any(move.started_at for move in moves):
                    yield key, partial(post, moves)

    def _post_start(self, reason: EventReason) -> None:
        moves = self._status.restarting_moves
        cost = f"It restarts {describe_cost(moves)}{_with_gangs(moves)}" if moves else "It restarts no pod"
        verb = "makes room on" if reason == EventReason.DEFRAG_STARTED else "drains"
        others = len(self._status.nodes) - 1
        nodes = f"this node and {counted(others, 'other')}" if others else "this node"
        self._post_on_nodes(reason, f"{asked_by(self._operation)} {verb} {nodes}. {cost}")

    def _post_phase(self, reason: EventReason) -> None:
        phase, message = self._status.phase, (self._status.message or "").removeprefix("Waiting: ")
        warning = phase not in (Phase.WAITING, Phase.SUCCEEDED)
        state = "waits" if phase == Phase.WAITING else f"ended as {phase}"
        self._post_on_nodes(reason, f"{asked_by(self._operation)} {state}: {message}", warning)

    def _post_on_nodes(self, reason: EventReason, message: str, warning: bool = False) -> None:
        for node in self._status.nodes:
            self._context.events.post(reference(NODE, node.name, node.uid), reason, message, warning=warning)

    def _post_other_node(self, moves: list[Move]) -> None:
        """Tells a node that is not drained of its pods that restart: gangs' members, and extra moves."""
        if slot := self._context.ledger.slots.get(moves[0].source_node):
            message = f"{asked_by(self._operation)} restarts pods on this node: {describe_cost(moves)}"
            about = reference(NODE, slot.node.name, slot.node.uid)
            self._context.events.post(about, EventReason.RESTARTING_PODS, message + _with_gangs(moves))

    def _post_workload(self, moves: list[Move]) -> None:
        events, reason, workload = self._context.events, EventReason.RESTARTING_PODS, moves[0].workload_ref
        sources = sorted({move.source_node for move in moves})
        where = counted(len(sources), "node") if sources[1:] else sources[0]
        message = f"{asked_by(self._operation)} restarts pods on {where}: {describe_cost(moves)}"
        seen = (self._operation.last_seen.get(move.uid) for move in moves if move.owner == move.workload)
        if owner := next((pod.owner for pod in seen if pod), None):
            about = {
                "apiVersion": owner.api_version,
                "kind": owner.kind,
                "name": owner.name,
                "uid": owner.uid,
            }
            events.post({**about, "namespace": workload.namespace}, reason, message)
        elif adapter := adapter_for(workload.group, workload.kind):
            events.post_by_name(adapter.kind, workload.namespace, workload.name, reason, message)


def _with_gangs(moves: list[Move]) -> str:
    titles = gang_titles(moves)
    return f". All pods of {name_gangs(titles)} restart together" if titles else ""
