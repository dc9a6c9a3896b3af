"""Decides when something that is blocked is planned again."""

from collections.abc import Iterator
from contextlib import contextmanager

from reberth.kube.cache.cluster import Entry, may_unblock
from reberth.kube.clock import Clock

_SHORTEST_DELAY, _LONGEST_DELAY = 0.5, 10.0
_DELAY_FACTOR = 10
"""Wait this many times as long as planning took, since planning keeps other drains from beginning."""


class RequeueTimer:
    """Says when to plan again: soon after the cluster changes, and now and then anyway."""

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
