"""`reberth simulate mixed-gpus`: its figures, and its event loop."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from reberth.cli.main import app
from reberth.simulation.mixed.comparison import Figures
from reberth.simulation.mixed.policies import POLICIES
from reberth.simulation.mixed.replay import replay
from reberth.simulation.mixed.workload import STUDY_POOLS, NodePool, Task, misstated, study
from tests.support.sampling import SAMPLING

EXAMPLE = [str(Path(__file__).parents[3] / "examples" / "jobs.csv"), "--nodes", "K80=1x4,V100=1x4"]


def simulate(*arguments):
    return CliRunner().invoke(app, ["simulate", "mixed-gpus", *arguments])


def figures(*arguments, policies=()):
    result = simulate(*arguments, "-o", "json", *(f"--policy={name}" for name in policies))
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_studys_table_is_reproduced_to_the_decimal():
    table = {
        "first-free": [229.9, 61.5, 119.5],
        "fastest-only": [253.0, 106.7, 204.2],
        "earliest-finish": [168.8, 55.3, 108.1],
        "longest-first": [128.7, 88.5, 112.0],
    }
    found = figures(policies=table)
    assert {name: [round(value, 1) for value in row.values()] for name, row in found.items()} == table


def test_each_objective_comes_close_to_its_limit_on_the_studys_jobs():
    if SAMPLING:  # the limits hold for the mean of all seeds, so a sample is set against a simple policy
        found = figures("--seeds=2", policies=["min-mean-completion", "min-makespan", "earliest-finish"])
        assert min(found, key=lambda name: found[name]["mean_completion"]) == "min-mean-completion"
        assert min(found, key=lambda name: found[name]["makespan"]) == "min-makespan"
        return
    found = figures(policies=["min-mean-completion", "min-makespan"])
    assert 31.2 <= found["min-mean-completion"]["mean_completion"] <= 32.0
    assert 118.6 <= found["min-makespan"]["makespan"] <= 122


def test_example_gives_json_a_table_and_a_plot(tmp_path):
    found = figures(*EXAMPLE)
    text = simulate(*EXAMPLE, "--plot", str(tmp_path / "plot.svg")).stdout

    keys = ["makespan", "mean_completion", "p95_completion"]
    assert {name: list(row) for name, row in found.items()} == dict.fromkeys(POLICIES, keys)
    assert found["min-mean-completion"]["mean_completion"] < found["first-free"]["mean_completion"]
    drawn = list(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert all(drawn.count(name) == 3 and name in text for name in POLICIES)


def test_error_is_seeded_and_bounded_and_leaves_true_durations_alone():
    factors = [task.misstated_by for task in misstated(study(1), 2, seed=1)]
    assert 0.5 <= min(factors) < 0.55 < 1.8 < max(factors) <= 2

    exact, wrong, again = (figures(*EXAMPLE, "--seeds=5", f"--error={error}") for error in (1, 4, 4))
    assert wrong == again
    assert wrong["first-free"] == pytest.approx(exact["first-free"])
    assert wrong["min-makespan"] != pytest.approx(exact["min-makespan"])


@pytest.mark.parametrize(
    ("jobs", "gpus", "nodes", "makespan"),
    [([(1, 3), (4, 1), (3, 3), (5, 2), (4, 2), (5, 3)], 4, 1, 14), ([(9, 1), *[(2, 2)] * 4], 2, 2, 9)],
    ids=["most GPUs first", "longest first"],
)
def test_min_makespan_takes_the_order_that_ends_sooner(jobs, gpus, nodes, makespan):
    tasks = [Task("job", duration, {"A": 1}, gpus=needed) for duration, needed in jobs]
    runs = replay(tasks, [NodePool("A", nodes, gpus)], POLICIES["min-makespan"]())
    assert Figures.of(runs).makespan == makespan


def test_completion_counts_from_arrival():
    tasks = [Task("first", 8, {"A": 2}, arrival=100), Task("second", 2, {"A": 1}, arrival=101)]
    assert Figures.of(replay(tasks, [NodePool("A", 1, 1)], POLICIES["arrival-order"]())) == (6, 4.5, 5)


@pytest.mark.parametrize("policy", POLICIES)
def test_no_policy_sees_true_durations_or_later_arrivals(policy):
    tasks = study(1)[:60]
    longer = [replace(task, duration=task.duration * 2, misstated_by=0.5) for task in tasks]
    later = [replace(task, arrival=0.01) for task in study(2)[:60]]

    def first_moves(tasks):
        runs = replay(tasks, STUDY_POOLS, POLICIES[policy]())
        return [(run.task.name, run.host) for run in runs if run.start == 0]

    assert first_moves(tasks) == first_moves(longer + later) != []


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--policy", "best"], "no policy 'best'"),
        (["--error", "0.2"], "--error is 0.2"),
        (["--error", "nan"], "--error is nan"),
        (["--plot", "plot.png"], ".svg"),
        (["--nodes", "A=8"], "Write V100=4x8"),
        (["--nodes", "A=0x8"], "a node or more"),
        (["--nodes", "A=100000x8"], "the most is 1,000"),
        (["--nodes", "H100=1x8"], "For H100, give a file"),
        (EXAMPLE[:1], "Say which nodes"),
        (["absent.csv", *EXAMPLE[1:]], "cannot read absent.csv"),
    ],
)
def test_bad_argument_is_named(arguments, complaint):
    result = simulate(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr
