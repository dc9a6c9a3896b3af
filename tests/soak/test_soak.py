"""A slice of the soak. `make soak` runs all of it."""

from collections import Counter

from reberth.sandbox.control_plane import FIRST_WITH_DRA
from tests.integration.drain.scenes import allow_surges
from tests.soak.batch import run_batch
from tests.soak.devices import COUNTS, POOLS, UNLIKE_GPUS, suits
from tests.soak.faults import fault_for
from tests.soak.generator import batches, generate, rollout_batches
from tests.soak.history import phase_of
from tests.soak.maintenance import FAILS, SILENT
from tests.soak.options import EVICTIONS, REPAIR, options_of
from tests.soak.rules.rollout_rules import failures, paused_a_gang


def is_quick(scenario):
    """No time-out to sit out, and no Job, whose replacement comes after ten seconds.

    The shared control plane has no stand-in operators, so a gang has to be a labelled one.
    """
    if scenario.gang and not scenario.gang.kind.startswith("labelled"):
        return False
    fault = fault_for(scenario)
    sits_out = (fault and fault.timeout) or scenario.uses("Wait") or SILENT in scenario.answers.values()
    return not sits_out and all(workload.kind != "Job" for workload in scenario.workloads)


def a_rollout(test):
    """Returns the first quick one that passes the test, has three nodes, and is not cancelled."""

    def is_wanted(scenario):
        fault = fault_for(scenario)
        is_cancelled = fault and fault.name == "rollout deleted"
        return is_quick(scenario) and len(scenario.answers) == 3 and not is_cancelled and test(scenario)

    [[scenario]] = rollout_batches(seed=21, rollouts=1, size=1, only=is_wanted, claims=False)
    return scenario


def a_plain_drain(test, asked_by=None, **keywords):
    """Returns the first quick one that passes the test and has one drain, with no option and no fault."""

    def is_wanted(scenario):
        usual = ["allowPartial", "Immediately"] if asked_by == REPAIR else []
        is_plain = scenario.meant_for and [options_of(spec) for spec in scenario.drains.values()] == [usual]
        return (
            is_plain
            and scenario.asked_by == asked_by
            and is_quick(scenario)
            and not fault_for(scenario)
            and test(scenario)
        )

    [[scenario]] = batches(seed=22, drains=1, size=1, only=is_wanted, **keywords)
    return scenario


def test_a_dozen_drains_and_two_rollouts_under_churn_and_faults_keep_every_promise(cluster):
    [scenarios] = batches(seed=21, drains=12, size=12, only=is_quick, claims=False)
    # The others are refused or not as the churn has it, and a bare pod always is.
    scenarios.append(a_plain_drain(lambda s: any(w.kind == "Pod" for w in s.moved), claims=False))
    scenarios += [a_plain_drain(bool, asked_by, claims=False) for asked_by in (REPAIR, EVICTIONS)]
    if cluster.sandbox.binaries.version >= FIRST_WITH_DRA:
        scenarios += [a_plain_drain(lambda s, pool=pool: s.dra == pool) for pool in (COUNTS, UNLIKE_GPUS)]
    scenarios += [
        a_rollout(lambda s: s.gang and s.gang.gpu == 8 and len(s.gang.on) == len(s.nodes)),
        a_rollout(lambda s: FAILS in s.answers.values() and any(w.budget for w in s.workloads)),
    ]
    allow_surges(cluster)

    plays = run_batch(cluster, scenarios)

    assert not any(play.breaches for play in plays), "\n".join(p.report() for p in plays if p.breaches)
    *plays, pausing, failing = plays
    assert paused_a_gang(pausing.history)
    assert failures(failing.history)
    phases = {
        drain.get("status", {}).get("phase") for play in plays for drain in play.history.drains.values()
    }
    assert {"Succeeded", "Refused"} <= phases
    shuffled = {(run["kind"], phase_of(run)) for play in plays for run in play.history.shuffles.values()}
    assert {("Defrag", "Succeeded"), ("NodeDrain", "Succeeded")} <= shuffled
    assert any(phase_of(run) == "Succeeded" for play in plays for run in play.history.gang_drains.values())
    creators = {name.partition("-")[0] for play in plays for name in play.history.runs}
    assert {"repair", "evict"} <= creators
    assert any(play.fault for play in plays)
    assert all(play.history.evictions() for play in plays if play.scenario.dra)


def test_a_seed_names_one_scenario_whatever_its_batch():
    groups = batches(seed=3, drains=20, size=5)
    groups += rollout_batches(seed=3, rollouts=7, size=5)
    assert len(groups) == 6
    assert all(scenario == generate(scenario.seed) for group in groups for scenario in group)


def test_every_kind_of_pool_is_drawn_but_none_where_dra_is_not_served():
    assert {generate(seed).dra for seed in range(100)} == {None, *POOLS}
    assert not any(generate(seed, claims=False).devices for seed in range(100))


def test_each_first_pod_has_devices_of_its_own_that_suit_it():
    for scenario in map(generate, (*range(200), *range(9_000, 9_050))):
        taken = Counter()
        for workload in scenario.workloads:
            for index, node in enumerate(workload.on):
                minors = scenario.first_devices.get((workload.name, index), ())
                assert len(minors) == workload.gpu * (node in scenario.devices)
                assert all(suits(workload.model, scenario.devices[node][minor]) for minor in minors)
                taken.update((node, minor) for minor in minors)
        assert set(taken.values()) <= {1}
