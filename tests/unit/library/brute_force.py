"""The slow, obvious answer that the search is compared with. It shares no code with it."""

from itertools import product


def holds(free, needs, targets, allowed=None):
    """Whether putting each pod on its target breaks no rule."""
    if allowed and any(
        nodes is not None and t not in nodes for nodes, t in zip(allowed, targets, strict=True)
    ):
        return False
    used = {}
    for need, target in zip(needs, targets, strict=True):
        for resource, amount in enumerate(need):
            used[target, resource] = used.get((target, resource), 0) + amount
    return all(amount == 0 or amount <= free[node][resource] for (node, resource), amount in used.items())


def placement_exists(free, needs, allowed=None):
    return any(
        holds(free, needs, targets, allowed) for targets in product(range(len(free)), repeat=len(needs))
    )
