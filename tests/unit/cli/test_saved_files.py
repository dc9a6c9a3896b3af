"""`reberth plan -f`, and the options that need no cluster."""

import json
import subprocess
import sys

import pytest
import yaml

from reberth.api.nodedrain import NodeDrainSpec
from reberth.cli.options.drain import DrainOptions
from reberth.views import syntax
from reberth.views.saved import documents
from reberth.views.saved.shapes import SAVE_COMMAND
from tests.support import build
from tests.support.cli import complaint, planned, reberth


def owned(name, kind, owner, **keywords):
    pod = build.pod(name, node="n1", namespace="ml", **keywords)
    version = "batch/v1" if kind == "Job" else "apps/v1"
    reference = {"apiVersion": version, "kind": kind, "name": owner, "uid": owner, "controller": True}
    pod["metadata"] |= {"uid": name, "ownerReferences": [reference]}
    return pod | {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def listed(items, kind="List"):
    return {"apiVersion": "v1", "items": items, "kind": kind}


def typed(items):
    bare = [{key: item[key] for key in ("metadata", "spec", "status")} for item in items]
    return json.dumps(listed(bare, f"{items[0]['kind']}List"))


DATA = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
NODES = [build.node("n1", gpu=8), build.node("n2", gpu=4), build.node("n3", gpu=3)]
PODS = [
    owned("web-abc-1", "ReplicaSet", "web-abc", gpu=3, labels={"pod-template-hash": "abc"}),
    owned("db-0", "StatefulSet", "db", gpu=2, spec=DATA),
    owned("train-1", "Job", "train", gpu=2),
]
IDLE = [
    {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "none", "namespace": "ml"}},
    build.node_drain("n2") | {"metadata": {"generateName": "drain-"}},
]
JSON, YAML = json.dumps(listed(NODES + PODS), indent=2), yaml.safe_dump(listed(NODES + PODS))
FORMS = {
    "json": JSON.encode(),
    "with manifests that bear on no plan": json.dumps(listed(NODES + PODS + IDLE)).encode(),
    "yaml": YAML.encode(),
    "crlf and a bom": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": JSON.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no bom": YAML.encode("utf-16-be"),
    "documents": yaml.safe_dump_all([None, *NODES, *PODS]).encode(),
    "joined json": b"".join(json.dumps(item).encode("utf-8-sig") for item in PODS + NODES),
    "appended yaml": (yaml.safe_dump(listed(NODES)) + yaml.safe_dump(listed(PODS))).encode(),
    "typed lists": (typed(NODES) + typed(PODS)).encode(),
    "an array": json.dumps(NODES + PODS).encode(),
    "saved twice": (JSON + JSON).encode(),
}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
BROKEN = {
    "stdin is empty": "",
    "line 9, column 1: not JSON: it is cut short": "".join(JSON.splitlines(True)[:8]),
    "line 1: the list has no kind, so the file may be cut short": YAML[: YAML.index("- apiVersion", 99)],
    "line 2, column 5: not YAML": "a: b\nc: d: e\n",
    "line 2: not UTF-8 text": b"a: b\nc: \xff\n",
    "line 18: aliases expand": BOMB,
    "line 1: the alias *a has no anchor": "&a [*a]",
    "line 1: nested more than 100 deep": "[" * 500,
    "line 1: the document is nested too deeply": '{"a":' * 200_000,
    "line 3: the key 'b' is there twice": "a:\n  b: 1\n  b: 2\n",
    "line 1: not a Kubernetes object": "NAME   STATUS\nn1     Ready\n",
    "items[0], Node n1: ": JSON.replace('"512Gi"', '"lots"'),
    "items[0], Job j: Object missing required field `spec`": '[{"kind": "Job", "metadata": {"name": "j"}}]',
    "items[4], Pod db 0: ": JSON.replace("db-0", "db 0"),
    "items[3]: 'pod' is not a kind": YAML.replace("kind: Pod", "kind: pod", 1),
    "There is no Pod in stdin": json.dumps(listed(NODES)),
    "one page of a longer list": json.dumps(listed(NODES) | {"metadata": {"continue": "x"}}),
}


@pytest.mark.parametrize("form", FORMS)
def test_nodes_and_pods_alone_give_the_one_plan_however_they_were_saved(form):
    status = planned("n1", "-f", "-", stdin=FORMS[form])
    assert {move["pod"]: (move["targetNode"], move["workload"]) for move in status["moves"]} == {
        "web-abc-1": ("n3", "Deployment/web"),
        "db-0": ("n2", "StatefulSet/db"),
        "train-1": ("n2", "Job/train"),
    }


def test_it_shows_the_moves_and_says_what_the_files_lack(tmp_path):
    (tmp_path / "nodes").write_text(typed(NODES))
    result = reberth("plan", "node/n1", "-f", tmp_path / "nodes", "-f", "-", stdin=typed(PODS))
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert "ml/web-abc-1 3 Move n1 n3" in lines
    assert lines[lines.index("After") + 1].endswith("0 used 0 held 8 free cordoned")
    for kind in "ReplicaSets", "StatefulSets", "Jobs", "PodDisruptionBudgets", "PersistentVolumeClaims":
        assert f"The file has no {kind}; assumed" in result.stdout
    assert max(len(line) for line in result.stdout.splitlines() if "free" in line) < 80
    assert "pods of ml only" in result.stdout
    assert SAVE_COMMAND in result.stdout


def test_an_owner_that_is_missing_from_a_saved_kind_is_taken_as_deleted():
    jobs = {"apiVersion": "batch/v1", "kind": "JobList", "items": []}
    status = planned("n1", "-f", "-", stdin=JSON + json.dumps(jobs))
    assert [(found["pod"], found["reason"]) for found in status["blockers"]] == [
        ("train-1", "WouldNotBeReplaced")
    ]


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_gets_one_line_that_names_the_place(message):
    assert message in complaint("plan", "n1", "-f", "-", stdin=BROKEN[message])


def test_a_node_whose_readiness_was_not_saved_is_named():
    status = planned("n1", "-f", "-", stdin=JSON.replace('"Ready"', '"ready"'))
    assert "The file has no Ready condition for n1 and 2 more; assumed Ready." in status["warnings"]
    assert status["moves"]


def test_pods_on_a_node_that_was_not_saved_are_pointed_out():
    status = planned("n2", "-f", "-", stdin=typed(NODES[1:]) + typed(PODS))
    assert "The file has pods on n1, but no such node; they count for nothing." in status["warnings"]


def test_an_oversized_file_is_not_parsed(monkeypatch):
    monkeypatch.setattr(documents, "MOST_BYTES", 2**20)
    assert "stdin is larger than 1 MiB" in complaint("plan", "n1", "-f", "-", stdin=JSON + " " * 2**20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan", "Name the nodes"),
        ("plan n1 -l a=b", "one or the other"),
        ("plan pod/x", "is not a node"),
        ("plan n9 -f -", "There is no node n9"),
        ("plan n1 -f no-such-file", "Cannot read no-such-file"),
        ("plan n1 --pod-rules [{action:Skip}]", "--pod-rules: podRules.0"),
        ("plan n1", "There is no kubeconfig"),
        ("drain n1", "There is no kubeconfig"),
        ("drain --selector=", "is not a label selector"),
        ("drain -l a=b,", "is not a label selector"),
        ("drain n1 --timeout 5", "is not a duration"),
        ("drain n1 --disable-eviction=true", "cannot be honoured"),
        ("drain n1 --disable-eviction --disable-eviction=false", "There is no kubeconfig"),
        ("drain n1 --force --unmanaged-pods Recreate", "--force means"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    assert message in complaint(*arguments.split(), stdin=JSON)


def test_selectors_read_as_kubectl_reads_them():
    found = syntax.selector("a=1, b!=,c in (x, y),example.com/d,!e,f notin (z),g==2", "-l")
    assert [tuple(term.values()) for term in found["matchExpressions"]] == [
        ("a", "In", ["1"]),
        ("b", "NotIn", [""]),
        ("c", "In", ["x", "y"]),
        ("example.com/d", "Exists"),
        ("e", "DoesNotExist"),
        ("f", "NotIn", ["z"]),
        ("g", "In", ["2"]),
    ]


def test_every_field_that_bears_on_a_plan_has_a_flag():
    given = {"require_targets": "c", "gangs": "Wait", "wait_timeout": "1h", "reason": "why"}
    options = DrainOptions(["n1"], None, "a=b", "- action: Skip", "Delete", **given)
    only_for_a_drain = {"dry_run", "cordon", "pod_ready_timeout", "on_delete", "rollout_step"}
    assert NodeDrainSpec.model_fields.keys() - options.spec().model_fields_set == {
        "node_selector",
        "pods",
        "ttl_seconds_after_finished",
        *only_for_a_drain,
    }


def test_help_loads_no_client_and_no_models():
    code = "import sys, reberth.cli.main; print({'aiohttp', 'kubernetes', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert "--skip-wait-for-delete-timeout" in reberth("drain", "--help").stdout
