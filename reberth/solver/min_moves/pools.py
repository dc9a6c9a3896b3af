"""Bounds the moves from below where pods are confined to pools of nodes, such as racks or models of GPU."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import Any

from reberth.solver.min_moves.draft import ClusterIndex
from reberth.solver.min_moves.problem import Group, MoveRules, PodNeeds, RoomGoal, RunningPod, Solution
from reberth.solver.min_moves.rows import NEVER, fewest_covering, plus, shortage
from reberth.solver.packing.problem import Row
from reberth.solver.result import Expired

_MOST_NODES = 500
"""Pools are told apart by asking about each of their pods, which takes too long in a larger cluster."""
_MOST_PLACES = 5_000
"""Bounds the like pods times the nodes that they may use, likewise."""
_LARGEST_DOMAIN = 64
"""The most nodes whose pods are all asked about before a search, with no look at the clock."""

_Node = tuple[Row, list[RunningPod]]
"""A node's room once the pods that move at no cost have left, and its other pods."""


def some_pool_is_full(cluster: ClusterIndex[Any], expired: Expired) -> bool:
    """True if some arrivals need more than is free on all nodes that they or the pods there may use."""
    arrivals = [*cluster.goal.arrivals, *_empty_nodes_as_pods(cluster.goal)]
    for pool in {needs.allowed for needs in arrivals if needs.allowed is not None}:
        confined = [needs for needs in arrivals if needs.allowed is not None and needs.allowed <= pool]
        if _lacks_room(cluster, confined, pool, expired):
            return True
    return False


def _empty_nodes_as_pods(goal: RoomGoal) -> list[PodNeeds]:
    """Returns, for each node to be emptied, a pod that needs the GPUs of the smallest candidate."""
    if not (goal.empty and goal.emptiable) or len(goal.free) > _MOST_NODES:
        return []
    gpus = min(goal.free[node][0] + sum(pod.size[0] for pod in pods) for node, pods in goal.emptiable)
    size = (max(gpus, 0), *(0 for _ in goal.free[0][1:]))
    return [PodNeeds(size, frozenset(node for node, _ in goal.emptiable))] * goal.empty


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


def goals_by_pool(cluster: ClusterIndex[Any], expired: Expired) -> list[RoomGoal]:
    """Splits the goal into several that no move and no group could serve together, or returns none."""
    goal, pools = cluster.goal, list[tuple[set[int], list[PodNeeds]]]()
    if (
        goal.empty
        or goal.leaving
        or len(goal.free) > _MOST_NODES
        or len({n.allowed for n in goal.arrivals}) < 2
    ):
        return []
    for needs, count in Counter(goal.arrivals).items():
        if (nodes := _nodes_in_reach(cluster, needs, expired)) is None:
            return []
        arrivals = [needs] * count
        for other in [pool for pool in pools if not nodes.isdisjoint(pool[0])]:
            pools.remove(other)
            nodes, arrivals = nodes | other[0], other[1] + arrivals
        pools.append((nodes, arrivals))
    return [RoomGoal(goal.free, arrivals) for _, arrivals in pools] if pools[1:] else []


def _nodes_in_reach(cluster: ClusterIndex[Any], first: PodNeeds, expired: Expired) -> set[int] | None:
    """Returns the nodes that making room for one pod could involve, or None if that may be any."""
    nodes, seen, unread = set[int](), {first}, [first]
    while unread:
        if (needs := unread.pop()).allowed is None:
            return None
        for node in (
            needs.allowed.union(pod.node for pod in (needs.group.pods if needs.group else ())) - nodes
        ):
            if expired():
                return None
            nodes.add(node)
            found = set(filter(None, map(cluster.needs_of, cluster.pods_on(node)))) - seen
            seen |= found
            unread += found
    return nodes


class RoomOnly(MoveRules[Solution]):
    """The caller's rules, less those on several moves together. No real plan is cheaper than one of these."""

    def __init__(self, cluster: ClusterIndex[Any]) -> None:
        self._cluster = cluster

    def pods_on(self, node: int) -> Sequence[RunningPod]:
        return self._cluster.pods_on(node)

    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        return self._cluster.needs_of(pod)

    def group_of(self, pod: RunningPod) -> Group | None:
        return self._cluster.rules.group_of(pod)

    def validate(self, plan: Solution) -> Solution:
        return plan


def least_for_alike(cluster: ClusterIndex[Any], most_moves: int) -> int:
    """Returns a lower bound on the moves, from the room that like pods need among a few nodes.

    It spends no more work on a bound that is above `most_moves` already.
    """
    goal, costless = cluster.goal, {pod for group in cluster.arriving for pod in group.pods}
    least = 0
    for needs, count in Counter([*goal.arrivals, *filter(None, map(cluster.needs_of, goal.leaving))]).items():
        if count < 2 or (pool := needs.allowed) is None or len(pool) * count > _MOST_PLACES:
            continue
        nodes = []
        for node in pool:
            pods = cluster.pods_on(node)
            room = reduce(plus, (pod.size for pod in pods if pod in costless), cluster.free[node])
            nodes.append((room, [pod for pod in pods if pod not in costless]))
        least = max(least, _fewest_off_their_nodes(nodes, needs.size, count))
        if needs.group and least <= most_moves and len(pool) <= _LARGEST_DOMAIN:
            least = max(least, _fewest_out_of_the_pool(nodes, needs.size, count, pool, cluster))
    return least


def _fewest_off_their_nodes(nodes: Sequence[_Node], size: Row, count: int) -> int:
    moves = [0] + [NEVER] * count  # by how many new pods the nodes so far take
    for room, pods in nodes:
        sizes, before = [pod.size for pod in pods], moves.copy()
        for copies in range(1, count + 1):
            if (here := fewest_covering(sizes, shortage(size, room, copies))) == NEVER:
                break
            moves[copies:] = map(min, moves[copies:], (others + here for others in before))
    return moves[count]


def _fewest_out_of_the_pool(
    nodes: Sequence[_Node], size: Row, count: int, pool: frozenset[int], cluster: ClusterIndex[Any]
) -> int:
    free = tuple(sum(max(room[resource], 0) for room, _ in nodes) for resource in range(len(size)))
    if not any(short := shortage(size, free, count)):
        return 0
    able = ((pod, needs.allowed) for _, pods in nodes for pod in pods if (needs := cluster.needs_of(pod)))
    return fewest_covering([pod.size for pod, allowed in able if allowed is None or allowed - pool], short)
