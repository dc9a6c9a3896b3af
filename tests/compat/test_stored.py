"""Today's code reads every object that a release stored, and loses nothing of it."""

import base64
import re

import pytest

from tests.compat import today
from tests.compat.loader import hold_name, is_hold
from tests.compat.scenes import RELEASES, moves, of_kind, read, resources, scenes

each_scene = pytest.mark.parametrize("scene", scenes("*"), ids=str)
each_release = pytest.mark.parametrize("release", sorted(path.name for path in RELEASES.iterdir()))

_TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
}
_LIMITS = {
    "enum": lambda value, allowed: value in allowed,
    "pattern": lambda value, pattern: re.search(pattern, str(value)),
    "required": lambda value, fields: value.keys() >= set(fields),
    "minimum": lambda value, least: isinstance(value, str) or value >= least,
    "maximum": lambda value, most: isinstance(value, str) or value <= most,
    **dict.fromkeys(("minLength", "minItems", "minProperties"), lambda value, least: len(value) >= least),
    **dict.fromkeys(("maxLength", "maxItems", "maxProperties"), lambda value, most: len(value) <= most),
}


def violations(value, schema, path=""):
    """Yields a line for each field that an API server would drop or refuse. CEL rules need a real one."""
    if schema is None:
        yield f"{path} is unknown"
    elif not isinstance(value, _TYPES.get(schema.get("type"), object)):
        yield f"{path} is not of type {schema['type']}"
    else:
        yield from (
            f"{path} breaks {key}"
            for key in _LIMITS
            if key in schema and not _LIMITS[key](value, schema[key])
        )
        if isinstance(value, list):
            for item in value:
                yield from violations(item, schema["items"], f"{path}[]")
        elif isinstance(value, dict) and not schema.get("x-kubernetes-preserve-unknown-fields"):
            for key, field in value.items():
                inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
                yield from violations(field, inner, f"{path}.{key}")


def content(resource):
    return {key: resource[key] for key in ("spec", "status") if key in resource}


def objects_of(release, pattern="*"):
    return [item for scene in scenes(pattern, release=release) for item in scene.everything]


def names_of(objects, test):
    return [item["metadata"]["name"] for item in objects if test(item)]


@pytest.fixture(scope="module")
def schemas():
    return today.schemas()


@each_scene
def test_resources_are_written_back_as_they_were_read(scene):
    assert resources(scene.everything)
    for resource in resources(scene.everything):
        written = today.round_trip(resource)
        assert {key: written[key] for key in content(resource)} == content(resource)


@each_scene
def test_crds_accept_and_keep_every_field(scene, schemas):
    for resource in resources(scene.everything):
        schema = schemas[resource["apiVersion"], resource["kind"]]
        assert list(violations(content(resource), schema)) == []


def test_schema_check_finds_a_dropped_field_a_lost_value_and_a_new_requirement(schemas):
    stored = {"status": {"former": 1, "phase": "Former", "plans": "1", "nodes": [{"name": "n"}]}}
    assert list(violations(stored, schemas["reberth.dev/v1alpha1", "NodeDrain"])) == [
        " breaks required",
        ".status.former is unknown",
        ".status.phase breaks enum",
        ".status.plans is not of type integer",
        ".status.nodes[] breaks required",
    ]


@each_release
def test_holds_and_no_other_pods_are_recognised_as_holds(release):
    pods = of_kind(objects_of(release), "Pod")
    holds = list(filter(today.counts_as_hold, pods))
    assert holds == [pod for pod in pods if pod["metadata"]["namespace"] == "reberth-system"]
    assert {"nodeName" in hold["spec"] for hold in holds} == {True, False}


@each_release
def test_loader_names_holds_as_the_release_did(release):
    holds = list(filter(is_hold, objects_of(release)))
    assert [hold_name(hold) for hold in holds] == [hold["metadata"]["name"] for hold in holds]


@each_release
def test_detached_pod_is_recognised_with_its_deployment(release):
    objects = objects_of(release, "surge-detached")
    [move] = moves(objects)
    found = {
        pod["metadata"]["name"]: name
        for pod in of_kind(objects, "Pod")
        if (name := today.former_deployment(pod))
    }
    assert found == {move["pod"]: "web"}


@each_release
def test_stored_pod_is_read_from_its_secret(release):
    objects = objects_of(release, "bare-pod-stored")
    [move], [secret] = moves(objects), of_kind(objects, "Secret")
    assert today.stored_pod(secret) == (move["namespace"], move["pod"], move["uid"])


@each_release
def test_gate_and_fence_of_a_hand_over_are_recognised(release):
    objects = objects_of(release, "drain-handing-over")
    [move] = (move for move in moves(objects) if move["state"] == "HandingOver")
    assert names_of(of_kind(objects, "Pod"), today.is_gated) == [move["replacement"]]
    assert names_of(of_kind(objects, "Node"), today.is_fenced) == [move["targetNode"]]


@each_release
def test_cordon_is_traced_to_its_drain(release):
    objects = objects_of(release, "drain-held")
    [drain] = of_kind(objects, "NodeDrain")
    found = {node["metadata"]["name"]: list(today.cordoned_by(node)) for node in of_kind(objects, "Node")}
    assert found == {"source": [drain["metadata"]["uid"]], "small": [], "large": []}


@each_release
def test_every_kind_phase_and_state_of_the_release_has_an_object(release):
    [enums], objects = read(RELEASES / release / "enums.yaml"), resources(objects_of(release))

    def statuses(kind):
        return [item["status"] for item in of_kind(objects, kind) if "status" in item]

    def phases(kind):
        return {status["phase"] for status in statuses(kind)}

    assert {item["kind"] for item in objects} == set(enums["Kind"])
    assert phases("NodeDrain") == set(enums["Phase"])
    assert phases("Defrag") == set(enums["Phase"]) - {"PartiallyDrained"}  # only a drain can leave pods
    assert phases("JobTransfer") == set(enums["TransferPhase"])
    assert {move["state"] for move in moves(objects)} == set(enums["MoveState"])
    assert {move["action"] for move in moves(objects)} == set(enums["Action"])
    reasons = {found["reason"] for status in statuses("MemberCluster") for found in status["conditions"]}
    assert reasons == set(enums["Reachability"])


@each_scene
def test_scene_holds_no_credential_address_or_path(scene):
    kept = [data for secret in of_kind(scene.everything, "Secret") for data in secret["data"].values()]
    texts = [path.read_text() for path in scene.folder.iterdir()]
    text = "\n".join([*texts, *(base64.b64decode(data).decode() for data in kept)])
    assert re.findall(r"://|127\.0\.0\.1|/tmp/|/home/|BEGIN |LS0tLS|eyJhbGci", text) == []
