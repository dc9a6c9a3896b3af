"""GPU demand refused under churn on the openb trace, when the planner may move pods to admit one.

Nothing is timed, so every machine prints the same figures.
"""

from pathlib import Path

from reberth.simulation import openb, report, workload
from reberth.simulation.churn import BASELINE, compare
from reberth.simulation.policies import POLICIES, defragmenting


def run(data: Path) -> None:
    folder = data / "openb"
    policies = [POLICIES[BASELINE], *map(defragmenting, (2, 4, 8))]
    workloads = [workload.from_trace(folder, name) for name in openb.pod_lists(folder) or ["default"]]
    print(report.table([compare(each, policies, range(10)) for each in workloads]))
