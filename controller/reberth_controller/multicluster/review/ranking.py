"""Orders the clusters of a TransferReview, best first."""

import math
from collections.abc import Iterable, Mapping

from reberth.api.job_transfer import ClusterChoice


def best_first(choices: Iterable[ClusterChoice], free_gpus: Mapping[str, int]) -> list[ClusterChoice]:
    """Puts first where the Job would start: with no new node, then cheapest, fastest, with most free GPUs."""

    def rank(choice: ClusterChoice) -> tuple[object, ...]:
        return (
            not choice.would_start,
            not choice.open,
            bool(choice.new_nodes),
            math.inf if choice.cost is None else choice.cost,
            math.inf if choice.speed is None else -choice.speed,
            choice.new_nodes or 0,
            -free_gpus[choice.cluster] if choice.would_start else 0,  # or the order would tell of room
            choice.cluster,
        )

    return sorted(choices, key=rank)
