"""Finds the best rollout of a tiny pool by trying everything. It shares nothing with the solver."""

import random
from collections import Counter
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

LONE = -1


class Pool(NamedTuple):
    sizes: list
    """Each node's GPUs."""
    serviced: int
    """So many of the last nodes are outside the pool."""
    pods: list
    """Each one's node, GPUs and gang. A lone pod has a gang of its own."""
    most_at_once: int
    pausing: bool


def random_pool(seed, most_nodes=5, most_pods=7):
    rng = random.Random(seed)
    sizes = [rng.choice((4, 8, 8, 8)) for _ in range(rng.randint(3, most_nodes))]
    free, pods, spare = list(sizes), [], rng.choice((0, 8, 8, 10, 12, 16))
    for gang in range(most_pods):
        gpus = rng.choice((1, 2, 3, 4, 4, 6, 8))
        for _ in range(min(rng.choice((1, 1, 1, 2, 3)), most_pods - len(pods))):
            nodes = [node for node, left in enumerate(free) if left >= gpus and sum(free) - gpus >= spare]
            if nodes:
                free[node := rng.choice(nodes)] -= gpus
                pods.append((node, gpus, gang))
    return Pool(sizes, int(rng.random() < 0.25), pods, rng.choice((1, 1, 2, 2, 3, 5)), rng.random() < 0.4)


def best_cost(pool):
    """Returns the fewest restarts and then steps with which every node is serviced, or None."""
    members = Counter(gang for _, _, gang in pool.pods)

    @cache
    def rest(nodes):
        if not any(pending for _, pending, _ in nodes):
            return 0, 0
        options = ((cost, rest(after)) for cost, after in set(_steps_from(nodes, pool)))
        return min(((cost + more[0], 1 + more[1]) for cost, more in options if more), default=None)

    pods = [(node, gpus, gang if members[gang] > 1 else LONE) for node, gpus, gang in pool.pods]
    return rest(_state(pool.sizes, range(len(pool.sizes) - pool.serviced), pods))


def _state(sizes, pending, pods):
    """Returns each node's size, whether it is pending, and its pods. The nodes' order does not matter."""
    on = [sorted((gpus, gang) for at, gpus, gang in pods if at == node) for node in range(len(sizes))]
    return tuple(sorted((size, node in pending, tuple(on[node])) for node, size in enumerate(sizes)))


def _steps_from(nodes, pool):
    sizes, pending = [size for size, _, _ in nodes], {n for n, node in enumerate(nodes) if node[1]}
    free = [size - sum(gpus for gpus, _ in on) for size, _, on in nodes]
    pods = [(node, *pod) for node, (_, _, on) in enumerate(nodes) for pod in on]

    def choices(node, gpus, gang, step):
        others = [to for to, left in enumerate(free) if to != node and to not in step and left >= gpus]
        may_stay = node not in step or (pool.pausing and gang != LONE)
        return (others if node in pending else []) + [node] * may_stay

    for step in (step for size in range(pool.most_at_once) for step in combinations(pending, size + 1)):
        hit = {gang for node, _, gang in pods if node in step} - {LONE}
        restarting = [pod for pod in pods if pod[0] in step or pod[2] in hit]
        others = [pod for pod in pods if not (pod[0] in step or pod[2] in hit)]
        for after in product(*(choices(*pod, step) for pod in restarting)):
            arriving = [0] * len(free)
            for (old, gpus, _), new in zip(restarting, after, strict=True):
                arriving[new] += gpus * (new != old)
            if all(map(int.__le__, arriving, free)):
                moved = [(new, *pod[1:]) for pod, new in zip(restarting, after, strict=True)]
                yield len(restarting), _state(sizes, pending - set(step), others + moved)
