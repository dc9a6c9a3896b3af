"""Follows a step that has started: hands its empty nodes on to their maintenance, and ends any pause."""

from contextlib import suppress

from reberth.actions.cordon import release_node
from reberth.api.gangs import GangState
from reberth.api.kinds import NODE_DRAIN
from reberth.api.moves import FINAL_PHASES, Phase
from reberth.api.node_rollout import IN_MAINTENANCE, NodeProgress, RolloutNode, RolloutStep
from reberth.api.nodedrain import NodeDrain
from reberth.kube.client.api import Json
from reberth.kube.client.errors import NotFound
from reberth.kube.client.parallel import each
from reberth_controller.controllers.node_rollout.drains import note_unsuccessful
from reberth_controller.controllers.node_rollout.maintenance import node_of
from reberth_controller.controllers.node_rollout.nodes import RolloutNodes
from reberth_controller.controllers.node_rollout.rollout import Rollout

_UNSETTLED = (NodeProgress.DRAINING, *IN_MAINTENANCE)


class RunningStep:
    """The step that has started and not finished, with its NodeDrain as it was just read."""

    def __init__(self, rollout: Rollout, step: RolloutStep, drain: NodeDrain | None) -> None:
        self._rollout, self._context, self.step, self.drain = rollout, rollout.context, step, drain
        self._nodes, self._entries = RolloutNodes(rollout), rollout.nodes_of(step)

    @classmethod
    async def read(cls, rollout: Rollout, step: RolloutStep) -> "RunningStep":
        body = await rollout.context.api.find(NODE_DRAIN, step.drain or "")
        if body is None or step.drain_uid not in (None, body["metadata"]["uid"]):
            return cls(rollout, step, None)
        drain = NodeDrain.model_validate(body)
        step.drain_uid = drain.metadata.uid
        if drain.status.restarts is not None:
            step.restarts = drain.status.restarts
        return cls(rollout, step, drain)

    @property
    def has_drain_ended(self) -> bool:
        return self.drain is None or self.drain.status.phase in FINAL_PHASES

    @property
    def is_waiting(self) -> bool:
        """True while its drain is queued, or waits for an autoscaler."""
        return self.drain is not None and self.drain.status.phase == Phase.WAITING

    @property
    def keeps_pods_stopped(self) -> bool:
        """True while it is emptying nodes, or a gang has not been started again."""
        gangs = self.drain.status.gangs if self.drain and not self.has_drain_ended else ()
        return bool(self._draining()) or any(gang.awaits_start for gang in gangs)

    @property
    def kept_for_gangs(self) -> dict[str, set[str]]:
        """By key, the gangs that the drain is to keep paused, each with the nodes that it returns to."""
        drain, nodes = self.drain, dict[str, set[str]]()
        if drain and drain.spec.rollout_step and not (self.has_drain_ended or drain.status.failure):
            for move in drain.status.moves:
                if move.paused and move.gang_key in (drain.spec.rollout_step.paused_gangs or ()):
                    nodes.setdefault(move.gang_key or "", set()).add(move.source_node)
        return nodes

    async def follow_drain(self) -> None:
        """Takes the nodes on to their maintenance once they are empty, or else back to Pending."""
        step, drain = self.step, self.drain
        if step.drain_phase:  # its end has been dealt with
            return
        succeeded = drain is not None and drain.status.phase == Phase.SUCCEEDED
        if succeeded or self._only_waits_for_maintenance():
            await each(self._draining(), self._nodes.hand_on)
        if not self.has_drain_ended:
            return
        if step.called_off or step.drain_uid is None:  # the rollout has deleted it, or it was never created
            step.restarts = step.restarts if drain else 0
        elif not succeeded:
            nodes = [entry.name for entry in self._draining()]
            note_unsuccessful(self._rollout, step, drain.status if drain else None, nodes)
        await each(self._draining(), self._nodes.take_back)
        step.drain_phase = drain.status.phase if drain else Phase.FAILED

    async def cancel(self) -> None:
        """Deletes the drain, unless it has ended. It then starts any gang that it has stopped."""
        if self.drain and not self.has_drain_ended:
            self.step.called_off = True
            await self._rollout.store()
            await self._context.api.delete(NODE_DRAIN, self.drain.metadata.name, uid=self.drain.metadata.uid)

    async def end_pauses(self) -> None:
        """Has the drain start each gang whose nodes are through, and tells it of those that were replaced.

        Gangs that share a node start together, since that node opens for both.
        """
        gangs = self.kept_for_gangs
        closed = {entry.selected_as for entry in self._entries if entry.state in _UNSETTLED}
        kept: set[str] = set()
        while more := {key for key, nodes in gangs.items() if key not in kept and nodes & closed}:
            kept |= more
            closed = closed.union(*(gangs[key] for key in more))
        if self.drain and kept != gangs.keys():
            renamed = {entry.replaces: entry.name for entry in self._entries if entry.replaces}
            paused = (move for move in self.drain.status.moves if move.paused and move.source_node in renamed)
            targets = {move.uid: renamed[move.source_node] for move in paused}
            await self._patch_drain({"rolloutStep": {"pausedGangs": sorted(kept), "targets": targets}})

    async def finish_if_over(self) -> bool:
        """Ends the step once its drain has ended and its nodes are through. Returns whether it has."""
        step, status = self.step, self._rollout.status
        if not step.drain_phase or any(entry.state in _UNSETTLED for entry in self._entries):
            return False
        await self.lift_drains_cordons()
        emptied = [entry.selected_as for entry in self._entries if entry.state != NodeProgress.PENDING]
        step.nodes, step.called_off, step.finished_at = (
            emptied or step.nodes,
            not emptied or None,
            self._rollout.now(),
        )
        if not (emptied or step.restarts or status.failure):
            status.steps.remove(step)  # and its drain is deleted as a stray
        elif (ttl := self._rollout.spec.drain.ttl_seconds_after_finished) is not None:
            await self._patch_drain({"ttlSecondsAfterFinished": ttl})
        return True

    async def lift_drains_cordons(self) -> None:
        """Lifts the drain's cordons. A node that is not to open has the rollout's too."""
        if uid := self.step.drain_uid:
            await each(self._entries, lambda e: release_node(self._context.api, e.name, uid, uncordon=True))
            await self._nodes.until_reopened(self._entries)

    def _draining(self) -> list[RolloutNode]:
        return [entry for entry in self._entries if entry.state == NodeProgress.DRAINING]

    def _only_waits_for_maintenance(self) -> bool:
        """True once the drain's gangs are paused, all other pods have moved, and no fence is left."""
        if self.drain is None or self.drain.status.failure or self.drain.metadata.deletion_timestamp:
            return False
        status, nodes = self.drain.status, (node_of(self._context.ledger, entry) for entry in self._entries)
        paused = {gang.key for gang in status.gangs if gang.state == GangState.PAUSED}
        others_move = any(m.gang_key not in paused for m in status.moves if m.pending or m.in_flight)
        return bool(paused) and not others_move and not any(node and node.fenced for node in nodes)

    async def _patch_drain(self, spec: Json) -> None:
        with suppress(NotFound):
            await self._context.api.patch(NODE_DRAIN, self.step.drain or "", {"spec": spec})
