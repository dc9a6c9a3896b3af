"""Finds the Defrag that frees the most whole nodes, by planning it for several numbers of nodes."""

import time
from dataclasses import replace

from reberth.api.defrag import MOST_MOVES, DefragSpec
from reberth.api.gangs import Gangs
from reberth.model.selectors import Requirement, Selector
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.consent import consent_in
from reberth.planner.request import MovePolicy, PlanRequest
from reberth.planner.result import Infeasible, Plan
from reberth.views.report.result import DefragGain
from reberth.views.report.trials import Progress, Trial
from reberth.workloads.owners import belongs_to_node

_MOST_NODES = 1000
"""The highest `freeNodes`."""
_USUAL_MOVES: int = DefragSpec.model_fields["max_moves"].default
_LEAST_SECONDS = 0.25


def as_defrag(drain: PlanRequest, among: Selector) -> PlanRequest:
    """Returns a request with those of a drain's options that a Defrag has, and as yet no goal."""
    gangs = Gangs.REFUSE if drain.policy.gangs == Gangs.WAIT else drain.policy.gangs
    policy = MovePolicy(delete_empty_dir_data=drain.policy.delete_empty_dir_data, gangs=gangs)
    return replace(drain, nodes=(), pod_selector=Selector(), pod_uids=None, free_among=among, policy=policy)


class MostNodesFreed:
    """The search for that Defrag. It doubles the number of nodes until that fails, and then bisects."""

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
        smallest = min((ledger.gpus(slot.node.allocatable) for slot in among), default=1)
        idle = sum(max(ledger.gpus(slot.free), 0) for slot in slots)
        self._at_most = min(idle // smallest, len(among), _MOST_NODES) if self.consenting else self._free

    def run(self, deadline: float) -> tuple[DefragGain, Plan | None]:
        """Returns the gain, still without what would start, and the plan if it frees any node."""
        best, reached, failed, ruled_out = None, self._free, None, self._at_most + 1
        seconds = _LEAST_SECONDS  # what the best plan has taken
        while reached + 1 < (failed or ruled_out):
            left = deadline - (started := time.monotonic())
            if left < seconds and (best or failed):
                break
            self._progress("Planning a Defrag", reached - self._free, self._at_most - self._free)
            doubled = min(reached + max(reached - self._free, 1), self._at_most)
            nodes = (reached + failed) // 2 if failed else doubled
            answer = self._asking(nodes, MOST_MOVES).plan(max(left / 2, _LEAST_SECONDS)).answer
            if isinstance(answer, Plan):
                best, reached, seconds = answer, nodes, time.monotonic() - started
            else:
                failed, ruled_out = nodes, nodes if isinstance(answer, Infeasible) else ruled_out
        request = self._trial.request
        gain = DefragGain(
            request.assume_consent, self.consenting, self._free, {}, 0, reached + 1 >= ruled_out
        )
        if not (best and best.cleared):
            return gain, None
        best, most_moves = self._with_lowest_limit(best, reached, 2 * seconds + _LEAST_SECONDS)
        ledger = self._trial.ledger
        freed = {name: ledger.model_of(ledger.slots[name].node) for name in best.cleared}
        arguments = _arguments(self._asking(reached, most_moves).request)
        return replace(gain, freed=freed, moves=len(best.moves), arguments=arguments), best

    def _with_lowest_limit(self, best: Plan, nodes: int, seconds: float) -> tuple[Plan, int]:
        """Returns the plan and `maxMoves` for the command. A lower limit can change what the search finds."""
        enough = max(len(best.moves), _USUAL_MOVES)
        answer, final = self._asking(nodes, enough).plan(seconds)
        return (answer, enough) if final and isinstance(answer, Plan) else (best, MOST_MOVES)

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
