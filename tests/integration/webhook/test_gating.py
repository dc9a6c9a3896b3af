from reberth.api import names
from reberth.api.workload_ref import WorkloadRef
from tests.support import build

OPERATOR = names.DEFAULT_NAMESPACE
GATED = [names.GATE]


def owned(kind, name, *, controller=True, **keywords):
    pod = build.pod("new", **keywords)
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": controller}
    pod["metadata"]["ownerReferences"] = [owner]
    return pod


def with_gates(name, *gates, **keywords):
    return build.pod(name, spec={"schedulingGates": [{"name": gate} for gate in gates]}, **keywords)


def hold_and_wait(cluster, webhooks, kind, name):
    uid = webhooks.hold(f"for-{name}", WorkloadRef(cluster.namespace, None, kind, name).key)
    cluster.wait_for(lambda: webhooks.knows(uid))
    return uid


def test_only_new_pods_of_a_held_workload_are_gated(cluster, webhooks):
    webhooks.hold("before-start", WorkloadRef(cluster.namespace, None, "Deployment", "train").key)
    webhooks.start()
    webhooks.hold("forged", WorkloadRef(cluster.namespace, None, "Pod", "victim").key, cluster.namespace)
    hold_and_wait(cluster, webhooks, "StatefulSet", "db")
    uid = hold_and_wait(cluster, webhooks, "Pod", "solo")

    for name in "train", "train-b":
        cluster.deployment(name, replicas=2)
        cluster.wait_for(lambda name=name: len(cluster.pods(name)) == 2)
    assert [pod["spec"].get("schedulingGates") for pod in cluster.pods("train")] == [
        [{"name": names.GATE}]
    ] * 2
    assert [pod["spec"].get("schedulingGates") for pod in cluster.pods("train-b")] == [None] * 2

    assert webhooks.gates(owned("StatefulSet", "db")) == GATED
    assert webhooks.gates(build.pod("solo")) == GATED
    assert webhooks.gates(owned("StatefulSet", "db", namespace="default")) == []
    assert webhooks.gates(owned("StatefulSet", "db", controller=False)) == []
    assert webhooks.gates(owned("ReplicaSet", "db")) == []
    assert webhooks.gates(build.pod("solo", node="n1")) == []
    assert webhooks.gates(build.pod("victim")) == []
    assert webhooks.gates(build.pod("user-probe", labels={names.PROBE_LABEL: uid})) == []
    assert not webhooks.knows("no-such-hold")

    cluster.patch("Pod", "for-solo", {"metadata": {"finalizers": ["example.com/linger"]}}, OPERATOR)
    cluster.delete("Pod", "for-solo", OPERATOR)
    cluster.wait_for(lambda: not webhooks.knows(uid))
    assert webhooks.gates(build.pod("solo")) == []
    assert webhooks.gates(owned("StatefulSet", "db")) == GATED


def test_copied_gates_and_fence_tolerations_are_stripped_and_all_others_kept(cluster, webhooks):
    webhooks.start()
    hold_and_wait(cluster, webhooks, "Pod", "solo")
    other = "example.com/quota"
    assert webhooks.gates(with_gates("solo", other)) == [other, names.GATE]
    assert webhooks.gates(with_gates("solo", names.GATE, other)) == [names.GATE, other]
    assert webhooks.gates(with_gates("copy", names.GATE, other)) == [other]
    assert webhooks.gates(with_gates("solo", names.GATE, node="n1")) == []

    tolerations = [{"key": key, "operator": "Exists"} for key in (names.FENCE, "gpu", names.FENCE, "spot")]
    kept = [
        item["key"] for item in webhooks.admitted(build.pod("copy", tolerations=tolerations))["tolerations"]
    ]
    assert [key for key in kept if not key.startswith("node.kubernetes.io/")] == ["gpu", "spot"]


def test_pod_that_a_later_webhook_binds_is_not_rejected_for_the_gate(cluster, webhooks):
    webhooks.start()
    cluster.nodes(n1=8)
    uid = hold_and_wait(cluster, webhooks, "Deployment", "train")
    # Webhooks run in the order of their names, and the sandbox's own, which sets nodeName, must come second.
    ours = cluster.get("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)
    cluster.delete(ours["kind"], names.WEBHOOK_CONFIGURATION)
    cluster.wait_for(lambda: not webhooks.knows(uid))
    cluster.create(ours | {"metadata": {"name": "a-first"}})
    cluster.wait_for(lambda: webhooks.knows(uid))
    cluster.deployment("train", on="n1")
    assert cluster.where("train") == ["n1"]


def test_pods_are_admitted_and_probes_come_back_ungated_while_the_webhook_is_down(cluster, webhooks):
    replica = webhooks.start()
    uid = hold_and_wait(cluster, webhooks, "Pod", "solo")
    replica.process.stop()
    assert webhooks.gates(build.pod("solo")) == []
    assert not webhooks.knows(uid)
