"""The bytes on the wire. kube-scheduler drops a reply that is slightly off without a word."""

import json

import pytest

from reberth_extender import protocol
from reberth_extender.protocol import BadRequest, Filtered

POD = {
    "metadata": {"name": "train", "namespace": "ml", "uid": "u1"},
    "spec": {"containers": [{"name": "main", "resources": {"requests": {"nvidia.com/gpu": "2"}}}]},
}
BINDING = {"PodName": "train", "PodNamespace": "ml", "PodUID": "u1", "Node": "a"}


def body(**fields):
    return json.dumps(fields, separators=(",", ":")).encode()


def test_filter_answers_names_with_names():
    request = protocol.read_candidates(body(Pod=POD, Nodes=None, NodeNames=["a", "b", "c"]))
    assert (request.pod.key, request.pod.requests) == ("ml/train", {"nvidia.com/gpu": 2, "pods": 1})
    assert protocol.write_filtered(request, Filtered(["a"], {"b": "full"}, {"c": "small"})) == (
        b'{"Nodes":null,"NodeNames":["a"],"FailedNodes":{"b":"full"},'
        b'"FailedAndUnresolvableNodes":{"c":"small"},"Error":""}'
    )


def test_filter_answers_whole_nodes_with_the_same_bytes():
    nodes = [{"metadata": {"name": name}, "status": {"images": [{"sizeBytes": 1}]}} for name in "ab"]
    request = protocol.read_candidates(body(Pod=POD, Nodes={"metadata": {}, "items": nodes}, NodeNames=None))
    assert protocol.write_filtered(request, Filtered(["b"], {"a": "full"})) == (
        b'{"Nodes":{"items":[{"metadata":{"name":"b"},"status":{"images":[{"sizeBytes":1}]}}]},'
        b'"NodeNames":null,"FailedNodes":{"a":"full"},"FailedAndUnresolvableNodes":{},"Error":""}'
    )


def test_scores_are_integers():
    assert protocol.write_scores({"a": 10, "b": 0}) == b'[{"Host":"a","Score":10},{"Host":"b","Score":0}]'


PREFERRED = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]}


@pytest.mark.parametrize(
    ("spec", "soft"),
    [
        ({}, False),
        ({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": []}}}, False),
        ({"topologySpreadConstraints": [{"whenUnsatisfiable": "DoNotSchedule"}]}, False),
        ({"topologySpreadConstraints": [{"whenUnsatisfiable": "ScheduleAnyway"}]}, True),
        ({"affinity": {"nodeAffinity": PREFERRED}}, True),
        ({"affinity": {"nodeAffinity": None, "podAntiAffinity": PREFERRED}}, True),
    ],
)
def test_only_soft_rules_count_as_preferences(spec, soft):
    assert protocol.read_candidates(body(Pod={"spec": spec}, NodeNames=[])).has_preferences is soft


def test_bind_succeeds_with_an_empty_error():
    assert protocol.read_binding(body(**BINDING)) == protocol.Binding("train", "ml", "u1", "a")
    assert protocol.write_error("") == b'{"Error":""}'


@pytest.mark.parametrize(
    "victims",
    [
        {"NodeNameToMetaVictims": {"a": {"Pods": [{"UID": "u1"}], "NumPDBViolations": 1}}},
        {"NodeNameToVictims": {"a": {"Pods": [POD], "NumPDBViolations": 1}}, "NodeNameToMetaVictims": None},
    ],
)
def test_preempt_answers_either_shape_with_uids(victims):
    request = protocol.read_preemption(body(Pod=POD, **victims))
    assert protocol.write_preemption(request.victims) == (
        b'{"NodeNameToMetaVictims":{"a":{"Pods":[{"UID":"u1"}],"NumPDBViolations":1}}}'
    )


def test_keys_match_in_any_case():
    assert protocol.read_candidates(body(pod=POD, nodenames=["a"])).names == ["a"]


def with_gpus(quantity):
    return {"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": quantity}}}]}}


@pytest.mark.parametrize(
    ("read", "sent", "cause"),
    [
        (protocol.read_candidates, b"", "not a JSON object"),
        (protocol.read_candidates, b"[]", "not a JSON object"),
        (protocol.read_candidates, b'{"\xff":1}', "not a JSON object"),
        pytest.param(protocol.read_candidates, b'{"Pod":' + b"[" * 10**5, "not a JSON object", id="deep"),
        (protocol.read_candidates, body(Pod=None, NodeNames=[]), "has no Pod"),
        (protocol.read_candidates, body(Pod=POD), "neither NodeNames nor Nodes"),
        (protocol.read_candidates, body(Pod=POD, NodeNames=[1]), "NodeNames: Expected `str`"),
        (protocol.read_candidates, body(Pod=POD, Nodes={"items": [{}]}), r"items\[0\] has no name"),
        (protocol.read_candidates, body(Pod=POD, Nodes={"items": [3]}), r"Cannot read Nodes.items\[0\]"),
        (protocol.read_candidates, body(Pod=with_gpus("two"), NodeNames=[]), "'two' is not a Kubernetes"),
        (protocol.read_binding, body(**BINDING | {"PodUID": ""}), "has no PodUID"),
        (protocol.read_binding, body(**BINDING | {"PodName": "a/b"}), "PodName is 'a/b'"),
        (protocol.read_preemption, body(Pod=POD), "neither NodeNameToMetaVictims"),
    ],
)
def test_a_malformed_request_is_refused_with_its_cause(read, sent, cause):
    with pytest.raises(BadRequest, match=cause):
        read(sent)
