"""Preferences, GpuProfiles and the strategy completion-time, through the real scheduler."""

import pytest

from reberth.api import names
from reberth_extender.completion_time.queue import KEPT
from tests.integration.extender.calls import UNSERVED, passing, wait_until_seen, was_woken
from tests.support import build

OURS = names.SCHEDULER_NAME
T4, A10, A100, H100 = "Tesla-T4", "NVIDIA-A10", "NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3"


def nodes(cluster, label=names.MODEL_LABEL, **models):
    for name, (model, gpus) in models.items():
        cluster.node(name, gpu=gpus, labels={label: model, "name": name})
    wait_until_seen(cluster, *models)


def profile(cluster, name="all", selector=None, **speeds):
    spec = {"podSelector": {"matchLabels": selector} if selector else {}, "speeds": speeds}
    head = {"apiVersion": names.API_VERSION, "kind": "GpuProfile", "metadata": {"name": name}}
    cluster.create(head | {"spec": spec})


def timed(cluster, name, duration, gpu=1, scheduler=OURS, **keywords):
    annotations = {names.DURATION_ANNOTATION: duration}
    return cluster.pod(name, gpu=gpu, scheduler=scheduler, annotations=annotations, **keywords)


def by_time(cluster, objective="arrival-order", **speeds):
    """The profile comes first, so that the extender's first list has it."""
    if speeds:
        profile(cluster, **speeds)
    cluster.sandbox.extender.restart("--strategy=completion-time", f"--objective={objective}")


def lands_on(cluster, name):
    return cluster.wait_for(lambda: cluster.get("Pod", name)["spec"].get("nodeName"), f"{name} to be bound")


def event(cluster, name, reason):
    fields = f"involvedObject.name={name},reason={reason}"
    [found] = cluster.wait_for(lambda: cluster.list("Event", fields=fields), f"{reason} on {name}")
    return found


def test_a_preference_falls_back_in_order_with_best_fit_within_a_model(cluster):
    cluster.sandbox.extender.restart("--gpu-model-label=example.com/gpu")
    nodes(cluster, "example.com/gpu", h=(H100, 1), roomy=(A100, 2), tight=(A100, 1), a10=(A10, 2), t4=(T4, 1))

    def place(name, preference):
        cluster.pod(name, gpu=1, scheduler=OURS, annotations={names.PREFERENCE_ANNOTATION: preference})
        return lands_on(cluster, name)

    assert [place(f"p{n}", "h100, A100") for n in range(5)] == ["h", "tight", "roomy", "roomy", "t4"]
    assert [place("odd", "H100;A100"), place("typo", "H1000")] == ["a10", "a10"]
    assert event(cluster, "odd", "InvalidGpuPreference")["type"] == "Warning"
    assert H100 in event(cluster, "typo", "UnknownGpuModel")["message"]


def test_a_pod_is_kept_off_a_model_that_it_cannot_run_on_until_its_profile_changes(cluster, extender):
    nodes(cluster, t4=(T4, 1), h=(H100, 2))
    profile(cluster, T4=0)
    probe = cluster.pod("probe", gpu=1, scheduler=UNSERVED)
    cluster.wait_for(lambda: passing(extender, probe, "t4", "h") == ["h"])
    cluster.deployment("w", replicas=3, gpu=1, scheduler=OURS)

    [refused] = cluster.wait_unschedulable("w")
    assert "cannot run on Tesla-T4, by the GpuProfile all" in refused["status"]["conditions"][0]["message"]
    cluster.wait_ready("w", 2)
    assert cluster.where("w") == ["h", "h"]
    cluster.patch("GpuProfile", "all", {"spec": {"speeds": {"T4": 0.5}}})
    cluster.wait_ready("w", 3)


def test_a_pod_waits_for_a_faster_gpu_only_where_it_would_end_sooner_and_evicts_nobody(cluster):
    by_time(cluster, T4=1, H100=10)
    nodes(cluster, slow=(T4, 3), fast=(H100, 1))
    high = cluster.priority_class("high", 100)
    timed(cluster, "first", "10h")
    assert lands_on(cluster, "first") == "fast"

    timed(cluster, "long", "100h", priority_class=high)
    why = event(cluster, "long", "WaitingForFasterGpu")["message"]
    assert f"should get a {H100} in 1h00m, and end in 11h00m. On the free {T4} it would take 100h00m" in why
    timed(cluster, "short", "1h")
    timed(cluster, "garbled", "soon")
    cluster.pod("plain", gpu=1, scheduler=OURS)
    assert [lands_on(cluster, name) for name in ("short", "garbled", "plain")] == ["slow"] * 3
    assert "'soon'" in event(cluster, "garbled", "InvalidDuration")["message"]

    cluster.delete("Pod", "first", grace=0)
    assert lands_on(cluster, "long") == "fast"
    assert cluster.observer.preempted() == []


def test_a_waiting_pod_is_woken_for_the_slow_gpu_once_the_estimate_that_it_trusted_proves_wrong(cluster):
    by_time(cluster, T4=0.1, H100=1)
    nodes(cluster, slow=(T4, 1), fast=(H100, 1))
    timed(cluster, "holder", "1h", on="fast")
    timed(cluster, "waiter", "10h")
    event(cluster, "waiter", "WaitingForFasterGpu")
    cluster.patch("Pod", "holder", {"metadata": {"annotations": {names.DURATION_ANNOTATION: "1s"}}})

    assert lands_on(cluster, "waiter") == "slow"
    assert was_woken(cluster, "waiter")
    assert event(cluster, "holder", "DurationExceeded")["type"] == "Warning"


@pytest.mark.parametrize(
    ("objective", "order"),
    [
        ("arrival-order", ["urgent", "middle", "short", "long"]),
        ("min-mean-completion", ["urgent", "short", "middle", "long"]),
        ("min-makespan", ["urgent", "long", "middle", "short"]),
    ],
)
def test_the_objective_decides_who_gets_a_freed_gpu_after_priority(cluster, objective, order):
    by_time(cluster, objective)
    nodes(cluster, only=(T4, 1))
    cluster.pod("blocker", gpu=1, on="only")
    for name, duration in (("middle", "2h"), ("short", "1h"), ("long", "3h")):
        timed(cluster, name, duration)
    timed(cluster, "urgent", "150m", priority_class=cluster.priority_class("high", 100, preempts=False))
    cluster.wait_unschedulable(None, 4)

    served = ["blocker"]
    for _ in order:
        cluster.delete("Pod", served[-1], grace=0)
        [pod] = cluster.wait_for(lambda: [pod for pod in cluster.pods() if pod["spec"].get("nodeName")])
        served.append(pod["metadata"]["name"])
    assert served[1:] == order


def test_pods_that_the_scheduler_refuses_by_its_own_rules_hold_nobody_up(cluster):
    by_time(cluster, T4=1, H100=10)
    nodes(cluster, slow=(T4, 1), fast=(H100, 1))
    cluster.pod("neighbour", on="fast")
    term = {"topologyKey": "name", "labelSelector": {"matchLabels": {"app": "neighbour"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    timed(cluster, "shy", "1h", spec={"affinity": apart})
    assert lands_on(cluster, "shy") == "slow"

    missing = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}]}
    for number in range(5):
        timed(cluster, f"stuck{number}", "1h", spec=missing)
    timed(cluster, "elsewhere", "1h", scheduler=UNSERVED)
    timed(cluster, "last", "1h")
    assert lands_on(cluster, "last") == "fast"


def test_a_profile_that_lists_none_of_the_models_means_best_fit(cluster):
    by_time(cluster, V100=3)
    nodes(cluster, roomy=(H100, 2), tight=(T4, 1))
    timed(cluster, "lost", "1h")
    assert lands_on(cluster, "lost") == "tight"
    assert "goes by best fit" in event(cluster, "lost", "UnknownGpuModel")["message"]


def test_a_pod_that_waits_for_a_faster_gpu_does_not_preempt_for_it_though_a_plain_pod_does(cluster):
    by_time(cluster, T4=1, H100=10)
    nodes(cluster, slow=(T4, 1), fast=(H100, 1))
    high = cluster.priority_class("high", 100)
    timed(cluster, "holder", "10h", on="fast")
    timed(cluster, "patient", "100h", priority_class=high)
    event(cluster, "patient", "WaitingForFasterGpu")
    cluster.wait_unschedulable("patient")
    assert cluster.observer.preempted() == []

    cluster.pod("plain", gpu=1, scheduler=OURS, priority_class=high, spec={"nodeSelector": {"name": "fast"}})
    cluster.wait_for(cluster.observer.preempted)


def test_gpus_are_kept_for_a_pod_that_needs_several_and_lent_to_one_that_ends_in_time(cluster):
    by_time(cluster)
    nodes(cluster, only=(T4, 3))
    timed(cluster, "holder", "2h", on="only")
    timed(cluster, "whole", "5h", gpu=3)
    timed(cluster, "long", "3h")
    [refused] = cluster.wait_unschedulable("long")
    assert KEPT in refused["status"]["conditions"][0]["message"]
    timed(cluster, "short", "1h")
    assert lands_on(cluster, "short") == "only"

    for name in ("holder", "short"):
        cluster.delete("Pod", name, grace=0)
    assert lands_on(cluster, "whole") == "only"
    assert cluster.where("long") == []


def test_a_speed_near_zero_blocks_nobody_and_a_pod_whose_profile_turns_useless_is_woken(cluster):
    by_time(cluster, T4=1e-8, H100=1)
    nodes(cluster, slow=(T4, 1), fast=(H100, 1))
    timed(cluster, "holder", "1h", on="fast")
    timed(cluster, "waiter", "10h")
    event(cluster, "waiter", "WaitingForFasterGpu")
    cluster.wait_unschedulable("waiter")

    cluster.patch("GpuProfile", "all", {"spec": {"speeds": {"T4": None, "H100": None, "V100": 1}}})
    assert lands_on(cluster, "waiter") == "slow"
    assert was_woken(cluster, "waiter")


def test_a_request_for_a_pod_with_no_uid_or_no_readable_age_is_answered(cluster):
    by_time(cluster)
    nodes(cluster, only=(T4, 2))
    for odd in ({}, {"uid": "u", "creationTimestamp": "yesterday"}):
        pod = build.pod("odd", gpu=1, annotations={names.DURATION_ANNOTATION: "1h"})
        pod["metadata"] |= odd
        assert passing(cluster.sandbox.extender, pod, "only") == ["only"]
