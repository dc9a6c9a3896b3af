"""Proves that a pool of nodes has too little free, where no pod can leave the pool to make more."""

from collections.abc import Sequence
from typing import Any

from reberth.solver.min_moves.draft import ClusterIndex
from reberth.solver.min_moves.problem import PodNeeds, RoomGoal
from reberth.solver.result import Expired


def some_pool_is_full(cluster: ClusterIndex[Any], expired: Expired) -> bool:
    """True if some arrivals need more than is free on all nodes that they or the pods there may use."""
    arrivals = cluster.goal.arrivals
    for pool in {needs.allowed for needs in arrivals if needs.allowed is not None}:
        confined = [needs for needs in arrivals if needs.allowed is not None and needs.allowed <= pool]
        if _lacks_room(cluster, confined, pool, expired):
            return True
    return False


def _lacks_room(
    cluster: ClusterIndex[Any], arrivals: Sequence[PodNeeds], pool: frozenset[int], expired: Expired
) -> bool:
    """Widens the pool by the nodes that its pods may move to, until it has room or none can leave it."""

    def is_short() -> bool:
        return RoomGoal([cluster.free[node] for node in pool], arrivals).total_shortage() is not None

    unread = sorted(pool) if is_short() else None
    while unread:
        if expired():
            return False
        for needs in filter(None, map(cluster.needs_of, cluster.pods_on(unread.pop()))):
            if needs.allowed is None:
                return False
            if more := needs.allowed - pool:
                pool, unread = pool | more, unread + sorted(more)
                if not is_short():
                    return False
    return unread is not None
