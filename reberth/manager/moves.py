"""Runs the solver for the Python API, translating between names and positions."""

from collections.abc import Iterable, Sequence
from time import monotonic

from reberth.manager.errors import SearchTimeout
from reberth.manager.sizes import largest_first, row
from reberth.model.ledger import NodeState
from reberth.model.resources import GPU
from reberth.solver.min_moves.problem import Found, Goal, MoveRules, PodNeeds, RunningPod, Solution
from reberth.solver.min_moves.search import fewest_moves
from reberth.solver.packing import Packed, Problem, pack
from reberth.solver.result import Unsolved


def search_moves(
    source: NodeState, others: Iterable[NodeState], seconds: float, max_extra_moves: int = 0
) -> dict[str, str] | None:
    """Returns each pod's new node, in move order, or None if it is proven that they do not all fit."""
    deadline = monotonic() + seconds

    def expired() -> bool:
        return monotonic() >= deadline

    pods = sorted(source.pods.values(), key=largest_first)
    targets = sorted(others, key=lambda slot: slot.node.name)
    names = [slot.node.name for slot in targets]
    free, needs = [row(slot.free) for slot in targets], [row(pod.requests) for pod in pods]
    outcome = pack(Problem(free, needs), expired)
    if isinstance(outcome, Packed):
        return {pod.name: names[node] for pod, node in zip(pods, outcome.nodes, strict=True)}
    if outcome is Unsolved.INFEASIBLE and max_extra_moves:
        goal = Goal(free, [PodNeeds(need) for need in needs])
        found = fewest_moves(goal, _AnyPod(targets), max_extra_moves, expired)
        if isinstance(found, Found):
            extras = {move.pod.key: names[move.target] for move in found.plan.moves}
            return extras | {pod.name: names[node] for pod, node in zip(pods, found.plan.nodes, strict=True)}
        outcome = found
    if outcome is Unsolved.INFEASIBLE:
        return None
    raise SearchTimeout(
        f"node {source.node.name!r}: no placement of its {len(pods)} pods was found or ruled out "
        f"in {seconds:g} s; raise time_limit"
    )


class _AnyPod(MoveRules[Solution]):
    """Rules under which every pod may move, and only room counts."""

    def __init__(self, slots: Sequence[NodeState]) -> None:
        self._slots = slots

    def pods_on(self, node: int) -> Sequence[RunningPod]:
        pods = self._slots[node].pods.values()
        return [RunningPod(row(pod.requests), pod.name, node, pod.requests.get(GPU, 0)) for pod in pods]

    def needs_of(self, pod: RunningPod) -> PodNeeds:
        return PodNeeds(pod.size)

    def validate(self, plan: Solution) -> Solution:
        return plan
