"""`reberth roll --dry-run` on saved files, and the command's own errors."""

import json
import re

import pytest
from typer.main import get_command

from reberth.cli.main import app
from tests.support import build
from tests.support.cli import complaint, reberth
from tests.support.fake.cluster import FakeCluster
from tests.unit.rollouts.scene import full_gang


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    with FakeCluster() as fake:
        full_gang(fake)
        fake.add(build.node("n4", labels={"pool": "a"}))
        objects = [obj for kind in fake.server.kinds for obj in fake.server.list(kind)]
    (path := tmp_path_factory.mktemp("roll") / "cluster.json").write_text(json.dumps(objects))
    return "roll", "-l", "pool=a", "--dry-run", "-f", path


def test_json_has_the_pods_the_restarts_and_each_node_in_one_step(saved):
    result = reberth(*saved, "--gangs=Restart", "--max-unavailable=50%", "-o", "json")
    status = json.loads(result.stdout)
    assert (result.exit_code, status["pods"], status["restarts"], status["drainLoopRestarts"]) == (
        0,
        3,
        9,
        12,
    )
    assert sorted(node for step in status["steps"] for node in step["nodes"]) == ["n1", "n2", "n3", "n4"]
    assert sum(step["restarts"] for step in status["steps"]) == 9


def test_text_shows_the_steps_and_each_workload_beside_a_drain_loop(saved):
    result = reberth(*saved, "--gangs=Restart", "--max-unavailable=4", "--when-no-room=Pause", "--", "unused")
    text = re.sub(" +", " ", result.stdout)
    assert "1 n1 n2 n3 n4 3 pauses PyTorchJob default/train" in text
    assert "PyTorchJob default/train 3 3 12" in text


def test_pods_that_would_be_waited_for_are_named_and_the_exit_code_is_1(saved):
    result = reberth(*saved)
    assert result.exit_code == 1
    assert all(f"default/train-{role}" in result.stdout for role in ("master-0", "worker-0", "worker-1"))
    assert result.stdout.count("waits first") == 3


def test_it_takes_every_flag_of_plan():
    flags = {
        name: {o for p in command.params for o in p.opts}
        for name, command in get_command(app).commands.items()
    }
    assert flags["plan"] - flags["roll"] == {"nodes"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--dry-run", "Select the pool with -l"),
        ("-l pool=a --max-unavailable 0", "--max-unavailable: '0' is neither"),
        ("-l pool=a --max-unavailable 101%", "--max-unavailable: '101%' is neither"),
        ("-l pool=a --maintenance-timeout 0", "--maintenance-timeout must be above zero"),
        ("-l pool=a --max-extra-moves 999", "--max-extra-moves"),
        ("-l pool=a -f cluster.json", "--filename needs --dry-run"),
        ("-l pool=a --assume-consent", "--assume-consent needs --dry-run"),
        ("-l pool=a -- ./no-such-script", "Cannot run ./no-such-script"),
        ("-l pool=a --name Bad_Name", "--name: 'Bad_Name' is not a name"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_flag(arguments, words):
    assert words in complaint("roll", *arguments.split())


def test_a_selector_that_matches_no_node_is_an_error(saved):
    assert "No node matches" in complaint(*saved, "-l", "pool=b")
