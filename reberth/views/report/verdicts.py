"""Plans a drain of each node alone, and shares the report's time among the nodes.

Every node gets a first plan, however late it is. Ways out come next. What time is left goes, in rounds of
ever longer searches, to the few answers that a short one has left open.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import zip_longest
from statistics import fmean

from reberth.api.moves import Action
from reberth.planner.result import OutOfTime, Plan
from reberth.views.closed_nodes import ClosedNodes
from reberth.views.report.changes import Proposer
from reberth.views.report.result import NodeEntry, Verdict
from reberth.views.report.trials import Outcome, Progress, Trial
from reberth.views.report.ways_out import WayOutSearch

_FIRST_SECONDS = 0.25
_MOST_EXAMPLES = 8
"""So many unlike nodes get a way out, however late it is."""
_SAMPLE = 16
"""One in so many first plans is a quick one, to learn how long the rest would take at the least."""


class Verdicts:
    def __init__(self, cluster: Trial, proposer: Proposer, deadline: float, progress: Progress) -> None:
        self._cluster, self._proposer, self._deadline, self._progress = cluster, proposer, deadline, progress
        self._closed, self._seconds = ClosedNodes(cluster.ledger), _FIRST_SECONDS
        self._entries: dict[str, NodeEntry] = {}
        self._open: dict[str, Callable[[str], bool]] = {}
        """The nodes with an answer that is not final, each with what to try again."""

    def of(self, nodes: Sequence[str]) -> list[NodeEntry]:
        self._plan_each(nodes)
        unsure = set(self._open)
        blocked, kinds = self._by_turns([name for name in nodes if not self._entries[name].drainable])
        for done, name in enumerate(blocked):
            if self._left() <= 0 and done >= min(kinds, _MOST_EXAMPLES):
                break
            self._progress("Checking ways out", done, len(blocked))
            if not self._seek_way_out(name, quick=True) and name not in unsure:
                self._open[name] = self._seek_way_out
        total = len(self._open)
        while self._open and self._left() > 0:
            self._search_longer(total)
            self._seconds *= 2
        return [self._entries[name] for name in nodes]

    def _by_turns(self, nodes: Sequence[str]) -> tuple[list[str], int]:
        """Returns the nodes with one of each kind first, then a second and so on, and the number of kinds."""
        alike = defaultdict(list)
        for name in nodes:
            alike[self._kind(name), frozenset(b.reason for b in self._entries[name].blockers)].append(name)
        turns = zip_longest(*sorted(alike.values(), key=len, reverse=True))
        return [name for turn in turns for name in turn if name is not None], len(alike)

    def _plan_each(self, nodes: Sequence[str]) -> None:
        hard, quick_times = set[Hashable](), list[float]()
        for done, name in enumerate(nodes):
            self._progress("Planning a drain of each node", done, len(nodes))
            trial, started = self._trial(name), time.monotonic()
            is_late = done % _SAMPLE == 0 or self._left() < fmean(quick_times) * (len(nodes) - done)
            if is_late or self._kind(name) in hard:
                outcome = trial.plan_quickly(self._seconds)
                quick_times.append(time.monotonic() - started)
            elif not (outcome := trial.plan(self._seconds)).final:
                hard.add(self._kind(name))
            self._record(name, outcome)
            if not outcome.final:
                self._open[name] = self._plan_again

    def _search_longer(self, total: int) -> None:
        """Runs one round. A node that is still too hard goes last, and those like it miss the round."""
        hard = set[Hashable]()
        for name, attempt in list(self._open.items()):
            if self._left() > 0 and (kind := (self._kind(name), attempt)) not in hard:
                self._progress("Searching longer where that may help", total - len(self._open), total)
                del self._open[name]
                if not attempt(name):
                    self._open.setdefault(name, attempt)
                    hard.add(kind)

    def _plan_again(self, name: str) -> bool:
        outcome = self._trial(name).plan(self._allowed())
        if outcome.final or not isinstance(outcome.answer, OutOfTime):
            self._record(name, outcome)
        if outcome.final and not outcome.succeeds:
            self._open[name] = self._seek_way_out
        return outcome.final

    def _seek_way_out(self, name: str, *, quick: bool = False) -> bool:
        entry = self._entries[name]
        search = WayOutSearch(self._trial(name), self._proposer, self._allowed, quick=quick)
        way_out = search.run(entry.blockers) or entry.way_out
        self._entries[name] = replace(entry, way_out=way_out, way_out_sought=search.final or bool(way_out))
        return search.final

    def _record(self, name: str, outcome: Outcome) -> None:
        ledger, answer = self._cluster.ledger, outcome.answer
        node, moves = ledger.slots[name].node, answer.moves if isinstance(answer, Plan) else ()
        refused = Verdict.UNDECIDED if isinstance(answer, OutOfTime) else Verdict.BLOCKED
        earlier = None if outcome.succeeds else self._entries.get(name)
        self._entries[name] = NodeEntry(
            name,
            model=ledger.model_of(node),
            gpus=ledger.gpus(node.allocatable),
            closed=self._closed.why(node),
            verdict=Verdict.DRAINABLE if outcome.succeeds else refused,
            restarts=self._cluster.restarts(answer),
            awaited=sum(move.action == Action.WAIT for move in moves),
            blockers=tuple(answer.blockers),
            way_out=earlier.way_out if earlier else None,
            way_out_sought=earlier.way_out_sought if earlier else False,
        )

    def _trial(self, name: str) -> Trial:
        return self._cluster.asking(replace(self._cluster.request, nodes=(name,)))

    def _kind(self, name: str) -> Hashable:
        """Returns a key for nodes that are likely to be as hard as each other. It decides only the order."""
        ledger = self._cluster.ledger
        pods = (pod for pod in ledger.pods_on(name).values() if ledger.gpus(pod.requests))
        needs = frozenset((ledger.gpus(pod.requests), *pod.node_selector.items()) for pod in pods)
        return ledger.model_of(ledger.slots[name].node), needs

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _allowed(self) -> float:
        return min(self._seconds, max(self._left(), _FIRST_SECONDS))
