"""Estimates what a plain loop of drains costs, to set a rollout's restarts beside."""

from collections import Counter

from reberth.solver.rollout.problem import GONE, Problem
from reberth.solver.rollout.room import RoomIndex
from reberth.solver.rollout.state import Draft, State


def drain_loop_restarts(problem: Problem) -> Counter[int]:
    """Returns how often each unit restarts if the pending nodes are drained and reopened one by one.

    An evicted pod goes to the emptiest node that it fits, as under kube-scheduler's default scoring, or else
    waits for its own. A gang restarts whole whenever it loses a member.
    """
    state, restarts = State(problem), Counter[int]()
    room = RoomIndex(state, lambda node: True)
    state.on_change = room.update
    for node in sorted(problem.pending):
        draft, here = Draft(state), problem.nodes[node].node_class
        draft.add_node(node)
        restarts.update({problem.pods[pod].unit for pod in state.on[node]})
        for number in sorted(state.on[node]):
            if (classes := (pod := problem.pods[number]).classes) is None:
                draft.move(number, GONE)
                continue
            for members, domains in problem.units[pod.unit].together:
                if number in members:
                    classes = frozenset(
                        node_class for node_class in classes if domains[node_class] == domains[here]
                    )
            if (target := room.best_fit(number, classes, emptiest_first=True)) is not None:
                draft.move(number, target)
        state.finish(draft.to_step())
    state.restore_relations()
    return restarts
