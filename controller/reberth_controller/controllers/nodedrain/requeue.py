"""Whether a drain with no whole plan waits for one, and when it is worth planning again."""

import time

from msgspec.structs import replace

from reberth.api.base import epoch, seconds
from reberth.api.moves import Blocker, MoveStatus
from reberth.api.nodedrain import Capacity, NodeDrainSpec, WhenBlocked
from reberth.kube.cache.cluster import Entry
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.planner.result import Infeasible, Plan

_SHORTEST_REST, _LONGEST_REST = 0.5, 10.0
_REST_FACTOR = 10
"""Rest this many times as long as planning took, since planning keeps other drains from being admitted."""


def is_patient(spec: NodeDrainSpec, status: MoveStatus) -> bool:
    if spec.when_blocked != WhenBlocked.WAIT and spec.capacity != Capacity.PROVISION:
        return False
    if spec.wait_timeout is None or status.blocked_since is None:
        return True
    # The timestamp is rounded down to the second.
    return time.time() <= epoch(status.blocked_since) + 1 + seconds(spec.wait_timeout)


def blockers_of(answer: Plan | Infeasible) -> list[Blocker]:
    return answer.left if isinstance(answer, Plan) else answer.blockers


def is_worth_waiting(spec: NodeDrainSpec, answer: Plan | Infeasible) -> bool:
    """For a patient drain. One that waits only for nodes does not wait for what no node would cure."""
    if not blockers_of(answer):
        return False
    if spec.when_blocked == WhenBlocked.WAIT:
        return True
    if isinstance(answer, Infeasible) or not answer.unplaced:
        return False
    return spec.allow_partial or len(answer.unplaced) == len(answer.left)


class Lookout:
    """Subscribes to the cache from before a plan is made, so that no change is missed."""

    def __init__(self) -> None:
        self._earliest = self._latest = time.monotonic()
        self._changed = False

    def __call__(self, old: Entry, new: Entry) -> None:
        self._changed = self._changed or may_unblock(old, new)

    def rest(self, planning_time: float) -> None:
        now = time.monotonic()
        # The bound is for a plan that was slow because the API server was away.
        rest = min(_REST_FACTOR * planning_time, _LONGEST_REST + planning_time)
        self._earliest = now + max(_SHORTEST_REST, rest)
        self._latest = max(self._earliest, now + _LONGEST_REST)  # budgets, owners and claims are not watched

    def is_due(self) -> bool:
        return time.monotonic() >= (self._earliest if self._changed else self._latest)


def may_unblock(old: Entry, new: Entry) -> bool:
    if isinstance(old, NodeInfo) and isinstance(new, NodeInfo):
        return replace(old, version=new.version) != new
    if isinstance(old, PodInfo) and isinstance(new, PodInfo):
        return replace(old, version=new.version) != new
    return new is None or isinstance(new, NodeInfo)
