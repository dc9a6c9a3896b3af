"""Finds the Defrag that frees the most whole nodes, by planning it for several numbers of nodes."""

import time
from dataclasses import replace
from itertools import accumulate

from reberth.api.defrag import MOST_MOVES, DefragSpec
from reberth.api.gangs import Gangs
from reberth.model.selectors import Requirement, Selector
from reberth.planner.assignment.targets import Targets
from reberth.planner.defrag import most_nodes_freed
from reberth.planner.eligibility.consent import consent_in
from reberth.planner.make_room.in_batches import BATCH
from reberth.planner.request import MovePolicy, PlanRequest
from reberth.planner.result import Answer, Infeasible, Plan
from reberth.views.report.result import DefragGain
from reberth.views.report.trials import Progress, Trial
from reberth.workloads.owners import belongs_to_node

_MOST_NODES = 1000
"""The highest `freeNodes`."""
_USUAL_MOVES: int = DefragSpec.model_fields["max_moves"].default
_LEAST_SECONDS, _MOST_SECONDS = 0.5, 1.5
"""Bound one exact search."""


def as_defrag(drain: PlanRequest, among: Selector) -> PlanRequest:
    """Returns a request with those of a drain's options that a Defrag has, and as yet no goal."""
    gangs = Gangs.REFUSE if drain.policy.gangs == Gangs.WAIT else drain.policy.gangs
    policy = MovePolicy(delete_empty_dir_data=drain.policy.delete_empty_dir_data, gangs=gangs)
    return replace(drain, nodes=(), pod_selector=Selector(), pod_uids=None, free_among=among, policy=policy)


class MostNodesFreed:
    """The search for that Defrag. Whatever it reports, the command that it gives has been planned."""

    def __init__(self, trial: Trial, progress: Progress) -> None:
        self._trial, self._progress = trial, progress
        ledger, request = trial.ledger, trial.request
        pods = consent_in(trial.objects, request).pods(ledger)
        self.consenting = sum(bool(ledger.gpus(p.requests)) and not belongs_to_node(p) for p in pods)
        (snapshot := trial.snapshot()).honour_nominations()
        targets = Targets(snapshot, request)
        slots = [slot for slot in map(targets.slot, targets.usable) if ledger.gpus(slot.node.allocatable)]
        among = [slot for slot in slots if request.free_among.matches(slot.node.labels)]
        self._free = sum(ledger.gpus(slot.free) == ledger.gpus(slot.node.allocatable) for slot in among)
        idle = sum(max(ledger.gpus(slot.free), 0) for slot in slots)
        needed = accumulate(sorted(ledger.gpus(slot.node.allocatable) for slot in among))
        self._at_most = (
            min(sum(gpus <= idle for gpus in needed), _MOST_NODES) if self.consenting else self._free
        )
        """No Defrag leaves more nodes free. It falls as numbers are ruled out."""
        self._best: tuple[Plan, PlanRequest] | None = None

    def run(self, deadline: float) -> tuple[DefragGain, Plan | None]:
        """Returns the gain, still without what would start, and the plan if it frees any node."""
        self._bisect(deadline)
        if self._reached == self._free + BATCH < self._at_most:
            self._in_batches(deadline)
        if self._best and self._best[1].policy.max_extra_moves == MOST_MOVES:
            self._try(self._reached, len(self._best[0].moves), 2 * _MOST_SECONDS)
        ledger, is_assumed = self._trial.ledger, self._trial.request.assume_consent
        gain = DefragGain(is_assumed, self.consenting, self._free, {}, 0, self._reached >= self._at_most)
        if not (self._best and self._best[0].cleared):
            return gain, None
        plan, request = self._best
        freed = {name: ledger.model_of(ledger.slots[name].node) for name in plan.cleared}
        return replace(gain, freed=freed, moves=len(plan.moves), arguments=_arguments(request)), plan

    @property
    def _reached(self) -> int:
        return self._best[1].free_nodes if self._best else self._free

    def _bisect(self, deadline: float) -> None:
        """Finds the most nodes, up to one batch, that the exact search frees. A failure takes longest."""
        highest = min(self._at_most, self._free + BATCH)
        nodes = highest if self._at_most > self._free + 2 * BATCH else self._free + 1
        while self._reached < highest:
            seconds = min(max((deadline - time.monotonic()) / 2, _LEAST_SECONDS), _MOST_SECONDS)
            if isinstance(answer := self._try(nodes, MOST_MOVES, seconds), Infeasible):
                self._at_most = nodes - 1
            highest = highest if isinstance(answer, Plan) else nodes - 1
            nodes = (self._reached + highest + 1) // 2

    def _in_batches(self, deadline: float) -> None:
        """Goes on from there in batches. It leaves half of the time for planning the command itself."""
        trial, started = self._asking(self._at_most, MOST_MOVES), time.monotonic()
        end = (started + deadline) / 2
        nodes, moves = most_nodes_freed(trial.snapshot(), trial.request, lambda: time.monotonic() > end)
        if nodes > self._reached:
            self._try(nodes, moves, 2 * (time.monotonic() - started + _MOST_SECONDS))

    def _try(self, nodes: int, moves: int, seconds: float) -> Answer:
        """Plans the Defrag with this goal and `maxMoves`, and keeps the plan if there is one."""
        self._progress("Planning a Defrag", self._reached - self._free, self._at_most - self._free)
        trial = self._asking(nodes, max(moves, _USUAL_MOVES))
        if isinstance(answer := trial.plan(seconds).answer, Plan):
            self._best = answer, trial.request
        return answer

    def _asking(self, nodes: int, most_moves: int) -> Trial:
        request = self._trial.request
        policy = replace(request.policy, max_extra_moves=most_moves)
        return self._trial.asking(replace(request, free_nodes=nodes, policy=policy))


def _arguments(request: PlanRequest) -> tuple[str, ...]:
    policy, arguments = request.policy, ["--free-nodes", str(request.free_nodes)]
    if policy.max_extra_moves != _USUAL_MOVES:
        arguments += ["--max-moves", str(policy.max_extra_moves)]
    if request.free_among.requirements:
        arguments += ["-l", ",".join(map(_written, request.free_among.requirements))]
    if policy.gangs:
        arguments += ["--gangs", policy.gangs]
    if policy.delete_empty_dir_data:
        arguments.append("--delete-emptydir-data")
    return (*arguments, "--assume-consent", "--dry-run") if request.assume_consent else tuple(arguments)


def _written(wanted: Requirement) -> str:
    """Returns the requirement as `-l` takes it."""
    if not wanted.values:
        return wanted.key if wanted.operator == "Exists" else f"!{wanted.key}"
    if len(wanted.values) == 1:
        return f"{wanted.key}{'=' if wanted.operator == 'In' else '!='}{wanted.values[0]}"
    return f"{wanted.key} {wanted.operator.lower()} ({','.join(wanted.values)})"
