"""A slice of the soak. `make soak` runs all of it."""

from tests.integration.drain.scenes import allow_surges
from tests.soak.batch import run_batch
from tests.soak.faults import fault_for
from tests.soak.history import phase_of
from tests.soak.scenario import batches, generate


def is_quick(scenario):
    """No time-out to sit out, and no Job, whose replacement comes after ten seconds.

    The shared control plane has no stand-in operators, so a gang has to be a labelled one.
    """
    if scenario.gang and not scenario.gang.kind.startswith("labelled"):
        return False
    fault = fault_for(scenario)
    sits_out = (fault and fault.timeout) or scenario.uses("Wait")
    return not sits_out and all(workload.kind != "Job" for workload in scenario.workloads)


def test_a_dozen_drains_under_churn_and_faults_keep_every_promise(cluster):
    [scenarios] = batches(seed=21, drains=12, size=12, only=is_quick)
    allow_surges(cluster)

    plays = run_batch(cluster, scenarios)

    assert not any(play.breaches for play in plays), "\n".join(p.report() for p in plays if p.breaches)
    phases = {
        drain.get("status", {}).get("phase") for play in plays for drain in play.history.drains.values()
    }
    assert {"Succeeded", "Refused"} <= phases
    shuffled = {(run["kind"], phase_of(run)) for play in plays for run in play.history.shuffles.values()}
    assert {("Defrag", "Succeeded"), ("NodeDrain", "Succeeded")} <= shuffled
    assert any(phase_of(run) == "Succeeded" for play in plays for run in play.history.gang_drains.values())
    assert any(play.fault for play in plays)


def test_a_seed_names_one_scenario_whatever_its_batch():
    groups = batches(seed=3, drains=20, size=5)
    assert len(groups) == 4
    assert all(scenario == generate(scenario.seed) for group in groups for scenario in group)
