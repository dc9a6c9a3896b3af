"""The report as text."""

import json
import re
import sys

from reberth.api import names
from reberth.cli.render.report import showing_progress
from tests.support import build
from tests.support.cli import reberth
from tests.support.gangs.fleet import NODES, laid_out
from tests.unit.report.scene import nodes, running, text, waiting


def fits_one_screen(page):
    return len(page.splitlines()) <= 40 and max(map(len, page.splitlines())) <= 100


def test_fleet_fits_one_screen_and_all_lists_each_node(fleet):
    objects = laid_out(fleet, seed=1)
    page, everything = text(objects), text(objects, "--all")
    assert fits_one_screen(page)
    assert "2 changes: --gangs Restart; add a node like it" in page
    assert "If every pod consented, a Defrag would free" in page
    assert re.findall(r"^(\S+): (?:can be drained|blocked)", everything, re.MULTILINE) == sorted(NODES)


def test_many_unlike_nodes_with_long_names_fit_one_screen():
    objects = []
    for i in range(90):
        name = f"{'long-' * 30}{i}"
        objects.append(build.node(name, labels={names.MODEL_LABEL: f"{'model-' * 9}{i % 30}"}))
        objects.append(pod := running(f"pod-{i}", name, f"Kind{i % 20}", gpu=3))
        pod["metadata"]["ownerReferences"][0]["apiVersion"] = "example.com/v1"
        objects.append(waiting(f"waiting-{i}", gpu=8))

    page = text(objects)

    assert fits_one_screen(page)
    assert "Other changes" in page
    assert "more models" in page


def test_named_node_gets_its_blockers_and_the_flags_to_copy():
    scratch = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
    page = text([*nodes(a=8, b=8), running("web", "a", spec=scratch)], "a")
    assert "EmptyDirData: ml/web would lose the data" in page
    assert "Way out, with 1 restart: --delete-emptydir-data" in page


def test_control_characters_do_not_reach_the_terminal():
    evil = "x\x1b[2J\x07\x9b"
    objects = [build.node(f"n{i}", labels={names.MODEL_LABEL: evil}) for i in range(5)]
    objects += [running(f"p{i}", f"n{i}", gpu=4) for i in range(4)]
    objects.append(running("member", "n4", labels={names.GANG_LABEL: evil}))
    objects.append(waiting("late", gpu=8, labels={names.GANG_LABEL: evil}))
    for flags in [], ["--all"]:
        page = text(objects, *flags)
        assert "x [2J" in page
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", page)


def test_cluster_with_no_gpus_says_nothing_of_a_defrag():
    page = text([*nodes(a=0, b=0), running("web", "a")])
    assert page.startswith("2 of 2 nodes can be drained now")
    assert "Defrag" not in page


def test_progress_is_a_few_plain_lines_beside_clean_json():
    result = reberth("report", "-f", "-", "-ojson", stdin=json.dumps([*nodes(a=8), running("web", "a")]))
    assert len(json.loads(result.stdout)["nodes"]) == 1
    assert result.stderr.splitlines() == ["Planning a drain of each node...", "Checking ways out..."]


def test_progress_on_a_terminal_is_one_line_that_is_erased(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with showing_progress() as progress:
        progress("Planning", 10, 1000)
    assert capsys.readouterr().err == "\r\x1b[KPlanning: 10 of 1,000\r\x1b[K"
