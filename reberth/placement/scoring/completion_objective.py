"""The objectives of the strategy `completion-time`. Unlike the package `completion`, this loads no numpy."""

from enum import StrEnum


class CompletionObjective(StrEnum):
    ARRIVAL_ORDER = "arrival-order"
    MIN_MEAN_COMPLETION = "min-mean-completion"
    MIN_MAKESPAN = "min-makespan"
