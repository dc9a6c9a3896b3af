"""Each node's verdict is that of `reberth plan`."""

import itertools
import json
import time

import pytest

from reberth.api.nodedrain import NodeDrainOptions
from reberth.views import Failure
from reberth.views.report import read_report
from reberth.views.report.processes import in_processes
from reberth.views.source import Source
from tests.support import build
from tests.support.cli import complaint
from tests.support.gangs.fleet import NODES, RULES, laid_out
from tests.unit.report.scene import follow, nodes, plan, report, running, text

RESTART = ["--gangs", "Restart"]
EXTRA = ["--max-extra-moves", "8", "--assume-consent"]
FLAGS = {
    "default": [],
    "restart": RESTART,
    "extra moves": [*RESTART, *EXTRA, "--pod-rules", json.dumps(RULES)],
    "partial": ["--gangs", "Wait", "--allow-partial"],
}


@pytest.mark.parametrize("case", FLAGS)
def test_fleet_agrees_with_plan_and_every_way_out_works(fleet, case):
    objects, flags = laid_out(fleet, seed=len(case)), FLAGS[case]

    entries = report(objects, *flags)["nodes"]

    assert [entry["name"] for entry in entries] == sorted(NODES)
    for entry in entries:
        status = plan(objects, entry["name"], *flags)
        assert (entry["restarts"], entry["blockers"]) == (status["restarts"], status["blockers"])
        assert entry["drainable"] == (not status["blockers"])
        if not entry["drainable"]:
            follow(objects, entry, *flags)


def test_partial_plan_is_not_drainable():
    objects = [*nodes(a=8, b=2), running("small", "a", gpu=2), running("large", "a", gpu=6)]
    (entry,) = report(objects, "a", "--allow-partial")["nodes"]
    assert (entry["drainable"], entry["verdict"], entry["restarts"]) == (False, "Blocked", 1)


def crowded():
    """a's pod fits only if b's goes to c."""
    return [*nodes(a=8, b=8, c=2), running("large", "a", gpu=8), running("small", "b", gpu=2)]


def test_search_that_runs_out_of_time_is_undecided_and_pins_nothing(fleet):
    found = report(laid_out(fleet, seed=1), *RESTART, *EXTRA, "--planning-seconds", "0")
    undecided = [entry for entry in found["nodes"] if entry["verdict"] == "Undecided"]
    assert {(entry["drainable"], entry["blockers"][0]["reason"]) for entry in undecided} == {
        (False, "OutOfTime")
    }
    assert "OutOfTime" not in [ranked["reason"] for ranked in found["blockers"]]


def test_past_the_time_limit_each_node_still_has_a_verdict_and_none_is_wrongly_blocked(monkeypatch):
    hours = itertools.count(step=3600)
    monkeypatch.setattr("reberth.views.report.verdicts.time", Clock(lambda: time.monotonic() + next(hours)))
    found = json.loads(text(crowded(), "-o", "json", *EXTRA))
    assert [entry["verdict"] for entry in found["nodes"]] == ["Undecided", "Drainable", "Drainable"]
    assert "--time-limit" in found["nodes"][0]["blockers"][0]["message"]


class Clock:
    def __init__(self, monotonic):
        self.monotonic = monotonic


def test_search_that_was_cut_short_is_run_again_for_longer(fleet, monkeypatch):
    objects, chosen = laid_out(fleet, seed=1), ["-l", "pool=h100", *RESTART, *EXTRA]
    unhurried = report(objects, *chosen)["nodes"]
    monkeypatch.setattr("reberth.views.report.verdicts._FIRST_SECONDS", 1e-6)
    assert report(objects, *chosen)["nodes"] == unhurried


def test_names_and_a_selector_choose_the_nodes_but_not_the_targets():
    objects = [*crowded(), build.node("cpu", gpu=0, labels={"pool": "cpu"})]
    assert [(e["name"], e["drainable"]) for e in report(objects, "node/b")["nodes"]] == [("b", True)]
    assert [(e["name"], e["gpus"]) for e in report(objects, "-l", "pool=cpu")["nodes"]] == [("cpu", 0)]


def test_bad_input_and_a_missing_cluster_get_one_line():
    def refused(*arguments):
        return complaint("report", "-f", "-", *arguments, stdin=json.dumps(crowded()))

    assert "kubeconfig" in complaint("report")
    assert "There is no node d" in refused("d")
    assert "No node matches" in refused("-l", "pool=x")
    assert "one or the other" in refused("a", "-l", "pool=x")
    assert "--time-limit" in refused("--time-limit", "soon")
    assert "--max-extra-moves" in refused("--max-extra-moves", "999")


def test_progress_is_told_each_stage_and_can_end_the_report(tmp_path):
    (path := tmp_path / "cluster.json").write_text(json.dumps(crowded()))
    source, heard = Source(files=[str(path)]), []

    read_report(source, NodeDrainOptions(), progress=lambda *update: heard.append(update))

    assert {("Planning a drain of each node", 2, 3), ("Checking ways out", 0, 1)} <= set(heard)

    def cancel(stage, done, total):
        if done:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        read_report(source, NodeDrainOptions(), progress=cancel)


def test_several_processes_give_the_same_report_as_one():
    objects = [build.node(f"n{i:03}") for i in range(120)]
    objects += [running(f"p{i}", f"n{i:03}", gpu=8 - i % 5) for i in range(120)]
    alone = report(objects, "--processes", "1")
    assert {entry["verdict"] for entry in alone["nodes"]} == {"Drainable", "Blocked"}
    assert report(objects, "--processes", "2") == alone


def test_error_in_a_process_is_raised_and_its_death_is_a_failure():
    def dies(progress):
        raise SystemExit

    with pytest.raises(ZeroDivisionError):
        in_processes([lambda progress: 1, lambda progress: 1 / 0], print)
    with pytest.raises(Failure, match="--processes 1"):
        in_processes([dies], print)
