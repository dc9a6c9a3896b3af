from reberth.api import names
from tests.support import build
from tests.support.chart import render

DEFAULT = "default-scheduler"


def test_only_gpu_pods_of_a_labelled_namespace_that_name_no_other_scheduler_are_routed(cluster, webhooks):
    webhooks.start()
    routed = cluster.add_namespace(f"{cluster.namespace}-in", {names.SCHEDULE_LABEL: "true"})
    declined = cluster.add_namespace(f"{cluster.namespace}-out", {names.SCHEDULE_LABEL: "false"})

    def scheduler(namespace=routed, **keywords):
        return webhooks.admitted(build.pod("new", namespace=namespace, **keywords))["schedulerName"]

    def init(amount):
        limits = {"nvidia.com/gpu": amount}
        return {"initContainers": [{"name": "init", "image": "none", "resources": {"limits": limits}}]}

    cluster.wait_for(lambda: scheduler(gpu=1) == names.SCHEDULER_NAME)
    assert scheduler(spec=init(2)) == names.SCHEDULER_NAME
    assert scheduler(spec=init(0)) == DEFAULT
    assert scheduler() == DEFAULT
    assert scheduler(gpu=1, node="n1") == DEFAULT
    assert scheduler(gpu=1, scheduler="volcano") == "volcano"
    assert scheduler(declined, gpu=1) == DEFAULT
    assert scheduler(cluster.namespace, gpu=1) == DEFAULT


def test_with_cpu_pods_all_but_system_and_daemon_set_pods_are_routed(cluster, webhooks, request):
    key = "MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION

    def set_conditions(*flags):
        route = render(*flags)[key]["webhooks"][2]
        patch = [{"op": "replace", "path": "/webhooks/2/matchConditions", "value": route["matchConditions"]}]
        cluster.client.patch(*key, patch, style="json")

    def scheduler(owners=(), **keywords):
        pod = build.pod("new", namespace=routed, **keywords)
        pod["metadata"]["ownerReferences"] = owners
        return webhooks.admitted(pod)["schedulerName"]

    webhooks.start()
    routed = cluster.add_namespace(f"{cluster.namespace}-in", {names.SCHEDULE_LABEL: "true"})
    request.addfinalizer(set_conditions)
    set_conditions("--set=extender.cpuPods=true")
    cluster.wait_for(lambda: scheduler() == names.SCHEDULER_NAME)
    daemon = [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1"}]
    assert scheduler(daemon) == scheduler(spec={"priorityClassName": "system-node-critical"}) == DEFAULT
    assert scheduler(daemon, gpu=1) == names.SCHEDULER_NAME
