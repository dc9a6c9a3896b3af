"""GpuProfiles in saved files, and the label that names a node's model."""

import json

import pytest
import yaml

from reberth.api import names
from reberth.views.saved.shapes import SAVE_PROFILES
from tests.support import build
from tests.support.cli import complaint, planned, reberth

LABEL = "example.com/model"
FLAG = f"--gpu-model-label={LABEL}"
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "train", "uid": "u", "controller": True}


def saved(*others, **spec):
    nodes = [build.node(name, labels={LABEL: model}) for name, model in (("n1", "A100"), ("n2", "T4"))]
    running, waiting = build.pod("train", node="n1", gpu=8), build.pod("next", gpu=1)
    running["metadata"]["ownerReferences"] = [OWNER]
    profile = {"apiVersion": names.API_VERSION, "kind": "GpuProfile", "metadata": {"name": "all"}}
    profiles = [{**profile, "spec": {"podSelector": {}, **spec}}] if spec else []
    return yaml.safe_dump_all([*nodes, running, waiting, *profiles, *others])


def test_the_label_comes_from_the_flag_or_else_from_the_controller():
    controller = build.deployment("reberth-controller", namespace=names.DEFAULT_NAMESPACE)
    controller["spec"]["template"]["spec"]["containers"][0]["args"] = [FLAG]

    def reasons(others, *flags):
        text = saved(*others, speeds={"T4": 0.0, "A100": 1.5})
        top = json.loads(reberth("top", "-o", "json", "-f", "-", *flags, stdin=text).stdout)
        blockers = planned("n1", "-f", "-", *flags, stdin=text)["blockers"]
        return [blocker["reason"] for blocker in blockers], "speed 0 on T4" in top["waiting"][0]["message"]

    assert reasons([], FLAG) == reasons([controller]) == (["GpuModel"], True)
    assert reasons([]) == reasons([controller], "--gpu-model-label=other") == ([], False)
    assert SAVE_PROFILES in planned("n1", "-f", "-", FLAG, stdin=saved())["warnings"][-1]
    assert "not the key of a label" in complaint("top", "-f", "-", "--gpu-model-label=a/b/c")
    assert "needs --dry-run" in complaint("defrag", "--free-nodes=1", FLAG)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"speeds": {"T4": -1}}, "the speed on T4 is -1"),
        ({"speeds": {"T4": "fast"}}, "the speed on T4 is 'fast'"),
        ({"speeds": {"-": 1}}, "not the name of a model"),
        ({"speeds": ["T4"]}, "spec.speeds"),
        ({"speeds": {"T4": 1}, "podSelector": None}, "spec.podSelector"),
    ],
)
def test_a_malformed_profile_is_named_with_its_fault(spec, cause):
    line = complaint("plan", "n1", "-f", "-", stdin=saved(**spec))
    assert "GpuProfile all" in line
    assert cause in line
