"""The extender behind the real kube-scheduler, with the shipped configuration."""

from collections import Counter

import pytest

from reberth.api import names
from tests.integration.extender.calls import UNSERVED, ask, passing, wait_until_seen, was_woken
from tests.support import build

OURS = names.SCHEDULER_NAME


@pytest.mark.parametrize("watch", ["prompt", "late"])
def test_a_burst_of_60_pods_on_16_nodes_uses_exactly_8(cluster, extender, watch):
    nodes = {f"n{index:02}": 8 for index in range(16)}
    cluster.nodes(**nodes)
    if watch == "late":  # Each bind then has to read its pod first, and the next pod's calls overtake it.
        extender.restart(via=cluster.proxy.url)
        cluster.proxy.delay_events(None, "/pods")
    wait_until_seen(cluster, *nodes)
    # With all of the pods in its queue at the start, the scheduler runs as far ahead of its binds as it can.
    cluster.sandbox.reberth_scheduler.kill()
    cluster.deployment("burst", replicas=60, gpu=1, cpu=1, scheduler=OURS)
    cluster.wait_for(lambda: len(cluster.pods("burst")) == 60)
    cluster.sandbox.reberth_scheduler.start()
    cluster.wait_ready("burst", 60)
    assert sorted(Counter(cluster.where("burst")).values()) == [4] + [8] * 7
    cluster.observer.assert_no_harm()


def test_on_many_nodes_a_burst_packs_exactly_and_preferences_and_reasons_still_count(cluster, extender):
    nodes = {f"n{index:03}": 8 for index in range(130)}
    cluster.nodes(**nodes)
    wait_until_seen(cluster, *nodes)
    cluster.sandbox.reberth_scheduler.kill()
    cluster.deployment("burst", replicas=32, gpu=1, cpu=1, scheduler=OURS)
    cluster.wait_for(lambda: len(cluster.pods("burst")) == 32)
    cluster.sandbox.reberth_scheduler.start()
    cluster.wait_ready("burst", 32)
    assert list(Counter(cluster.where("burst")).values()) == [8] * 4

    last = max(nodes.keys() - set(cluster.where("burst")))
    there = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [last]}]}
    prefers = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": there}]}
    cluster.pod("choosy", gpu=1, scheduler=OURS, spec={"affinity": {"nodeAffinity": prefers}}, wait=True)
    assert cluster.where("choosy") == [last]
    assert passing(extender, cluster.pod("small", gpu=1, scheduler=UNSERVED), *nodes) == [last]

    reply = ask(extender, "filter", Pod=cluster.pod("huge", gpu=9, scheduler=UNSERVED), NodeNames=list(nodes))
    assert (reply["NodeNames"], reply["FailedAndUnresolvableNodes"].keys()) == ([], nodes.keys())
    cluster.observer.assert_no_harm()


def test_a_burst_whose_binds_wait_for_volumes_opens_at_most_one_node_too_many(cluster, extender):
    nodes = {f"n{index}": 4 for index in range(8)}
    cluster.nodes(**nodes)
    late = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    cluster.create(
        {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "s"}} | late
    )
    wait_until_seen(cluster, *nodes)
    cluster.sandbox.reberth_scheduler.kill()
    for name in (f"p{index}" for index in range(8)):
        cluster.create(build.volume(name, fields={"storageClassName": "s"}))
        cluster.create(build.claim(name, storage_class="s"))
        volume = {"name": "data", "persistentVolumeClaim": {"claimName": name}}
        cluster.pod(name, gpu=1, cpu=1, scheduler=OURS, spec={"volumes": [volume]})
    cluster.wait_for(
        lambda: all(v["status"]["phase"] == "Available" for v in cluster.list("PersistentVolume"))
    )
    cluster.sandbox.reberth_scheduler.start()
    cluster.wait_ready(count=8)
    assert len(set(cluster.where())) <= 3


def test_best_fit_outvotes_the_schedulers_own_scores_which_still_break_ties(cluster, extender):
    cluster.nodes(a=8, b=8, c=8, d=8)
    cluster.pod("busy", on="a", gpu=6, cpu=60, memory="480Gi")
    cluster.deployment("web", on="a", gpu=1, scheduler=OURS)
    wait_until_seen(cluster, *"abcd")
    cluster.patch("Deployment", "web", {"spec": {"replicas": 2}})
    cluster.wait_ready("web", 2)
    assert cluster.where("web") == ["a", "a"]

    on_c = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["c"]}]}
    prefers = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": on_c}]}
    cluster.pod("choosy", gpu=1, scheduler=OURS, spec={"affinity": {"nodeAffinity": prefers}}, wait=True)
    assert cluster.where("choosy") == ["c"]


def test_spread_and_another_resource_name_are_settings(cluster):
    cluster.sandbox.extender.restart("--strategy=spread", "--gpu-resource=amd.com/gpu")
    for name, amd, nvidia in ("few", 2, 8), ("many", 6, 2):
        cluster.node(name, gpu=nvidia, resources={"amd.com/gpu": amd})
    wait_until_seen(cluster, "few", "many")
    cluster.pod("p", gpu=1, resources={"amd.com/gpu": 1}, scheduler=OURS, wait=True)
    assert cluster.where("p") == ["many"]


def test_the_extender_counts_sidecars_and_lost_gpus_as_the_scheduler_does(cluster, extender):
    cluster.nodes(sick=4, two=2, three=3, eight=8)
    cluster.pod("running", on="sick", gpu=4)
    cluster.sandbox.lose_gpus("sick")
    wait_until_seen(cluster, "two", "three", "eight")
    init = build.container("init", gpu=2)
    sidecar = build.container("sidecar", gpu=1, restartPolicy="Always")
    cluster.pod("sidecar", gpu=1, scheduler=OURS, spec={"initContainers": [sidecar, init]}, wait=True)
    cluster.pod("plain", gpu=1, scheduler=OURS, spec={"initContainers": [init]}, wait=True)
    assert (cluster.where("sidecar"), cluster.where("plain")) == (["three"], ["two"])
    small = cluster.pod("small", gpu=1, scheduler=UNSERVED)
    assert passing(extender, small, "sick", "two", "three", "eight") == ["eight"]


def test_a_pod_goes_to_its_fenced_node_of_500_at_the_first_try_though_the_hold_still_shows(cluster, proxy):
    extender = cluster.sandbox.extender
    for index in range(499):
        cluster.node(f"n{index:03}", gpu=2)
    fence = {"key": names.FENCE, "value": "v1", "effect": "NoSchedule"}
    cluster.node("target", gpu=8, taints=[fence])
    cluster.pod("hold", on="target", gpu=8)
    extender.restart(via=proxy.url)
    proxy.delay_events(None, "/pods")
    cluster.delete("Pod", "hold", grace=0)
    # The scheduler's own events come in order: once it has placed this pod, it has seen the hold go.
    on_target = {"kubernetes.io/hostname": "target"}
    cluster.pod("marker", scheduler=OURS, tolerations=[fence], node_selector=on_target, wait=True)

    cluster.pod("replacement", gpu=2, scheduler=OURS, tolerations=[fence], wait=True)
    assert cluster.where("replacement") == ["target"]
    states = [change.object for change in cluster.observer.history("Pod") if change.name == "replacement"]
    conditions = [condition for state in states for condition in state["status"].get("conditions", ())]
    assert {c["status"] for c in conditions if c["type"] == "PodScheduled"} == {"True"}


def test_pods_with_no_gpu_are_scheduled_while_the_extender_is_down_and_the_rest_afterwards(cluster):
    cluster.sandbox.extender.kill()
    cluster.nodes(a=8)
    cluster.pod("gpu", gpu=1, scheduler=OURS)
    cluster.pod("cpu", cpu=1, scheduler=OURS, wait=True)
    cluster.pod("own", cpu=1, wait=True)
    assert cluster.where("gpu") == []
    cluster.sandbox.extender.start()
    cluster.wait_ready("gpu")


def test_a_pod_that_only_the_extender_refused_runs_once_the_late_event_comes(cluster, proxy):
    cluster.nodes(a=1, tainted=0)
    cluster.patch("Node", "tainted", {"spec": {"taints": [{"key": "other", "effect": "NoSchedule"}]}})
    cluster.pod("old", on="a", gpu=1)
    cluster.sandbox.extender.restart(via=proxy.url)
    late = proxy.delay_events(None, "/pods")
    proxy.fail(500, "GET", "fieldSelector=spec.nodeName", times=None)
    cluster.delete("Pod", "old", grace=0)
    cluster.pod("marker", scheduler=OURS, wait=True)
    cluster.pod("new", gpu=1, scheduler=OURS)
    [refused] = cluster.wait_unschedulable("new")
    assert "the pod needs 1 GPU; the node has 0 free" in refused["status"]["conditions"][0]["message"]
    assert not was_woken(cluster, "new")
    late.release()
    cluster.wait_ready("new")  # left to itself, the scheduler would take five minutes


def test_a_node_that_fails_gpu_pods_is_passed_over_even_once_they_are_deleted(cluster, extender):
    cluster.node("broken", gpu=7, fault="broken-gpus")
    cluster.nodes(sound=8)
    wait_until_seen(cluster, "broken", "sound")
    cluster.pod("first", gpu=1, scheduler=OURS)
    cluster.wait_for(lambda: cluster.get("Pod", "first")["status"]["phase"] == "Failed")
    probe = cluster.pod("probe", gpu=1, scheduler=UNSERVED)
    cluster.wait_for(lambda: passing(extender, probe, "broken", "sound") == ["sound"])
    cluster.delete("Pod", "first", grace=0)
    cluster.deployment("rest", replicas=3, gpu=1, scheduler=OURS, wait=True)
    assert [change.name for change in cluster.observer.rejected()] == ["first"]


def test_a_pod_of_higher_priority_still_preempts(cluster, extender):
    cluster.nodes(a=2)
    cluster.pod("low", on="a", gpu=2)
    urgent = cluster.priority_class("urgent", 1000)
    cluster.pod("high", gpu=2, scheduler=OURS, priority_class=urgent, wait=True)
    assert [change.name for change in cluster.observer.preempted()] == ["low"]
