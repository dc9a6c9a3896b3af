"""Lists the ways to share identical pods among nodes, leaving out those that only swap identical nodes."""

from collections.abc import Iterator, Sequence

Split = list[tuple[int, int]]
"""Pairs of a node's position and the number of pods that it takes."""


def splits(pods: int, copies: Sequence[int], twin: Sequence[bool]) -> Iterator[Split]:
    """Yields each split of `pods`, starting with the one that fills the first nodes most.

    The node at a position takes at most `copies` there, which is at least 1. `twin` marks a node that is
    identical to the one before it, and so never takes more than that one. The work between two splits is
    linear in `pods`. The yielded list is reused: it is valid until the next one is asked for.
    """
    count = len(copies)
    after_twins = [count] * count
    from_here = [0] * (count + 1)
    for position in reversed(range(count)):
        following = position + 1
        after_twins[position] = after_twins[following] if following < count and twin[following] else following
        from_here[position] = from_here[following] + copies[position]

    split: Split = []
    position, left = 0, pods
    take = min(copies[0], left) if copies else 0
    while True:
        # Go on only if the rest still fits when this node, and so each of its twins, takes at most `take`.
        if take and take * (after_twins[position] - position) + from_here[after_twins[position]] >= left:
            split.append((position, take))
            left -= take
            if left:
                position += 1
                take = min(take if twin[position] else copies[position], left)
                continue
            yield split
        if not split:
            return
        position, take = split.pop()
        left += take
        take -= 1
        if not take and after_twins[position] < count:
            position = after_twins[position]
            take = min(copies[position], left)
