"""Chooses a node for each pod of the fleet, the same on every run."""

import random
from collections.abc import Iterable, Sequence

from reberth.sandbox.fleet.mix import GPUS_PER_NODE


def scatter(
    pods: Sequence[tuple[str, int]], nodes: Iterable[str], seed: int, *, spread: bool = True
) -> dict[int, str]:
    """Returns a node for each pod, by its index. A pod is a pool, which begins its nodes' names, and GPUs.

    With `spread` it takes the emptiest node, as the default scheduler does. Otherwise, any that has room.
    """
    dice, free = random.Random(seed), dict.fromkeys(nodes, GPUS_PER_NODE)
    order = list(range(len(pods)))
    dice.shuffle(order)
    chosen = {}
    # Large pods go first, so that all fit. Those of one GPU and of two come mixed.
    for index in sorted(order, key=lambda index: -max(pods[index][1], 2)):
        pool, gpus = pods[index]
        fitting = [node for node, room in free.items() if node.startswith(pool) and room >= gpus]
        dice.shuffle(fitting)
        chosen[index] = node = max(fitting, key=free.__getitem__) if spread else fitting[0]
        free[node] -= gpus
    return chosen
