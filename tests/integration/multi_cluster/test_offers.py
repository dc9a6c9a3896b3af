"""A Job is sent only where it will start. Where it would not, nothing of it is touched."""

from reberth.api import names
from tests.integration.multi_cluster import scenes

POOL = {"pool": "cloud"}


def plain(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def refusal(hub, job):
    before = hub.get("Job", job)
    status = scenes.wait_phase(hub, scenes.transfer(hub, job), "Refused")
    after = hub.get("Job", job)
    assert after["metadata"]["generation"] == before["metadata"]["generation"]
    assert after["metadata"].get("annotations") == before["metadata"].get("annotations")
    return status["reason"], status["message"]


def test_a_job_goes_in_the_targets_context_once_all_that_it_needs_is_there(hub, remote):
    guests = remote.add_namespace(f"{hub.namespace}-guests")
    taint = {"key": "spot", "effect": "NoSchedule"}
    remote.node("t4", gpu=4, labels={**POOL, names.MODEL_LABEL: "Tesla-T4"})
    remote.node("a100", labels={**POOL, names.MODEL_LABEL: "NVIDIA-A100"}, taints=[taint])
    context = {
        "namespace": guests,
        "nodeSelector": {**POOL, "rack": ""},
        "imageRegistry": "mirror.invalid/ml",
    }
    scenes.join(hub, remote, context=context | {"tolerations": [{"key": "spot", "operator": "Exists"}]})
    speeds = {"podSelector": {"matchLabels": {"app": "train"}}, "speeds": {"T4": 0, "A100": 1}}
    hub.create(plain("GpuProfile", "train", spec=speeds) | {"apiVersion": names.API_VERSION})
    hub.create(plain("ServiceAccount", "runner"))
    volumes = [
        {"name": "a", "secret": {"secretName": "token"}},
        {"name": "b", "configMap": {"name": "settings"}},
        {"name": "c", "configMap": {"name": "extras", "optional": True}},
    ]
    spec = {"serviceAccountName": "runner", "volumes": volumes}
    hub.job("train", replicas=2, gpu=2, node_selector={"rack": "7"}, scheduler="reberth", spec=spec)
    hub.job(
        "on-disk", gpu=1, spec={"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]}
    )
    hub.job("urgent", gpu=1, priority_class="absent")

    assert "lacks the PersistentVolumeClaim data." in refusal(hub, "on-disk")[1]
    reason, message = refusal(hub, "urgent")
    assert reason == "Denied"
    assert "no PriorityClass with name absent" in message
    reason, message = refusal(hub, "train")
    assert reason == "MissingReference"
    assert "lacks the ConfigMap settings, the Secret token, the ServiceAccount runner." in message
    for kind, name in (("Secret", "token"), ("ConfigMap", "settings"), ("ServiceAccount", "runner")):
        remote.client.create(plain(kind, name), guests)
    remote.client.create(plain("ResourceQuota", "few", spec={"hard": {"pods": "1"}}), guests)
    remote.wait_for(lambda: remote.get("ResourceQuota", "few", guests).get("status", {}).get("used"))
    remote.wait_for(lambda: refusal(hub, "train")[0] == "Quota")  # admission has a cache of its own
    assert remote.list("Job", guests) == remote.list("Pod", guests) == []
    remote.delete("ResourceQuota", "few", guests)

    hub.wait_for(lambda: scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Running"))
    for pod in remote.wait_ready("train", 2, namespace=guests):
        assert (pod["spec"]["nodeName"], pod["spec"]["nodeSelector"]) == ("a100", POOL)
        assert pod["spec"]["containers"][0]["image"] == "mirror.invalid/ml/stand-in"
        assert "Tesla-T4" in str(pod["spec"]["affinity"])


def test_a_free_node_and_one_that_can_be_added_are_each_promised_once(hub, remote):
    remote.node("free")
    shape = {"labels": POOL, "allocatable": {"cpu": 64, "nvidia.com/gpu": 8}, "maxNodes": 1}
    scenes.join(hub, remote, nodeShapes=[shape])
    jobs = ("one", "two", "three")
    for job in jobs:
        hub.job(job, gpu=8)
    transfers = [scenes.transfer(hub, job) for job in jobs]

    def settled():
        statuses = [hub.get("JobTransfer", name).get("status", {}) for name in transfers]
        by_phase = {status.get("phase"): name for name, status in zip(transfers, statuses, strict=True)}
        assert by_phase.keys() == {"Running", "Starting", "Refused"}, statuses
        return by_phase

    by_phase = hub.wait_for(settled)
    assert scenes.wait_phase(hub, by_phase["Refused"])["reason"] == "InsufficientGPU"
    assert len(remote.list("Job")) == 2
    remote.node("added", labels=POOL)
    scenes.wait_phase(hub, by_phase["Starting"], "Running")
