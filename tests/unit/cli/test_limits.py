"""Numbers that flags may not have, the memory that a file takes, and an installed controller's arguments."""

import json
import re
import tracemalloc

import pytest
import typer
from typer.testing import CliRunner

from reberth.api import names
from reberth.cli.main import app
from reberth.views.installation import saved_installation
from reberth.views.saved.cluster import read_saved
from reberth_controller.main import app as controller
from reberth_extender.main import command as extender
from tests.support import build
from tests.support.cli import complaint, planned

CLUSTER = [build.node("n1"), build.pod("waiting")]
NEEDS = {"plan": ["n1"], "drain": ["n1"], "defrag": ["--free-nodes=1"], "roll": ["-l", "pool"]}
IGNORED = {"--grace-period", "--skip-wait-for-delete-timeout", "--chunk-size"}  # kubectl's, of no effect here


def numeric_flags(program, command, path=()):
    for name, below in getattr(command, "commands", {}).items():
        yield from numeric_flags(program, below, (*path, name))
    for parameter in command.params:
        if (
            re.search(r"\b(int|float)\b", str(parameter.type_descriptor.annotation))
            and parameter.opts[0] not in IGNORED
        ):
            yield pytest.param(program, path, parameter.opts[0], id=" ".join([*path, parameter.opts[0]]))


FLAGS = [
    flag for each in (app, controller, extender) for flag in numeric_flags(each, typer.main.get_command(each))
]


@pytest.mark.parametrize(("program", "path", "flag"), FLAGS)
def test_no_numeric_flag_takes_an_infinite_or_negative_number_or_nan(program, path, flag):
    for value in "inf", "nan", "-1":
        arguments = [*path, *NEEDS.get("".join(path), ()), f"{flag}={value}"]
        result = CliRunner().invoke(program, arguments, catch_exceptions=False)
        assert (result.exit_code, flag in result.stderr) == (2, True), result.output


def test_a_small_file_takes_little_memory(tmp_path):
    (path := tmp_path / "cluster.json").write_text(json.dumps(CLUSTER))
    planned("n1", "-f", path)  # for the imports
    tracemalloc.start()
    try:
        planned("n1", "-f", path)
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


def test_a_csv_is_read_no_further_than_its_limit(tmp_path):
    (path := tmp_path / "jobs.csv").write_text("job,duration,A\n" + "a,1,1\n" * 6000 + '"broken')
    assert "the most is 5,000" in complaint("simulate", "mixed-gpus", path, "--nodes", "A=1x8")


def installed(**fields):
    spec = {"containers": [build.container(**fields)]}
    deployment = build.deployment(names.CONTROLLER_DEPLOYMENT, namespace=names.DEFAULT_NAMESPACE, spec=spec)
    return json.dumps([*CLUSTER, deployment])


def test_the_controllers_flags_are_read_however_their_values_are_given(tmp_path):
    text = installed(
        command=["reberth-controller", "--max-draining-nodes", "3"],
        args=[
            *("--planning-seconds=30", "--allow-recreate", "--planning-seconds", "60"),
            *("--gpu-resource", "amd.com/gpu", "--gpu-model-label", "$(LABEL)"),
            *("--pod-rules", '[{"action": "Skip", "ownerKinds": ["Job"]}]'),
        ],
        env=[{"name": "LABEL", "value": "example.com/model"}],
    )
    (path := tmp_path / "cluster.json").write_text(text)
    found = saved_installation(read_saved([str(path)]), None)
    assert (found.max_draining_nodes, found.planning_time, found.may_recreate) == (3, 60, True)
    assert (found.gpu_resources, found.model_label) == (("amd.com/gpu",), "example.com/model")
    assert [rule.action for rule in found.pod_rules] == ["Skip"]


def test_a_flag_of_the_controller_that_cannot_be_read_is_named():
    line = complaint("plan", "n1", "-f", "-", stdin=installed(args=["--planning-seconds", "nan"]))
    assert "Cannot read --planning-seconds of the Deployment reberth-system/reberth-controller" in line
