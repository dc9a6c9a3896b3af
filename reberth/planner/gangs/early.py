"""Moves members off nodes that are next to be drained, so that several nodes of a gang cost one restart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from reberth.planner.assignment.doubts import except_for, named_to_be_drained, placements_of
from reberth.planner.assignment.targets import Targets
from reberth.planner.gangs.layouts import Layout, Layouts
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget


def with_early_moves(
    layouts: Layouts, layout: Layout, found: list[PlannedMove], work: WorkBudget
) -> tuple[Layout, list[PlannedMove]]:
    """Returns the layout and the moves in which as many such nodes as there is room for lose their members.

    Those are the nodes that other drains or a rollout have named, and those that the plan avoids: where a
    hold has failed, or another operation's fence stands. A member for which there is no room stays.
    """
    request, moving = layouts.request, {move.pod.uid for move in found}
    closed = request.avoid | named_to_be_drained(layouts.snapshot.ledger, request)
    by_node = defaultdict(set)
    for restart in layouts.restarts:
        for uid, move in restart.moves.items():
            if uid not in moving and move.pod.node in closed and not move.paused:
                by_node[move.pod.node].add(uid)
    batches = [[by_node[node] for node in sorted(by_node)]] if by_node else []
    while batches:
        batch = batches.pop()
        trial = replace(layout, early=layout.early.union(*batch))
        with layouts.searching(trial) as search:
            moves = search.to(off_drained_nodes(search.targets, found)).within(work)
        if isinstance(moves, list) and layouts.is_allowed(trial):
            layout, found = trial, moves
        elif len(batch) > 1:
            batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return layout, found


def off_drained_nodes(targets: Targets, moves: Sequence[PlannedMove]) -> Targets:
    """Returns the targets, with other drains' nodes open only to the pods that `moves` sends there."""
    named = named_to_be_drained(targets.ledger, targets.request)
    there = frozenset(new.uid for new, node in placements_of(moves) if node in named)
    return targets.keeping_off(except_for(there, lambda _: named))
