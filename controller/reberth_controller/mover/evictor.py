"""Evicts, or for a surge detaches, the pods of a plan whose turn has come, after a fresh check of each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from reberth.actions.detach import detach
from reberth.actions.evict import budget_cause, evict, is_webhook_denial, why_postponed
from reberth.api import names
from reberth.api.gangs import GangRestart, GangState
from reberth.api.kinds import POD
from reberth.api.moves import Action, Move, MoveState
from reberth.api.reasons import Reason
from reberth.api.workload_ref import WorkloadRef
from reberth.kube.client.errors import ApiError, Conflict, NotFound, TooManyRequests
from reberth.kube.client.events import reference
from reberth.kube.client.parallel import each
from reberth.kube.retry import Backoff
from reberth.model.node_marks import why_going
from reberth.model.pod import PodInfo
from reberth.pipeline import gather_for_gangs
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.gangs.budgets import why_budgets_keep
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.recheck import recheck
from reberth.planner.result import PlannedMove
from reberth.workloads.deployment import detached_from
from reberth_controller.mover.bare_pods.store import stored_first
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.denials import way_out_of_eviction
from reberth_controller.mover.gangs.restarts import GangRestarts
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.holds.pods import webhook_knows
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.mover.progress import LATE_EVICTION, has_left
from reberth_controller.mover.replacement.one_first import one_pod_first, with_their_first
from reberth_controller.mover.replacement.suspension import Suspensions
from reberth_controller.mover.reporting import asked_by
from reberth_controller.mover.state import EVICTION_SENT, MoveEvent, state_of

_BATCH = 64


class Evictor:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._coordinator, self._context = coordinator, coordinator.context
        self._operation, self._goal = operation, goal
        self.suspensions = Suspensions(coordinator, operation)
        self.gangs = GangRestarts(coordinator, operation, goal)
        self._postponed: dict[WorkloadRef, tuple[Backoff, float]] = {}  # with the time of the next try
        self._refused_by_budget: set[str] = set()
        self._at_budget: set[WorkloadRef] = set()  # the workloads of those pods
        self._gangs_at_budget: set[str] = set()  # as of the latest check
        self._retried: set[str] = set()  # the pods whose rule says retryEviction
        self._behind_first: list[tuple[Move, Move]] = []  # kept, since a failed operation is forgotten
        now = self._context.clock.monotonic()
        self._unanswered = {m.uid: now for m in operation.status.moves if state_of(m) == EVICTION_SENT}

    def retry_now(self) -> None:
        """Ends every back-off, since a move has finished and a PodDisruptionBudget may allow the next."""
        self._postponed = {workload: (Backoff(longest=2.0), 0.0) for workload in self._postponed}

    def waits_for_others(self, move: Move) -> bool:
        """True if a pod with no target is kept by its budget, which may be until the other pods have left."""
        return move.action == Action.EVICT and move.uid in self._refused_by_budget

    async def evict_due(self) -> Setback | None:
        """Evicts the pods whose turn it is, unless a fresh check of their moves finds a setback."""
        context, operation = self._context, self._operation
        if self._stop_if_first_failed():
            return None
        if (setback := self._setback()) or not (batch := self._due()):
            return setback
        if not context.cache.fresh:
            self._postpone(batch, "waits until the operator's view of the cluster is current again")
            return None
        if not await self._webhook_works(batch):
            self._postpone(batch, "waits for Reberth's webhook, which does not answer")
            return None
        alone, keys = [move for move in batch if not move.gang], {move.gang_key for move in batch}
        gangs = [g for g in operation.status.gangs if g.key in keys and await self._may_be_stopped(g)]
        verdicts = await each(alone, self._seems_allowed)
        allowed = [move for move, go in zip(alone, verdicts, strict=True) if go]
        allowed = one_pod_first(allowed, self._coordinator.moves())  # another drain may have begun meanwhile
        # The intent is stored so that an eviction with a lost reply is counted. The write may be slow, so it
        # comes before the fresh check.
        for move in allowed if operation.may_evict else ():
            if not move.surge and state_of(move) != EVICTION_SENT:
                operation.advance(move, MoveEvent.SENDING_EVICTION, move.message)
        for gang in gangs if operation.may_evict else ():
            self.gangs.note_intent(gang)
        try:
            await operation.flush()
            if (setback := await self._recheck(batch)) is None:
                spared = [gang for gang in gangs if gang.key not in self._gangs_at_budget]
                await each(spared if operation.may_evict else (), self.gangs.stop)
                await self._evict(allowed)
            return setback
        finally:
            for gang in gangs:
                self.gangs.withdraw_intent(gang)
            for move in alone:
                if state_of(move) == EVICTION_SENT and move.uid not in self._unanswered:
                    operation.advance(move, MoveEvent.NOT_EVICTED, move.message)

    async def resolve_unanswered(self) -> None:
        """Once evictions have stopped, finds out by a live read whether those with no answer happened."""
        context = self._context
        for move in (move for move in self._operation.status.moves if state_of(move) == EVICTION_SENT):
            if not move.gang and context.clock.monotonic() > self._unanswered[move.uid] + LATE_EVICTION:
                await context.cache.confirm_pod(move.namespace, move.pod, move.uid)
                if not has_left(context.ledger, move):
                    self._operation.advance(move, MoveEvent.NOT_EVICTED)

    def _stop_if_first_failed(self) -> bool:
        """Stops the operation, and returns True, if a pod that another evicted first got no replacement."""
        for move, first in self._behind_first:
            if move.pending and first.state == MoveState.FAILED and not first.replacement_uid:
                message = f"was not evicted, since {first.pod}, which went first, {first.message}"
                self._operation.stop(Reason.NO_REPLACEMENT, message, move)
                return True
        return False

    def _setback(self) -> Setback | None:
        """Returns a setback if the cache shows a hold, target or fence lost, or the plan no longer enough."""
        ledger, holds, status = self._context.ledger, self._operation.holds(), self._operation.status
        planned = {gang.key for gang in status.gangs if gang.state == GangState.PLANNED}
        for move in status.moves:
            if move.gang_key in planned and move.in_flight:
                return Setback(f"{move.key} left before its gang was stopped")
            if move.state != MoveState.HELD or not move.target_node or move.paused:
                continue
            hold, slot = holds.of(move), ledger.slots.get(move.target_node)
            if slot is None or (hold is None and not move.in_place):
                return Setback(f"the hold for {move.key} on {move.target_node} is gone")
            if not slot.node.ready or slot.node.unschedulable:
                return Setback(f"{move.target_node} is {'cordoned' if slot.node.ready else 'not Ready'}")
            if why := why_going(slot.node):
                return Setback(f"{move.target_node} {why}")
            if lost := [
                resource for resource in (hold.requests if hold else ()) if slot.free.get(resource, 0) < 0
            ]:
                return Setback(f"{move.target_node} no longer has enough {lost[0]} for all of its pods")
        for node in status.fenced_nodes:
            slot = ledger.slots.get(node)
            if slot is None or not slot.node.fenced:
                return Setback(f"the fence on {node} is gone")
        return self._goal.setback()

    def _due(self) -> list[Move]:
        """Returns the moves whose eviction is due; at most one for each workload that is backing off."""
        now, due = self._context.clock.monotonic(), []
        first_in_sequence, tried = dict[int | None, str](), set()
        later = self._operation.status.later_moves
        for move in (move for move in self._operation.status.moves if move.uid not in later):
            unit = move.unit
            if move.sequence is not None and (move.pending or move.in_flight):
                first_in_sequence.setdefault(move.sequence, unit)
            behind_another = first_in_sequence.get(move.sequence, unit) != unit
            if behind_another or not move.pending or move.action == Action.WAIT:
                continue
            if postponed := self._postponed.get(workload := move.workload_ref):
                if now < postponed[1] or (workload in tried and not move.gang):
                    continue
                tried.add(workload)
            due.append(move)
        going = one_pod_first(due, self._coordinator.moves())
        self._behind_first = with_their_first(due, self._coordinator.moves())
        return self._in_whole_gangs(going)

    def _in_whole_gangs(self, due: list[Move]) -> list[Move]:
        """Returns a batch of the due moves, with all members of each gang that is yet to stop, or none."""
        status, uids = self._operation.status, {move.uid for move in due}
        batch = [move for move in due if not move.gang][:_BATCH]
        pausing = status.pausing_gangs  # they go last, so that they do not idle while other pods move
        others_move = any((m.pending or m.in_flight) and m.gang_key not in pausing for m in status.moves)
        for gang in (gang for gang in status.gangs if gang.state == GangState.PLANNED):
            members = status.members_of(gang)
            if all(move.uid in uids for move in members) and not (others_move and gang.key in pausing):
                batch += members
        return batch

    async def _may_be_stopped(self, gang: GangRestart) -> bool:
        """False, and postpones the gang, if a dry run shows that one of its evictions would be refused."""
        if (error := await self.gangs.refusal(gang)) is not None:
            self._postpone(self._operation.status.members_of(gang), why_postponed(error))
        return error is None

    async def _webhook_works(self, batch: Sequence[Move]) -> bool:
        never_gated = (*names.SYSTEM_NAMESPACES, self._context.settings.namespace)
        holds = self._operation.holds()
        gating = [hold for move in batch if move.namespace not in never_gated and (hold := holds.of(move))]
        # Watches deliver in order, so a replica that knows the latest hold knows them all.
        return not gating or await webhook_knows(self._context, max(gating, key=lambda hold: hold.version))

    async def _seems_allowed(self, move: Move) -> bool:
        """False if a dry run shows that a budget still refuses the eviction. A real try costs a status write.

        Other refusals are tried for real, since an operator's webhook may act only on a real eviction.
        """
        if move.workload_ref in self._at_budget and move.uid not in self._unanswered:
            try:
                await evict(self._context.api, move.namespace, move.pod, move.uid, dry_run=True)
            except ApiError as error:  # the real call deals with any other
                if budget_cause(error):
                    self._refused_by_budget.add(move.uid)
                    self._postpone([move], why_postponed(error))
                    return False
        return True

    async def _recheck(self, batch: list[Move]) -> Setback | None:
        context = self._context
        pods = [context.ledger.pods[move.uid] for move in batch if not has_left(context.ledger, move)]
        surge = any(move.surge for move in batch)
        objects = await gather_for_gangs(context.reader, context.ledger, pods, surge=surge)
        await context.cache.confirm(node for m in batch for node in (m.source_node, m.target_node) if node)

        if setback := self._setback():
            return setback
        snapshot, request = self._coordinator.snapshot(objects), self._goal.request()
        holds = self._operation.holds()
        status = self._operation.status
        members = {gang.key: status.members_of(gang) for gang in status.gangs}
        self._postpone_gangs_at_budget(pods, snapshot, members)
        for move in batch:
            if has_left(context.ledger, move) or move.gang_key in self._gangs_at_budget:
                continue
            if change := recheck(
                snapshot, request, move, holds.of(move), members.get(move.gang_key or "", ())
            ):
                return Setback(f"{move.key} {change}")
        verdicts = (decide_move(pod, snapshot, request) for pod in pods)
        self._retried = {
            one.pod.uid for one in verdicts if isinstance(one, PlannedMove) and one.retry_eviction
        }
        return None

    def _postpone_gangs_at_budget(
        self, pods: Sequence[PodInfo], snapshot: Snapshot, members: Mapping[str, Sequence[Move]]
    ) -> None:
        """Has each gang wait that a PodDisruptionBudget cannot spare now, as while another gang restarts."""
        self._gangs_at_budget = set()
        for gang in set(map(gangs_in(snapshot).of, pods)) if members else ():
            if gang and gang.key in members and (why := why_budgets_keep(gang, snapshot)):
                self._gangs_at_budget.add(gang.key)
                self._postpone(members[gang.key], why)

    async def _evict(self, moves: list[Move]) -> None:
        by_workload = defaultdict(list)
        for move in (move for move in moves if not has_left(self._context.ledger, move)):
            by_workload[move.workload_ref].append(move)
        await each(by_workload.values(), self._evict_in_turn)

    async def _evict_in_turn(self, moves: list[Move]) -> None:
        """Evicts or detaches one workload's pods in order, and postpones the rest once one is refused."""
        if job := await self.suspensions.job_to_suspend(moves):
            self._unanswered |= {move.uid: self._context.clock.monotonic() for move in moves}
            await self.suspensions.restart(job, moves)
            return
        for position, move in enumerate(moves):
            if not self._operation.may_evict:
                break
            try:
                await (self._detach(move) if move.surge else self._evict_one(move))
                self._postponed.pop(move.workload_ref, None)
                if move.workload_ref in self._at_budget:  # or all the rest store intents in vain
                    self._postponed[move.workload_ref] = Backoff(longest=2.0), 0.0
            except (NotFound, Conflict):  # gone or replaced already, if the reply is to be believed
                await self._context.cache.confirm_pod(move.namespace, move.pod, move.uid)
                self._postpone(moves[position:], None)
                break
            except ApiError as error:
                by_webhook = is_webhook_denial(error.message) and not move.surge
                if not (error.temporary or (by_webhook and move.uid in self._retried)):
                    cause = f"could not be {'detached' if move.surge else 'evicted'}: {error.message}"
                    way_out = way_out_of_eviction(self._operation, move.source_node, error.message)
                    self._operation.stop(Reason.DENIED, f"{cause.rstrip('.')}. {way_out}", move)
                    break
                self._postpone(moves[position:], why_postponed(error))
                if by_webhook or isinstance(error, TooManyRequests):
                    break
                raise

    async def _evict_one(self, move: Move) -> None:
        context, operation = self._context, self._operation
        async with stored_first(context, operation, move):
            answered = False
            try:
                await evict(context.api, move.namespace, move.pod, move.uid)
            except ApiError as error:
                answered = error.is_refusal or is_webhook_denial(error.message)
                if budget_cause(error):
                    self._refused_by_budget.add(move.uid)
                    self._at_budget.add(move.workload_ref)
                raise
            finally:
                if not answered:
                    self._unanswered[move.uid] = context.clock.monotonic()
        operation.advance(move, MoveEvent.POD_LEFT)
        room = f"; room is held for its replacement on {move.target_node}" if move.target_node else ""
        about = reference(POD, move.pod, move.uid, move.namespace)
        context.events.post(about, "Evicted", f"Evicted by {asked_by(operation)}{room}")

    async def _detach(self, move: Move) -> None:
        """Detaches the pod from its ReplicaSet. The next round updates the move from the pod's labels."""
        context = self._context
        await detach(context.api, move)
        if detached_from(await context.cache.confirm_pod(move.namespace, move.pod, move.uid)):
            message = f"Detached by {self._operation.title}; it serves until its replacement is Ready"
            context.events.post(reference(POD, move.pod, move.uid, move.namespace), "Detached", message)

    def _postpone(self, moves: Sequence[Move], message: str | None) -> None:
        for move in moves:
            move.message = message
        for workload in {move.workload_ref for move in moves}:
            backoff, _ = self._postponed.get(workload) or (Backoff(longest=2.0), 0.0)
            self._postponed[workload] = backoff, self._context.clock.monotonic() + backoff.next()
