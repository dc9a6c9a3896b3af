"""The objectives of completion-time beside simple rules: on the study's jobs, and on Gavel's measured speeds.

Nothing is timed, so every machine prints the same figures.
"""

from dataclasses import replace
from pathlib import Path

from reberth.simulation import csv_table, drawing
from reberth.simulation.mixed.comparison import compare, means, table
from reberth.simulation.mixed.policies import BASELINE, POLICIES
from reberth.simulation.mixed.workload import STUDY_POOLS, STUDY_SEEDS, NodePool, Task, study

POOLS = (NodePool("K80", 3, 4), NodePool("P100", 3, 4), NodePool("V100", 3, 4))
REFERENCE = "P100"
"""Speed 1. The oldest will not do, since one job cannot run on it."""

_OBJECTIVES = ("arrival-order", "min-mean-completion", "min-makespan")
_ERRORS = (2, 4)


def gavel(folder: Path) -> list[Task]:
    """In hours."""
    models = [pool.model.lower() for pool in POOLS]
    key = ["job_type", "scale_factor"]
    measured = csv_table.read(folder / "isolated_throughputs.csv", [*key, *models], ()).rows
    rates = {tuple(row.cells[column] for column in key): row.cells for row in measured}
    trace = folder / "trace_physical_max_min_fairness.csv"
    tasks = []
    for _, job in csv_table.read(trace, [*key, "total_steps", "arrival_time_s"], ()).rows:
        steps = {model.upper(): float(rates[job["job_type"], job["scale_factor"]][model]) for model in models}
        hours = int(job["total_steps"]) / steps[REFERENCE] / 3600
        speeds = {model: rate / steps[REFERENCE] for model, rate in steps.items()}
        arrival = float(job["arrival_time_s"]) / 3600
        tasks.append(Task(job["job_type"], hours, speeds, arrival, int(job["scale_factor"])))
    return tasks


def run(data: Path) -> None:
    trace = gavel(data / "gavel")
    batch = [replace(task, arrival=0) for task in trace]
    decay = [["jobs, and how far estimates are off", *_OBJECTIVES]]
    for title, tasks, pools, seeds in [
        ("The study", study, STUDY_POOLS, STUDY_SEEDS),
        ("Gavel, with arrivals", lambda _: trace, POOLS, STUDY_SEEDS[:1]),
        ("Gavel, as a batch", lambda _: batch, POOLS, STUDY_SEEDS[:1]),
    ]:
        exact = compare(tasks, pools, POLICIES, seeds)
        newest_first = compare(tasks, pools[::-1], [BASELINE], seeds)[BASELINE]
        shown = {**exact, f"{BASELINE}, newest first": newest_first}
        print(f"{title}: hours on {','.join(map(str, pools))}\n\n{table(shown)}\n", flush=True)
        baseline = means(exact)[BASELINE]  # it reads no estimate
        for error in _ERRORS:
            cells = [
                f"{each.makespan / baseline.makespan - 1:+.0%} / "
                f"{each.mean_completion / baseline.mean_completion - 1:+.0%}"
                for each in means(compare(tasks, pools, _OBJECTIVES, STUDY_SEEDS, error)).values()
            ]
            decay.append([f"{title}, by up to {error} times", *cells])
    print(f"Makespan / mean completion against {BASELINE}\n", *drawing.aligned(decay), sep="\n")
