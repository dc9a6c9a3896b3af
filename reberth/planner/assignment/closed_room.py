"""Adds to the blockers of pods that lack room where there is some that the plan may not use."""

from collections.abc import Sequence

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.node_marks import why_going
from reberth.placement.rules.all_rules import misfit
from reberth.planner.assignment.targets import Targets
from reberth.planner.result import PlannedMove

NO_ROOM = (
    Reason.INSUFFICIENT_GPU,
    Reason.INSUFFICIENT_CPU,
    Reason.INSUFFICIENT_MEMORY,
    Reason.INSUFFICIENT_RESOURCE,
    Reason.NO_POD_SLOT,
)


def naming_nodes_that_go(
    blockers: list[Blocker], moves: Sequence[PlannedMove], targets: Targets
) -> list[Blocker]:
    """Returns the blockers. One for lack of room names a node that has it, but is going away, if any does."""
    going = [targets.ledger.slots[name] for name in sorted(targets.going)]
    replacements = {(move.pod.namespace, move.pod.name): move.replacement for move in moves}

    def named(found: Blocker) -> Blocker:
        new = replacements.get((found.namespace or "", found.pod or ""))
        if new and found.reason in NO_ROOM:
            for slot in (slot for slot in going if not misfit(new, slot)):
                return with_sentence(found, f"{slot.node.name} has room, but {why_going(slot.node)}.")
        return found

    return [named(found) for found in blockers]


def with_sentence(found: Blocker, sentence: str) -> Blocker:
    return found.model_copy(update={"message": f"{found.message} {sentence}"})
