"""A namespace's editor learns where a Job would start, and an admin registers a member."""

import base64
import json

import pytest

from reberth.api import names
from reberth.kube.client.errors import Forbidden
from reberth.sandbox import members
from reberth.views import Failure
from reberth.views.members import register_member
from tests.integration.multi_cluster import scenes
from tests.integration.multi_cluster.users import call

HOME = names.DEFAULT_NAMESPACE


def test_an_editor_gets_the_choices_best_first_and_nothing_is_changed(hub, remote, editor):
    remote.node("r1", gpu=4, labels={names.MODEL_LABEL: "A100"})
    scenes.join(hub, remote, "dear", costs={"A100": 3})
    scenes.join(hub, remote, "thrifty", costs={"A100": 1.5})
    scenes.join(hub, remote, "by-token", namespaces=[], costs={"A100": 0.1})
    scenes.join(hub, remote, "hidden", namespaces=[], allowTokens=False)
    members.register(hub.sandbox, "broken", kubeconfigSecret="absent", namespaces=["*"])
    scenes.wait_member(hub, "broken", "SecretMissing")
    hub.job("train", gpu=2)
    hub.job("huge", gpu=8)

    review = editor.review("train")
    assert review.reason is None
    assert [(c.cluster, c.open, c.would_start, c.cost, c.reason) for c in review.choices] == [
        ("thrifty", True, True, 3.0, None),
        ("dear", True, True, 6.0, None),
        ("broken", True, False, None, "Unreachable"),
        ("by-token", False, None, None, "NamespaceNotAllowed"),
    ]
    closed = review.choices[-1].to_json()
    assert closed.keys() == {
        "cluster",
        "open",
        "acceptsTokens",
        "ownToken",
        "server",
        "state",
        "reason",
        "message",
    }
    assert (closed["server"], closed["state"]) == (remote.proxy.url, "Connected")
    assert editor.choice("huge", "dear").reason == "InsufficientGPU"
    assert [choice.would_start for choice in editor.review().choices] == [None] * 4
    assert editor.review("absent").reason == "JobNotFound"
    assert editor.review("train", "by-token").reason == "NamespaceNotAllowed"
    assert (hub.list("TransferReview"), remote.proxy.writes) == ([], [])
    assert hub.get("Job", "train")["metadata"]["generation"] == 1

    scenes.wait_phase(hub, scenes.transfer(hub, "train", "thrifty"), "Running")
    assert editor.review("train").reason == "AlreadyTransferred"


def test_a_member_that_hangs_is_given_up_on_and_the_others_answer(hub, remote, editor):
    remote.nodes(r1=4)
    proxy = scenes.join(hub, remote, "prompt")
    scenes.join(hub, remote, "hangs", context={"namespace": remote.add_namespace("stuck")})
    proxy.hold("GET", "/namespaces/stuck", times=None)
    hub.job("train", gpu=2)
    prompt, hangs = editor.review("train").choices
    assert (prompt.cluster, prompt.would_start, hangs.would_start) == ("prompt", True, False)
    assert hangs.message == "Out of touch with hangs: it did not answer within 6 s."


def test_a_review_knows_of_a_name_that_is_taken_and_of_a_clone_that_competes(hub, remote, editor):
    remote.nodes(r1=4)
    remote.sandbox.set_fault("r1", "never-starts")
    remote.job("named", fields={"suspend": True})
    remote.create(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"clusterIP": "None"}}
    )
    scenes.join(hub, remote)
    hub.job("named", gpu=1, spec={"subdomain": "s"})
    hub.job("train", gpu=1)
    scenes.wait_phase(hub, scenes.transfer(hub, "train", mode="Compete"), "Starting")
    assert [editor.choice(job).reason for job in ("named", "train")] == ["NameTaken", "AnotherTransfer"]


def test_a_registered_member_connects_and_its_secret_goes_with_it(hub, remote, editor):
    text = scenes.kubeconfig(remote, members.admit(remote.sandbox, [hub.namespace]))
    members.store_kubeconfig(hub.sandbox, "cloud", "somebody else's")

    def register(kubeconfig=hub.kubeconfig, namespace=HOME):
        call(kubeconfig, register_member, namespace, "cloud", text, namespaces=["ml"], costs={"A100": 2})

    def secrets():
        found = [each for each in hub.list("Secret", HOME) if "kubeconfig" in each["data"]]
        return [base64.b64decode(each["data"]["kubeconfig"]).decode() for each in found]

    with pytest.raises(Forbidden, match="memberclusters"):
        register(editor.kubeconfig)
    with pytest.raises(Exception, match='namespaces "absent" not found'):
        register(namespace="absent")
    assert hub.find("MemberCluster", "cloud") is None
    register()
    scenes.wait_member(hub)
    spec = hub.get("MemberCluster", "cloud")["spec"]
    assert (spec["namespaces"], spec["costs"], spec["allowTokens"]) == (["ml"], {"A100": 2}, True)
    with pytest.raises(Failure, match="There is a MemberCluster cloud already"):
        register()
    assert secrets() == ["somebody else's", text]
    assert text not in json.dumps(hub.get("MemberCluster", "cloud"))

    hub.delete("MemberCluster", "cloud")
    hub.wait_for(lambda: secrets() == ["somebody else's"])
