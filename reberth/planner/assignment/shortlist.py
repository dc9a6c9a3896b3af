"""Narrows a large cluster down to the few targets among which best fit will place a few pods.

While one of n pods is placed, fewer than n nodes have changed. So its node is one of those, or one of the n
tightest that had room for it at the start.
"""

from bisect import bisect_left
from collections.abc import Sequence

from reberth.model.pod import PodInfo
from reberth.model.resources import PODS
from reberth.planner.assignment.targets import Targets


def shortlist(
    pods: Sequence[PodInfo], targets: Targets, resources: Sequence[str], spare_slots: int
) -> list[int]:
    """Returns those targets' indices, sorted. Nodes that tie on the first two resources stay together."""
    first, second = targets.rooms(resources[:2])
    order = sorted(range(len(first)), key=second.__getitem__)
    listed = set(order[: bisect_left(order, 0, key=second.__getitem__)])  # overcommitted: the last resort
    order.sort(key=first.__getitem__)
    listed.update(order[: bisect_left(order, 0, key=first.__getitem__)])

    spare = [spare_slots if resource == PODS else 0 for resource in resources]
    shapes = {(tuple(pod.requests.get(r, 0) for r in resources), targets.allowed(pod)) for pod in pods}
    for need, allowed in shapes:
        found, last = 0, (0, 0)
        for index in order[bisect_left(order, need[:2], key=lambda i: (first[i], second[i])) :]:
            if second[index] < need[1] or index not in allowed:
                continue
            if found >= len(pods) and (first[index], second[index]) != last:
                break
            listed.add(index)
            if found < len(pods):
                free, last = targets.slot(index).free, (first[index], second[index])
                found += all(free.get(r, 0) - s >= n for r, s, n in zip(resources, spare, need, strict=True))
    return sorted(listed)
