"""The planner and the real kube-scheduler agree, in the order in which the moves happen."""

from reberth.sandbox.kubelet.behaviour import NodeFault
from tests.integration.drain import scenes
from tests.support import build

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def affinity(side, app, key):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {"affinity": {side: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def zone_spread(app, policy):
    constraint = {
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}},
        "nodeTaintsPolicy": policy,
    }
    return {"topologySpreadConstraints": [constraint]}


def zoned(cluster, **nodes):
    for name, (zone, gpu) in nodes.items():
        cluster.node(name, zone=zone, gpu=gpu)


def assert_as_planned(cluster, status):
    assert status["phase"] == "Succeeded", status
    assert status["plans"] == 1, status
    assert [move["landedOn"] for move in status["moves"]] == [move["targetNode"] for move in status["moves"]]
    cluster.observer.assert_no_harm()


def test_a_pod_that_tolerates_every_taint_does_not_return_to_its_source(cluster, controller):
    cluster.nodes(s=8, a=8)
    cluster.deployment("agent", gpu=1, on="s", tolerations=[{"operator": "Exists"}])
    cluster.pod("busy", on="a", cpu=60)  # the scheduler likes the empty source better

    assert_as_planned(cluster, scenes.drain(cluster, "s"))
    (pod,) = cluster.pods("agent")
    assert pod["spec"]["nodeName"] == "a"
    required = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    assert [need["operator"] for need in required["nodeSelectorTerms"][0]["matchExpressions"]] == ["NotIn"]


def test_a_pod_with_a_local_volume_is_refused(cluster, controller):
    cluster.nodes(s=8, a=8)
    cluster.deployment("local", gpu=1, on="s", spec={"volumes": [cluster.volume("disk", node="s")]})

    assert "disk" in scenes.assert_refused(cluster, "s", reason="VolumeBinding")["message"]


def test_a_pod_stays_in_the_zone_of_its_volume_or_is_refused(cluster, controller):
    zoned(cluster, s=("one", 8), a=("two", 1), b=("one", 8))
    cluster.deployment("db", gpu=1, on="s", spec={"volumes": [cluster.volume("data", zone="one")]})
    cluster.pod("full", on="b", gpu=8)
    blocker = scenes.assert_refused(cluster, "s", reason="InsufficientGPU", name="first")
    assert "a node that it may use is 0 (b)" in blocker["message"]

    cluster.delete("Pod", "full")
    cluster.wait_for(lambda: cluster.find("Pod", "full") is None)
    cluster.wait_for(lambda: preview(cluster, "s").get("moves"))
    assert_as_planned(cluster, scenes.drain(cluster, "s"))
    assert cluster.where("db") == ["b"]


def preview(cluster, *nodes):
    name = cluster.drain(*nodes, name=f"preview-{len(cluster.list('NodeDrain'))}", dryRun=True)
    return cluster.wait_drain(name, "Previewed")


def test_a_node_that_fails_gpu_pods_is_passed_over(cluster, controller):
    cluster.nodes(s=8, a=8)
    cluster.node("broken", gpu=7, fault=NodeFault.BROKEN_GPUS)
    cluster.pod("victim", on="broken", gpu=1, wait=False)
    cluster.wait_for(cluster.observer.rejected)
    cluster.deployment("web", gpu=1, on="s")

    status = scenes.assert_drained(cluster, "s")
    assert (status["plans"], cluster.where("web")) == (1, ["a"])
    assert len(cluster.observer.rejected()) == 1


def test_a_replacement_waits_for_the_old_pod_that_bars_its_zone_and_preempts_nobody(cluster, controller):
    zoned(cluster, s=("one", 1), a=("one", 1), b=("two", 1))
    cluster.deployment("bystander", gpu=1, on="b", priority_class=cluster.priority_class("low", -10))
    cluster.deployment("web", gpu=1, on="s", stop_delay=2, spec=affinity("podAntiAffinity", "web", ZONE))

    assert_as_planned(cluster, scenes.drain(cluster, "s"))
    assert (cluster.where("web"), cluster.where("bystander")) == (["a"], ["b"])


def test_the_cordoned_source_is_a_spread_domain_unless_taints_are_honoured(cluster, controller):
    zoned(cluster, s=("one", 8), a=("two", 8))
    cluster.deployment("ignoring", gpu=1, on=["s", "a"], spec=zone_spread("ignoring", "Ignore"))
    cluster.deployment("honouring", gpu=1, on=["s", "s", "a"], spec=zone_spread("honouring", "Honor"))
    blocker = scenes.assert_refused(cluster, "s", reason="PodTopologySpread", name="first")
    assert blocker["pod"].startswith("ignoring")
    assert "nodeTaintsPolicy: Honor" in blocker["message"]

    rule = {"selector": {"matchLabels": {"app": "ignoring"}}, "action": "Skip"}
    status = scenes.drain(cluster, "s", podRules=[rule])
    assert (status["plans"], cluster.where("honouring")) == (1, ["a", "a", "a"])
    cluster.observer.assert_no_harm()


def test_a_waiting_pod_that_would_preempt_the_replacement_is_a_blocker(cluster, controller):
    zoned(cluster, s=("one", 1), a=("one", 1))
    cluster.deployment("web", gpu=1, on="s")
    cluster.deployment(
        "urgent",
        gpu=1,
        priority_class=cluster.priority_class("high", 1000),
        node_selector={HOST: "a"},
        spec=affinity("podAntiAffinity", "web", ZONE),
    )
    (urgent,) = cluster.wait_unschedulable("urgent")

    blocker = scenes.assert_refused(cluster, "s", reason="WouldBePreempted")
    assert urgent["metadata"]["name"] in blocker["message"]


def test_a_pod_of_higher_priority_that_arrives_behind_the_hold_sends_the_move_elsewhere(cluster, controller):
    cluster.nodes(s=2, a=2, b=4)
    high = cluster.priority_class("high", 1000)
    cluster.deployment("web", gpu=2, on="s")
    # The controller reads the budgets again just before its last look at the cluster.
    probes = scenes.behind_proxy(cluster).hold(
        "GET", "/poddisruptionbudgets", times=None, where=lambda _: cluster.holds()
    )

    name = cluster.drain("s")
    probes.wait()
    cluster.deployment("urgent", gpu=2, priority_class=high, node_selector={HOST: "a"})
    cluster.wait_unschedulable("urgent")
    probes.release()

    assert cluster.wait_drain(name, "Succeeded")["plans"] == 2
    cluster.wait_ready("urgent")
    assert (cluster.where("web"), cluster.where("urgent")) == (["b"], ["a"])
    cluster.observer.assert_no_harm()


def test_the_last_pod_slot_of_a_node_is_used_last_and_its_hold_does_not_keep_the_pod_out(cluster, controller):
    cluster.node("s")
    cluster.node("a", gpu=1, pods=1)
    cluster.node("b", gpu=4)
    cluster.deployment("web", gpu=1, on="s")
    assert_as_planned(cluster, scenes.drain(cluster, "s"))
    assert cluster.where("web") == ["b"]
    assert_as_planned(cluster, scenes.drain(cluster, "b"))
    assert cluster.where("web") == ["a"]


def test_host_ports_an_exclusive_claim_and_affinity_that_needs_an_order_move_together(cluster, controller):
    cluster.nodes(s=8, a=1, b=2, c=8)
    port = {"containers": [build.container(gpu=1, ports=[{"containerPort": 80, "hostPort": 8080}])]}
    cluster.pod("has-port", on="a", spec={"containers": [{**port["containers"][0], "resources": {}}]})
    cluster.deployment("port", on="s", spec=port)
    volume = cluster.volume("only", access="ReadWriteOncePod")
    cluster.deployment("single", gpu=1, on="s", stop_delay=1, spec={"volumes": [volume]})
    cluster.deployment("cache", gpu=1, on="s", start_delay=0.5)
    cluster.deployment("app", gpu=1, on="s", spec=affinity("podAffinity", "cache", HOST))

    status = scenes.drain(cluster, "s")
    assert_as_planned(cluster, status)
    assert [move["workload"] for move in status["moves"] if move.get("sequence")] == [
        "Deployment/cache",
        "Deployment/app",
    ]
    assert cluster.where("app") == cluster.where("cache")
    assert cluster.where("port") != ["a"]


def test_a_drain_waits_for_another_whose_pods_repel_its_own(cluster, controller):
    cluster.nodes(s1=1, s2=1, a=2, b=8)
    cluster.deployment("web", gpu=1, on=["s1", "s2"], spec=affinity("podAntiAffinity", "web", HOST))
    first, held = scenes.pause_before_eviction(cluster, "s1")
    second = cluster.drain("s2")
    assert "bears on" in cluster.wait_drain(second, "Waiting")["message"]
    held.release()

    statuses = [cluster.wait_drain(name, "Succeeded") for name in (first, second)]
    for status in statuses:
        assert_as_planned(cluster, status)
    assert cluster.where("web") == ["a", "b"]
