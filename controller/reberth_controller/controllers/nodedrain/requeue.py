"""Decides whether a blocked drain waits for a plan, and when it is requeued to be planned again."""

from collections.abc import Iterator
from contextlib import contextmanager

from reberth.api.nodedrain import NodeDrainSpec, WhenBlocked
from reberth.kube.cache.cluster import Entry, may_unblock
from reberth.kube.clock import Clock
from reberth.planner.result import Answer, Plan

_SHORTEST_DELAY, _LONGEST_DELAY = 0.5, 10.0
_DELAY_FACTOR = 10
"""Wait this many times as long as planning took, since planning keeps other drains from beginning."""


def is_worth_waiting(spec: NodeDrainSpec, answer: Answer) -> bool:
    """True if a drain has blockers to wait for: any under whenBlocked: Wait, else if new nodes would help."""
    if spec.when_blocked == WhenBlocked.WAIT:
        return bool(answer.blockers)
    if not isinstance(answer, Plan) or not answer.unplaced:
        return False
    unplaced = {(move.pod.namespace, move.pod.name) for move in answer.unplaced}
    return spec.may_be_partial or all((found.namespace, found.pod) in unplaced for found in answer.left)


class RequeueTimer:
    """Says when a blocked drain is planned again: soon after the cluster changes, and now and then anyway."""

    def __init__(self, clock: Clock) -> None:
        self._now = clock.monotonic
        self._earliest = self._latest = self._now()
        self._changed = False

    def notice(self, old: Entry, new: Entry) -> None:
        """Notes if a pod or node change may unblock the drain. Subscribe it before planning, to miss none."""
        self._changed = self._changed or may_unblock(old, new)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Times the planning in its block, and sets the delay until the next plan in proportion."""
        began = self._now()
        yield
        now = self._now()
        # The bound is for a plan that was slow because the API server was away.
        delay = min(_DELAY_FACTOR * (now - began), _LONGEST_DELAY + now - began)
        self._earliest = now + max(_SHORTEST_DELAY, delay)
        self._latest = max(self._earliest, now + _LONGEST_DELAY)  # only pods and nodes are watched

    def is_due(self) -> bool:
        return self._now() >= (self._earliest if self._changed else self._latest)
