"""Plans a drain as a rollout's step says: which members move or pause, and where each pod goes."""

from collections import defaultdict
from collections.abc import Mapping

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import EXPECTED
from reberth.planner.assignment.doubts import named_to_be_drained
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.gangs.layouts import Layout, Layouts
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan, blocker
from reberth.solver.result import Expired, Unsolved


def follow_step(layouts: Layouts, expired: Expired) -> Answer:
    """Returns the plan with the request's planned targets or, if they are taken, with others as good."""
    planned = layouts.request.planned_targets or {}
    if found := _pauses_under_one_budget(layouts):
        return Infeasible([found])
    if layouts.is_allowed(layout := _layout_of(layouts, planned)):
        with layouts.searching(layout) as search:
            for confined in (_to_planned(search, planned), _to_lasting(search, planned)):
                if isinstance(moves := confined.run(expired)[0], list):
                    return Plan(moves)
                if moves is Unsolved.OUT_OF_TIME:
                    return OutOfTime()
    message = "The pods do not fit where the rollout's plan has them. It plans again."
    return Infeasible([Blocker(reason=Reason.NO_PLACEMENT, message=message)])


def _pauses_under_one_budget(layouts: Layouts) -> Blocker | None:
    """Returns a blocker if two gangs have to take turns, which no pause allows."""
    taking_turns = defaultdict(set)
    for move in (move for move in layouts.moves if move.paused and move.sequence is not None):
        taking_turns[move.sequence].add(move.unit)
        if len(taking_turns[move.sequence]) > 1:
            message = "shares a PodDisruptionBudget with another paused gang. Pause one at a time."
            return blocker(move.pod, Reason.DISRUPTION_BUDGET, message)
    return None


def _layout_of(layouts: Layouts, planned: Mapping[str, str]) -> Layout:
    slots, domains, early = layouts.snapshot.ledger.slots, dict(layouts.home.domains), set()
    for restart in layouts.restarts:
        for uid, move in restart.moves.items():
            if (target := planned.get(uid)) in slots and target != move.pod.node:
                early.add(uid)
                labels = slots[target or ""].node.labels
                domains |= {g: labels.get(g.key, g.home) for g in restart.topology.groups_of(uid)}
    return Layout(domains, frozenset(early))


def _to_planned(search: TargetSearch, planned: Mapping[str, str]) -> TargetSearch:
    """Returns the search in which each pod may have only its planned target. One with none has no node."""
    nodes = frozenset(planned.values())
    others = {node: nodes - {node} for node in nodes}
    targets = search.targets.only(index for index, name in enumerate(search.targets.names) if name in nodes)
    return search.to(targets.keeping_off(lambda new: others.get(planned.get(_old_uid(new.uid), ""), nodes)))


def _to_lasting(search: TargetSearch, planned: Mapping[str, str]) -> TargetSearch:
    """Returns the search in which a node that is yet to be emptied is open only to pods planned for one."""
    passing = named_to_be_drained(search.snapshot.ledger, search.targets.request)
    return search.to(
        search.targets.keeping_off(
            lambda new: frozenset() if planned.get(_old_uid(new.uid)) in passing else passing
        )
    )


def _old_uid(uid: str) -> str:
    return uid.removeprefix(EXPECTED)
