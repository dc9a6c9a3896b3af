"""Finds the pods that may be moved to make room for others, and translates them for the solver."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace as with_fields
from functools import cache, cached_property, partial

from msgspec.structs import replace

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU, Resources
from reberth.planner.assignment.targets import Targets
from reberth.planner.assignment.what_if import make_way
from reberth.planner.eligibility.annotations import prohibition_for_others
from reberth.planner.eligibility.consent import consent_in
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.review import Review, review_moves
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.make_room.gangs import cost_of_restart, why_gang_stays
from reberth.planner.result import PlannedMove, blocker
from reberth.solver.min_moves.problem import Cost, Group, PodNeeds, RunningPod
from reberth.solver.min_moves.rows import minus
from reberth.solver.packing import Row
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.owners import belongs_to_node

MaySlow = frozenset[str] | None
"""The UIDs of the only pods that may go to a slower model of GPU. None lets all."""


class MovablePods:
    """The pods that consent to extra moves. One is checked in full only when the solver wants to move it.

    The other members of a gang that the plan restarts anyway are among them, with no consent and at no cost.
    """

    def __init__(
        self,
        targets: Targets,
        wanting: Sequence[PodInfo],
        moves: Sequence[PlannedMove],
        may_slow: MaySlow,
        leaving: Sequence[PlannedMove] = (),
    ) -> None:
        """Indexes the pods that may move to make room for `wanting`, beside the plan's own `moves`.

        `leaving` are those of the latter that start on a target, and so free room there.
        """
        snapshot = targets.snapshot
        self._may_slow = may_slow
        self._slower: dict[str, frozenset[str]] = {}
        self.snapshot, self.request, self.wanting = snapshot, targets.request, wanting
        self.targets = targets.avoiding(self._slower)
        self._given = [with_fields(move, target=None, sequence=None, wave=0) for move in moves]
        self.top_priority = min((pod.priority for pod in wanting), default=None)
        """The lowest priority among the pods that the room is for. Higher ones move only with `always`."""
        self.consent = consent_in(snapshot.objects, self.request)
        self._slots = [snapshot.ledger.slots[name] for name in self.targets.names]
        asked = {resource for pod in wanting for resource in pod.requests}
        known = asked.union(*{tuple(slot.node.allocatable) for slot in self._slots})
        gpu_kinds = filter(snapshot.ledger.is_gpu, known)
        self.gpu_kinds = sorted(gpu_kinds, key=lambda kind: (kind not in asked, kind != GPU, kind)) or [GPU]
        self.resources = [*self.gpu_kinds, *sorted(known.difference(self.gpu_kinds))]
        self._sizes: dict[int, tuple[Row, int]] = {}
        self._neighbours: dict[Hashable, list[RunningPod]] = {}
        self._reviews: dict[frozenset[str], Review] = {}
        self.moves: dict[str, PlannedMove] = {}
        """The move of each pod that `decide_move` has allowed, by its UID."""
        self.objections: list[Blocker] = []
        """Why pods that consent, and that the search wanted to move, have to stay."""
        self._own = {move.pod.uid: move for move in self._given}
        self._pinned = self.request.pinned.union(self._own).difference(move.pod.uid for move in leaving)
        drained = {move.gang.key: move.gang for move in moves if move.gang}
        self.restarting = {pod.uid for gang in drained.values() for pod in gang.running}
        """The UIDs of the members of the gangs among `moves`."""
        self._cost_of = cache(partial(cost_of_restart, snapshot.ledger))
        self._verdicts: dict[str, PlannedMove | None] = {m.pod.uid: self._own[m.pod.uid] for m in leaving}
        self.groups = {key: Group(self._movable_in(gang), (0, 0)) for key, gang in drained.items()}
        """By key, the gangs that have been found free to restart."""
        self.leaving = [pod for group in self.groups.values() for pod in group.pods if pod.key in self._own]

    def row(self, amounts: Resources) -> Row:
        return tuple([amounts.get(resource, 0) for resource in self.resources])

    def free(self) -> list[Row]:
        rooms = list(zip(*self.targets.rooms(self.resources), strict=True))
        usable, nothing = set(self.targets.usable), self.row({})
        for name, tainted in self.snapshot.demands.idle_and_barred().items():
            if (node := self._numbers.get(name)) is not None:
                rooms[node] = minus(rooms[node], self.row(tainted))
        return [room if node in usable else nothing for node, room in enumerate(rooms)]

    def pods_on(self, node: int) -> list[RunningPod]:
        slot, request = self._slots[node], self.request
        if slot.node.unschedulable or slot.node.name in request.avoid:
            return []
        found = []
        for uid, pod in slot.pods.items():
            if (
                (self.consent.given(pod, self.top_priority) or uid in self.restarting)
                and not (pod.terminating or uid in self._pinned)
                and not (pod.nominated and pod.phase == "Pending")
                and not (belongs_to_node(pod) or is_hold(pod, request.operator_namespace))
            ):
                # Requests are keyed by identity: decoding shares equal ones, and the slot keeps them alive.
                if (known := self._sizes.get(id(pod.requests))) is None:
                    size = self.row(pod.requests)
                    known = self._sizes[id(pod.requests)] = size, sum(size[: len(self.gpu_kinds)])
                found.append(RunningPod(known[0], uid, node, known[1]))
        return found

    @cached_property
    def _everyone(self) -> list[RunningPod]:
        return [pod for node in range(len(self._slots)) for pod in sorted(self.pods_on(node))]

    def needs_of(self, running: RunningPod) -> PodNeeds | None:
        """Returns what the pod's replacement needs, at least the pod's size, or None if the pod must stay."""
        if (move := self._move_of(running.key)) is None or move.replacement is None:
            return None
        self.moves[running.key] = move
        if self.review([running.key]).blockers:
            return None
        needs = self.replacement_needs(move.replacement, move)
        return needs._replace(size=tuple(map(max, needs.size, running.size)), group=self.group_for(move))

    def group_of(self, running: RunningPod) -> Group | None:
        move = self._move_of(running.key)
        return self.group_for(move) if move else None

    def group_for(self, move: PlannedMove) -> Group | None:
        return self.groups[move.gang.key] if move.gang else None

    def likely_cost(self, pods: Sequence[RunningPod]) -> Cost:
        index, known = gangs_in(self.snapshot), self.snapshot.ledger.pods
        units = {index.of(known[pod.key]) or pod for pod in pods}
        costs = [self._cost_of(unit) if isinstance(unit, Gang) else (1, unit.gpus) for unit in units]
        return sum([moves for moves, _ in costs]), sum([gpus for _, gpus in costs])

    def _move_of(self, uid: str) -> PlannedMove | None:
        if uid not in self._verdicts:
            if isinstance(verdict := self._judge(self.snapshot.ledger.pods[uid]), Blocker):
                self.objections.append(verdict)
            self._verdicts[uid] = verdict if isinstance(verdict, PlannedMove) else None
        return self._verdicts[uid]

    def _judge(self, pod: PodInfo) -> PlannedMove | Blocker:
        """Returns the pod's move, or why it may not make room. The first member judged speaks for a gang."""
        if why_not := prohibition_for_others(pod, self.request.now):  # whatever a pod rule says
            return blocker(pod, Reason.DO_NOT_DISRUPT, f"{why_not}. Remove that, if it may make room.")
        move = decide_move(pod, self.snapshot, self.request)
        if isinstance(move, Blocker):
            return move
        if move.action != Action.MOVE or move.replacement is None:
            message = f"would get the action {move.action}, and only Move makes room for others."
            return blocker(pod, Reason.NOT_MOVABLE, f"{message} Add a pod rule that says Move.")
        if why := self.snapshot.unmodelled(move.replacement):
            message = f"{why.message}. Move the pod by hand, if it is to make room."
            return blocker(pod, Reason.NOT_MODELLED, message)
        if (gang := move.gang) and gang.key not in self.groups:
            if found := why_gang_stays(pod, gang, self.consent, self.top_priority, self.request):
                return found
            self.groups[gang.key] = Group(self._movable_in(gang), self._cost_of(gang))
        return move

    def _movable_in(self, gang: Gang) -> tuple[RunningPod, ...]:
        uids, nodes = (
            {pod.uid for pod in gang.running},
            {self._numbers.get(p.node or "") for p in gang.running},
        )
        pods = (pod for node in nodes if node is not None for pod in self.pods_on(node))
        return tuple(sorted(pod for pod in pods if pod.key in uids))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.targets.names)}

    def replacement_needs(self, new: PodInfo, move: PlannedMove | None = None) -> PodNeeds:
        if move and self._may_slow is not None and move.pod.uid not in self._may_slow:
            self._slower[new.uid] = self.snapshot.models.slower(new, move.pod.node)
        need, allowed = self.row(new.requests), self.targets.allowed(new)
        if new.requests.keys() - self.resources:
            return PodNeeds(need, frozenset())
        if not self.snapshot.depends_on_neighbours(new):
            return PodNeeds(need, allowed)
        undo = make_way(self.snapshot, move) if move else None
        sizeless, names = replace(new, requests=dict.fromkeys(new.requests, 0)), self.targets.names
        accepting = frozenset(node for node in allowed if self.snapshot.misfit(sizeless, names[node]) is None)
        if undo:
            undo()
        if len(accepting) == len(allowed):
            return PodNeeds(need, allowed)
        own = move.pod.uid if move else None
        others = [pod for s in self._given if s.pod.uid != own for pod in (s.pod, s.replacement) if pod]
        may_change = any(self.snapshot.interacts(new, pod) for pod in others)
        may_change = may_change or any(pod.key != own for pod in self.neighbours(new))
        return PodNeeds(need, allowed, accepting) if may_change else PodNeeds(need, accepting)

    def neighbours(self, new: PodInfo) -> list[RunningPod]:
        """Returns the movable pods whose node affects where this pod fits, room aside."""
        likeness = frozenset(new.labels.items()), self.snapshot.traits(new)
        if likeness not in self._neighbours:
            pods, interacts = self.snapshot.ledger.pods, self.snapshot.interacts
            depends = self.snapshot.depends_on_neighbours(new)
            found = [pod for pod in self._everyone if interacts(new, pods[pod.key])] if depends else []
            self._neighbours[likeness] = found
        return self._neighbours[likeness]

    def review(self, uids: Iterable[str]) -> Review:
        """Returns the blockers, warnings and order of these pods' moves with the plan's others, cached."""
        key = frozenset(uid for uid in uids if uid not in self._own)
        if key not in self._reviews:
            moves = sorted((self.moves[uid] for uid in key), key=lambda move: move.pod.key)
            found = self._reviews[key] = review_moves([*moves, *self._given], self.snapshot, self.request)
            self.objections += found.blockers
        return self._reviews[key]
