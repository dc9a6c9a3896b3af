"""Runs policies on the same jobs, and reports them as a table, as JSON and as a plot."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import ceil, floor, log10
from statistics import fmean
from typing import NamedTuple

from reberth.placement.scoring.completion import CompletionObjective
from reberth.simulation import drawing
from reberth.simulation.mixed.policies import BASELINE, POLICIES
from reberth.simulation.mixed.replay import JobRun, replay
from reberth.simulation.mixed.workload import NodePool, Task, misstated

_HEADINGS = ("makespan", "mean completion", "95th percentile")


class Figures(NamedTuple):
    """A run's makespan, and the mean and 95th percentile of its jobs' times from arrival to end."""

    makespan: float
    mean_completion: float
    p95_completion: float

    @classmethod
    def of(cls, runs: Sequence[JobRun]) -> "Figures":
        took = sorted(run.end - run.task.arrival for run in runs)
        makespan = max(run.end for run in runs) - min(run.task.arrival for run in runs)
        return cls(makespan, fmean(took), took[ceil(len(took) * 95 / 100) - 1])


Results = Mapping[str, Sequence[Figures]]
"""The figures of each seed, by policy."""


def compare(
    tasks: Callable[[int], Sequence[Task]],
    pools: Sequence[NodePool],
    policies: Iterable[str],
    seeds: Iterable[int],
    error: float = 1,
) -> Results:
    results: dict[str, list[Figures]] = {name: [] for name in policies}
    for seed in seeds:
        stated = misstated(tasks(seed), error, seed)
        for name, figures in results.items():
            figures.append(Figures.of(replay(stated, pools, POLICIES[name]())))
    return results


def means(results: Results) -> dict[str, Figures]:
    return {name: Figures(*map(fmean, zip(*seeds, strict=True))) for name, seeds in results.items()}


def table(results: Results) -> str:
    averaged, style = means(results), _number_format(results)
    baseline = averaged.get(BASELINE)

    def cell(name: str, column: int) -> str:
        value = averaged[name][column]
        if baseline is None or not baseline[column]:
            return f"{value:{style}}"
        change = "" if name == BASELINE else f"({round(100 * (value / baseline[column] - 1)):+}%)"
        return f"{value:{style}} {change:>7}"

    rows = [["policy", *_HEADINGS], *([name, *(cell(name, i) for i in range(3))] for name in averaged)]
    return "\n".join(line.rstrip() for line in drawing.aligned(rows))


def svg(results: Results) -> str:
    colours = {name: drawing.OURS if name in list(CompletionObjective) else drawing.PEER for name in results}
    panels = {
        heading: [
            drawing.Bar(name, colours[name], [figures[column] for figures in seeds])
            for name, seeds in results.items()
        ]
        for column, heading in enumerate(_HEADINGS)
    }
    return drawing.bars("Time on mixed GPUs", panels, _number_format(results))


def _number_format(results: Results) -> str:
    """Returns a number format with enough decimals to give the least mean completion time three digits."""
    least = min(figures.mean_completion for figures in means(results).values()) or 1
    return f",.{max(0, 2 - floor(log10(least)))}f"
