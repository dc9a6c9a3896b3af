"""Finds changes that let a node be drained: it makes one for the first blocker, plans again, and so on."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.planner.result import Answer
from reberth.views.report.changes import Proposal, Proposer, rules_flag
from reberth.views.report.result import ChangeKind, WayOut
from reberth.views.report.trials import MAY_NOT_MOVE, Outcome, Trial

_MOST_PLANS = 16
_Found = tuple[list[Proposal], Answer]


class WayOutSearch:
    """The search for one node. Room comes last, since other changes bear on how much of it is needed."""

    def __init__(
        self, trial: Trial, proposer: Proposer, seconds: Callable[[], float], *, quick: bool
    ) -> None:
        """`seconds` gives each plan's time. A `quick` search leaves extra moves untried."""
        self._trial, self._proposer, self._seconds, self._quick = trial, proposer, seconds, quick
        self._pods, self._plans = trial.pods_by_key(), 0
        self.final = True
        """False once it has passed over something that more time could have shown to be better."""

    def run(self, blockers: Sequence[Blocker]) -> WayOut | None:
        """Returns a way out, given what blocks the drain as things are."""
        if (found := self._extend([], blockers)) is None:
            return None
        proposals, answer = self._without_needless(*found)
        flags = [flag for proposal in proposals for flag in proposal.flags]
        if any(proposal.rules for proposal in proposals):
            flags += rules_flag(self._changed(proposals).request.policy.pod_rules)
        return WayOut(tuple(one.change for one in proposals), tuple(flags), self._trial.restarts(answer))

    def _extend(self, made: list[Proposal], blockers: Sequence[Blocker]) -> _Found | None:
        for proposal, meant_for in self._proposals(self._changed(made), blockers):
            if self._plans >= _MOST_PLANS or any(proposal.change == one.change for one in made):
                continue
            if proposal.is_slow and self._quick:
                self.final = False
                continue
            outcome = self._plan(tried := [*made, proposal])
            if outcome.succeeds:
                return tried, outcome.answer
            left = outcome.answer.blockers
            has_helped = meant_for and meant_for.isdisjoint(map(_identity, left))
            if has_helped and (found := self._extend(tried, left)):
                return found
        return None

    def _proposals(self, trial: Trial, blockers: Sequence[Blocker]) -> Iterator[tuple[Proposal, set[object]]]:
        """Yields each proposal with the blockers that it has to lift. With none, it has to be the last."""
        own = [found for found in blockers if (found.namespace, found.pod) in self._pods]
        first = next((found for found in own if found.reason in MAY_NOT_MOVE), None)
        if first is None:
            too_few_moves = any(found.reason == Reason.TOO_MANY_MOVES for found in blockers)
            for proposal in self._proposer.for_room(trial, too_few_moves=too_few_moves):
                yield proposal, set()
        for reason in [first.reason] if first else dict.fromkeys(found.reason for found in own):
            alike = [found for found in own if found.reason == reason]
            for proposal in self._proposer.for_pods(reason, self._pods_of(alike), trial):
                yield proposal, set(map(_identity, alike))

    def _pods_of(self, blockers: Sequence[Blocker]) -> list[PodInfo]:
        return [self._pods[key] for key in dict.fromkeys((found.namespace, found.pod) for found in blockers)]

    def _without_needless(self, proposals: list[Proposal], answer: Answer) -> _Found:
        """Drops each change that a later pod rule has made needless. No other kind does that."""
        for position in reversed(range(len(proposals))):
            if any(later.change.kind == ChangeKind.POD_RULE for later in proposals[position + 1 :]):
                fewer = proposals[:position] + proposals[position + 1 :]
                if (outcome := self._plan(fewer)).succeeds:
                    proposals, answer = fewer, outcome.answer
        return proposals, answer

    def _changed(self, proposals: Sequence[Proposal]) -> Trial:
        return reduce(lambda trial, proposal: proposal.apply(trial), proposals, self._trial)

    def _plan(self, proposals: Sequence[Proposal]) -> Outcome:
        trial = self._changed(proposals)
        outcome = (trial.plan_quickly if self._quick else trial.plan)(self._seconds())
        self._plans += 1
        self.final &= outcome.final
        return outcome


def _identity(found: Blocker) -> object:
    return found.reason, found.namespace, found.pod
