"""Checks a gang's planned restart against the cluster again, just before the gang is stopped."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api import names
from reberth.api.moves import Blocker, Move
from reberth.model.pod import PodInfo
from reberth.placement.rules.node_unschedulable import past_cordon
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.targets import objection
from reberth.planner.assignment.what_if import what_if
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.gangs.budgets import why_budgets_keep
from reberth.planner.eligibility.gangs.cache import PerGang
from reberth.planner.eligibility.gangs.restart import Restart, is_drained, restart_of, through_member
from reberth.planner.eligibility.review import review_moves
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker


class GangCheck:
    """What a fresh look at a whole gang has found. One serves for all of its members."""

    def __init__(self, snapshot: Snapshot, request: PlanRequest, members: Sequence[Move]) -> None:
        self.request = request
        self.targets = {move.uid: move.target_node or "" for move in members}
        self.replacements: dict[str, PodInfo] = {}
        """By the member's UID, confined to the domains of its target."""
        self.is_drained = False
        self._paused = {move.uid for move in members if move.paused}
        self._gang = gangs_in(snapshot).of(snapshot.ledger.pods[members[0].uid])
        # The intent to stop the gang is stored before this check.
        fresh = with_fields(request, restarted_gangs=frozenset())
        self._change = next(self._changes(snapshot, fresh, members), None)

    def change_for(self, pod: PodInfo) -> str | None:
        """Returns why the restart is now ruled out, as words to follow this member's name, or None."""
        if isinstance(self._change, Blocker):
            return (through_member(pod, self._gang, self._change) if self._gang else self._change).message
        return self._change

    def _changes(
        self, snapshot: Snapshot, request: PlanRequest, members: Sequence[Move]
    ) -> Iterator[str | Blocker]:
        """Yields the first change. It must not be resumed after that."""
        if (gang := self._gang) is None or gang.name != members[0].gang:
            yield f"is no longer in {members[0].gang}"
            return
        running = {pod.uid: pod for pod in gang.running}
        for name in (move.pod for move in members if move.uid not in running):
            yield f"restarts with {gang.title}, which has lost its pod {name}"
        for pod in (pod for uid, pod in running.items() if uid not in self.targets):
            yield f"restarts with {gang.title}, which has a new pod, {pod.name} on {pod.node}"
        self.is_drained = is_drained(gang, request)
        for move in members:
            pod = running[move.uid]
            if gang.stops[move.uid] != move.stop:
                yield blocker(pod, "", f"would now be stopped by {gang.stops[move.uid]}, not {move.stop}")
        yield from _verdict_changes(snapshot, request, members)
        restart = restart_of(gang, snapshot, request)
        if not isinstance(restart, Restart):
            yield restart[0]
            return
        moving = [restart.moves[move.uid] for move in members if not move.in_place]
        yield from review_moves(moving, snapshot, request).blockers
        if kept := why_budgets_keep(gang, snapshot):
            yield kept
        yield from self._misplaced(restart, snapshot, request)

    def _misplaced(self, restart: Restart, snapshot: Snapshot, request: PlanRequest) -> Iterator[Blocker]:
        slots, pods = snapshot.ledger.slots, {uid: move.pod for uid, move in restart.moves.items()}
        for uid, node in self.targets.items():
            if node == pods[uid].node and (why := restart.displaced.get(uid)):
                yield blocker(pods[uid], "", f"could no longer come back to its node: {why}")
            if node not in slots:
                yield blocker(pods[uid], "", f"has lost its hold on {node}")
            self.replacements[uid] = new = restart.topology.replacement_beside(uid, slots[node].node.labels)
            if node != pods[uid].node and (verdict := objection(snapshot, request, new, node)):
                yield blocker(pods[uid], "", f"can no longer go to {node}: it {verdict.message}")
        for group in restart.topology.groups:
            if len({slots[self.targets[uid]].node.labels.get(group.key) for uid in group.uids}) > 1:
                yield blocker(pods[min(group.uids)], "", f"would no longer share its gang's {group.key}")
        with what_if(snapshot, gone=[*pods.values(), *self._holds(snapshot)]) as stack:
            unbound = self._bind_all(snapshot, stack)
        for uid, why in unbound.items():
            yield blocker(pods[uid], "", f"can no longer go to {self.targets[uid]}: it {why}")

    def _holds(self, snapshot: Snapshot) -> list[PodInfo]:
        """Returns the operation's holds on the members' targets."""
        pods = (pod for node in set(self.targets.values()) for pod in snapshot.ledger.pods_on(node).values())
        namespace = self.request.operator_namespace
        return [
            pod
            for pod in pods
            if pod.uid in self.request.holds
            or (is_hold(pod, namespace) and pod.annotations.get(names.HOLD_POD_ANNOTATION) in self.targets)
        ]

    def _bind_all(self, snapshot: Snapshot, stack: ExitStack) -> dict[str, str]:
        """Binds the replacements in any order that works. Returns why each of the rest does not fit."""
        left = dict.fromkeys(self.targets, "")
        while True:
            tried, left = left, {}
            for uid in tried:
                new, node = self.replacements[uid], self.targets[uid]
                if verdict := snapshot.misfit(past_cordon(new) if uid in self._paused else new, node):
                    left[uid] = verdict.message
                else:
                    stack.callback(snapshot.put(replace(new, node=node)))
            if len(left) in (0, len(tried)):
                return left


_CHECKS = PerGang[GangCheck]()


def check_gang(snapshot: Snapshot, request: PlanRequest, move: Move, members: Sequence[Move]) -> GangCheck:
    """Returns the check of the move's gang, made once for a snapshot and a request."""

    def check() -> GangCheck:
        others = (other for other in members if other.gang_key == move.gang_key and other.uid != move.uid)
        return GangCheck(snapshot, request, [move, *others])

    return _CHECKS.get(snapshot, request, move.gang_key or "", check)


def _verdict_changes(snapshot: Snapshot, request: PlanRequest, members: Sequence[Move]) -> Iterator[Blocker]:
    for move in members:
        pod = snapshot.ledger.pods[move.uid]
        verdict = decide_move(pod, snapshot, request)
        if not isinstance(verdict, PlannedMove):
            yield verdict
        elif verdict.action != move.action and (verdict.gang or not verdict.evicts):
            yield blocker(pod, "", f"now falls under a rule that says {verdict.action}")
