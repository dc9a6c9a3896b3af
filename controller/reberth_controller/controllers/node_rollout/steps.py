"""Carries out one step of a rollout: creates its NodeDrain, hands the empty nodes on, and ends any pause."""

import secrets
from contextlib import suppress
from dataclasses import replace

from reberth.actions.cordon import release_node
from reberth.api.gangs import GangState
from reberth.api.kinds import NODE_DRAIN
from reberth.api.moves import FINAL_PHASES, PLANNED, Action, Blocker, Phase
from reberth.api.node_rollout import IN_MAINTENANCE, NodeProgress, RolloutNode, RolloutStep
from reberth.api.nodedrain import Capacity, NodeDrain, PlannedStep, WhenBlocked
from reberth.api.reasons import Reason
from reberth.kube.client.errors import NotFound
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.rollout.result import RolloutStepPlan
from reberth_controller.controllers.node_rollout.maintenance import GO_ON, node_of
from reberth_controller.controllers.node_rollout.nodes import RolloutNodes
from reberth_controller.controllers.node_rollout.planning import request_for
from reberth_controller.controllers.node_rollout.rollout import Rollout

_MOST_SETBACKS = 3
"""So many drains in a row may move pods and yet not empty a node, before the rollout fails."""
_UNSETTLED = (NodeProgress.DRAINING, *IN_MAINTENANCE)


async def start_step(rollout: Rollout, step: RolloutStep, planned: RolloutStepPlan) -> None:
    """Stores that the step has started, with the name of its NodeDrain, and then creates that."""
    step.drain = (
        f"{rollout.name[:40].rstrip('.-')}-{len(rollout.status.started_steps) + 1}-{secrets.token_hex(2)}"
    )
    step.started_at, step.blocked = rollout.now(), None
    for entry in rollout.nodes_of(step):
        entry.state, entry.cordoned, entry.message = NodeProgress.DRAINING, True, None
    await rollout.store()
    if rollout.cancelled:
        return
    options = rollout.spec.drain.model_copy(
        update={"allow_partial": False, "ttl_seconds_after_finished": None}
    )
    # The rollout does the waiting, since another order may need none.
    if options.when_blocked == WhenBlocked.WAIT or planned.targets is not None:
        options.when_blocked = WhenBlocked.REFUSE
    if not planned.blocked:
        options.capacity = Capacity.EXISTING
    asked = PlannedStep(
        targets=None if planned.targets is None else dict(planned.targets),
        paused_gangs=step.paused_gangs,
        wait_is_over=rollout.status.wait_is_over,
    )
    metadata = {"name": step.drain, "ownerReferences": [{**rollout.reference, "controller": True}]}
    spec = {**options.to_json(), "nodeNames": step.nodes, "rolloutStep": asked.to_json()}
    created = await rollout.context.api.create(NODE_DRAIN, {"metadata": metadata, "spec": spec})
    step.drain_uid = created["metadata"]["uid"]


async def delete_strays(rollout: Rollout) -> None:
    """Deletes the drains of no step: one that was refused, or whose creation was given up and came late."""
    api, known = rollout.context.api, {step.drain for step in rollout.status.steps}
    for name in rollout.memory.drains - known:
        if body := await api.find(NODE_DRAIN, name):
            uid, has_ended = body["metadata"]["uid"], dig(body, "status", "phase") in FINAL_PHASES
            for node in body["spec"]["nodeNames"] if has_ended else ():  # any other lifts its own cordons
                await release_node(api, node, uid, uncordon=True)
            await api.delete(NODE_DRAIN, name, uid=uid)


class RunningStep:
    """The step that has started and not finished, with its NodeDrain as it was just read."""

    def __init__(self, rollout: Rollout, step: RolloutStep, drain: NodeDrain | None) -> None:
        self._rollout, self._context, self.step, self.drain = rollout, rollout.context, step, drain
        self._nodes, self._entries = RolloutNodes(rollout), rollout.nodes_of(step)

    @classmethod
    async def read(cls, rollout: Rollout, step: RolloutStep) -> "RunningStep":
        body = await rollout.context.api.find(NODE_DRAIN, step.drain or "")
        drain = (
            NodeDrain.model_validate(body)
            if body and step.drain_uid in (None, body["metadata"]["uid"])
            else None
        )
        step.drain_uid = drain.metadata.uid if drain else step.drain_uid
        if drain and (drain.status.phase in FINAL_PHASES or drain.status.restarts is not None):
            step.restarts = drain.status.restarts or 0
        elif drain is None and (step.called_off or step.drain_uid is None):
            step.restarts = 0
        return cls(rollout, step, drain)

    @property
    def has_drain_ended(self) -> bool:
        return self.drain is None or self.drain.status.phase in FINAL_PHASES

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

    async def follow_drain(self, *, may_start: bool) -> None:
        """Takes the nodes on to their maintenance once they are empty, or else back to Pending."""
        if (drain := self.drain) and drain.status.phase == Phase.WAITING and not may_start:
            await self.cancel()
        elif self._draining() and self._has_emptied():
            await self._hand_on()
        elif self.has_drain_ended and not (drain and drain.status.phase == Phase.SUCCEEDED):
            self._note_failure()
            for entry in self._draining():
                await self._take_back(entry)
                self.step.called_off = True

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
        closed = {entry.replaces or entry.name for entry in self._entries if entry.state in _UNSETTLED}
        kept: set[str] = set()
        while more := {key for key, nodes in gangs.items() if key not in kept and nodes & closed}:
            kept |= more
            closed = closed.union(*(gangs[key] for key in more))
        if self.drain and kept != gangs.keys():
            renamed = {entry.replaces: entry.name for entry in self._entries if entry.replaces}
            paused = (move for move in self.drain.status.moves if move.paused and move.source_node in renamed)
            asked = {"pausedGangs": sorted(kept), "targets": {m.uid: renamed[m.source_node] for m in paused}}
            with suppress(NotFound):
                await self._context.api.patch(
                    NODE_DRAIN, self.drain.metadata.name, {"spec": {"rolloutStep": asked}}
                )

    async def finish_if_over(self) -> bool:
        """Ends the step once its drain has ended and its nodes are through. Returns whether it has."""
        if not self.has_drain_ended or any(entry.state in _UNSETTLED for entry in self._entries):
            return False
        await self.lift_drains_cordons()
        api, step, ttl = self._context.api, self.step, self._rollout.spec.drain.ttl_seconds_after_finished
        step.finished_at = self._rollout.now()
        if step.called_off and not (step.restarts or self._rollout.status.failure):
            self._rollout.status.steps.remove(step)  # and its drain is deleted as a stray
        elif self.drain and ttl is not None:
            with suppress(NotFound):
                await api.patch(
                    NODE_DRAIN, self.drain.metadata.name, {"spec": {"ttlSecondsAfterFinished": ttl}}
                )
        return True

    async def lift_drains_cordons(self) -> None:
        """Lifts the drain's cordons. A node that is not to open has the rollout's too."""
        if uid := self.step.drain_uid:
            await each(self._entries, lambda e: release_node(self._context.api, e.name, uid, uncordon=True))
            await self._nodes.until_reopened(self._entries)

    def _draining(self) -> list[RolloutNode]:
        return [entry for entry in self._entries if entry.state == NodeProgress.DRAINING]

    def _has_emptied(self) -> bool:
        """True once the drain has succeeded, or only waits for the rollout to end its gangs' pause."""
        if self.drain is None:
            return False
        status, ledger = self.drain.status, self._context.ledger
        paused = {gang.key for gang in status.gangs if gang.state == GangState.PAUSED}
        if (
            status.phase == Phase.SUCCEEDED
            or not paused
            or status.failure
            or self.drain.metadata.deletion_timestamp
        ):
            return status.phase == Phase.SUCCEEDED
        fenced = any(node.fenced for entry in self._entries if (node := node_of(ledger, entry)))
        return not fenced and all(m.gang_key in paused for m in status.moves if m.pending or m.in_flight)

    async def _hand_on(self) -> None:
        entries, ledger = self._draining(), self._context.ledger
        await each(entries, self._nodes.close)
        await self._context.cache.confirm(entry.name for entry in entries)
        skipped = frozenset(
            m.uid for m in (self.drain.status.moves if self.drain else ()) if m.action == Action.SKIP
        )
        request = replace(request_for(self._rollout, [entry.name for entry in entries]), handled=skipped)
        occupied = {pod.node for pod in pods_to_clear(ledger, request)}
        for entry in entries:
            if entry.name in occupied:
                message = (
                    f"A pod came to {entry.name} although it was cordoned. Stop whatever puts pods there."
                )
                self._note_refusal(entry, [Blocker(reason=Reason.TOO_MANY_PLANS, message=message)])
                await self._take_back(entry)
                self.step.nodes.remove(entry.name)
            else:
                entry.state, entry.ready_at = NodeProgress.MAINTENANCE, self._rollout.now()
                self._rollout.status.blocked_since = None
        self.step.called_off = not self.step.nodes or None

    async def _take_back(self, entry: RolloutNode) -> None:
        await self._nodes.let_go(entry)
        entry.state = NodeProgress.PENDING

    def _note_failure(self) -> None:
        """Notes why the drain has not succeeded: as a refusal if a new plan may help, else as a failure."""
        status, step, memory = self._rollout.status, self.step, self._rollout.memory
        if step.called_off or (self.drain is None and step.drain_uid is None):
            return
        ended = self.drain.status if self.drain else None
        failure = (ended.failure if ended else None) or Blocker(
            reason=Reason.CANCELLED, message="It was deleted."
        )
        planned = ended.condition(PLANNED) if ended else None
        had_no_plan = failure.reason == Reason.TOO_MANY_PLANS or bool(planned and planned.status == "False")
        if ended and (not ended.failure or (had_no_plan and failure.reason != Reason.CANCELLED)):
            entries = self._draining()
            if not ended.disturbed or all(
                memory.setbacks[entry.name] < _MOST_SETBACKS - 1 for entry in entries
            ):
                self._blame(entries, ended.blockers)
                return
            failure = ended.blockers[0]
        message = f"NodeDrain {step.drain} has failed: {str(failure).rstrip('.')}. Then {GO_ON}."
        status.failure = status.failure or Blocker(reason=failure.reason, message=message)

    def _blame(self, entries: list[RolloutNode], blockers: list[Blocker]) -> None:
        """Notes a refusal for the nodes of the pods that it names; if it names none, for all."""
        named, ledger = {(found.namespace, found.pod): found for found in blockers}, self._context.ledger
        by_node = [
            (
                entry,
                [
                    named[key]
                    for pod in ledger.pods_on(entry.name).values()
                    if (key := (pod.namespace, pod.name)) in named
                ],
            )
            for entry in entries
        ]
        for entry, own in by_node:
            if own or not any(some for _, some in by_node):
                self._note_refusal(entry, own or blockers[:1])

    def _note_refusal(self, entry: RolloutNode, blockers: list[Blocker]) -> None:
        self._rollout.memory.note_refusal(entry.name, blockers, self._context.clock.now())
