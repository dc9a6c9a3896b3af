"""The stories of NodeDrain, Defrag and DefragPolicy."""

from reberth.api import names
from tests.support import build

from .recording import NAMESPACE, NO_TOKEN

MOVABLE = {names.MOVABLE_LABEL: "true"}
NEVER_READY = {
    "spec": {"template": {"metadata": {"annotations": {"sandbox.reberth.dev/never-ready": "true"}}}}
}
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}


def create(cluster, kind, name, **spec):
    cluster.create({"apiVersion": names.API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})


def wait_phase(cluster, kind, name, phase):
    cluster.wait_for(
        lambda: cluster.get(kind, name).get("status", {}).get("phase") == phase, phase, timeout=40
    )


def wait_state(cluster, drain, state):
    def states():
        return [move["state"] for move in cluster.get("NodeDrain", drain).get("status", {}).get("moves", ())]

    cluster.wait_for(lambda: state in states(), f"a move to be {state}", timeout=40)


def hold_evictions(cluster):
    return cluster.proxy_controller().hold("POST", "/eviction", where=lambda r: r.is_write, times=None)


def refuse_evictions(cluster):
    return cluster.proxy_controller().fail(429, "POST", "/eviction", where=lambda r: r.is_write, times=None)


def drain(cluster, recording):
    cluster.nodes(source=8, small=2, large=4)
    cluster.deployment("web", gpu=2, on="source", spec=NO_TOKEN, wait=False)
    cluster.stateful_set("db", gpu=3, on="source", spec=NO_TOKEN, wait=False, stop_delay=1)
    cluster.job("train", gpu=1, on="source", spec=NO_TOKEN, wait=False, stop_delay=1, ignore_disruption=True)
    cluster.wait_ready(count=3)
    cluster.proxy_controller()
    cluster.wait_drain(cluster.drain("source"), "Succeeded")
    recording.when("drain-reserving", lambda now: len(now.holds()) == 2)
    recording.when("drain-held", lambda now: "Held" in now.states())
    recording.before("drain-evicting", lambda now: "HandingOver" in now.states())
    recording.when("drain-handing-over", lambda now: "HandingOver" in now.states() and len(now.holds()) < 3)


def pod_rules(cluster, recording):
    cluster.nodes(source=8, target=8)
    rules = {"Wait": "notebook", "Skip": "agent", "Evict": "scratch"}
    for app in rules.values():
        cluster.pod(app, on="source", spec=NO_TOKEN, wait=False)
    for app in ("web", "retired"):
        cluster.deployment(app, gpu=1, on="source", spec=NO_TOKEN, wait=False, start_delay=2)
    cluster.wait_ready(count=5)
    held = hold_evictions(cluster)
    name = cluster.drain(
        "source",
        podRules=[{"action": rule, "selector": {"matchLabels": {"app": app}}} for rule, app in rules.items()],
    )
    held.wait()
    cluster.delete("Deployment", "retired")
    cluster.wait_for(lambda: not cluster.list("Pod", labels="app=retired"))
    held.release()
    wait_state(cluster, name, "NoReplacementNeeded")
    wait_state(cluster, name, "Starting")
    recording.when("drain-pod-rules", lambda now: {"NoReplacementNeeded", "Starting"} <= {*now.states()})


def provision(cluster, recording):
    cluster.nodes(source=4, target=2)
    cluster.deployment("web", gpu=2, on=["source", "source"], spec=NO_TOKEN)
    cluster.proxy_controller()
    cluster.wait_drain(cluster.drain("source", capacity="Provision"), "Waiting")
    cluster.wait_for(lambda: sum(bool(hold["status"].get("conditions")) for hold in cluster.holds()) == 2)
    recording.now("drain-provisioning")


def deletion(cluster, recording):
    cluster.nodes(source=2, target=2)
    cluster.deployment("web", gpu=2, on="source", spec=NO_TOKEN)
    refused = refuse_evictions(cluster)
    name = cluster.drain("source")
    refused.wait()
    cluster.delete("NodeDrain", name)
    cluster.wait_for(lambda: not cluster.find("NodeDrain", name))
    recording.when("drain-deleted", lambda now: "Cancelled" in now.states())


def surge(cluster, recording):
    cluster.nodes(source=2, target=2)
    cluster.deployment("web", gpu=2, on="source", spec=NO_TOKEN)
    refused = refuse_evictions(cluster)
    # The replacement has to come late, or the state Detached is never stored.
    cluster.sandbox.controller_manager.pause()
    name = cluster.drain("source", moveStrategy="SurgeFirst")
    wait_state(cluster, name, "Detached")
    cluster.sandbox.controller_manager.resume()
    wait_state(cluster, name, "Retiring")
    refused.release()
    cluster.wait_drain(name, "Succeeded")
    recording.before("surge-detached", lambda now: "HandingOver" in now.states())
    recording.when("surge-retiring", lambda now: "Retiring" in now.states())


def bare_pod(cluster, recording):
    cluster.nodes(source=2, target=2)
    cluster.pod("solo", gpu=2, on="source", spec=NO_TOKEN, stop_delay=1)
    cluster.proxy_controller("--allow-recreate")
    cluster.wait_drain(cluster.drain("source", unmanagedPods="Recreate"), "Succeeded")
    recording.when("bare-pod-stored", lambda now: now.of("Secret") and now.of("Pod") == now.holds())


def create_foreign_owner(cluster, recording, group, kind, name):
    """Creates an object of another operator's kind, with a small CRD. Returns an owner reference to it."""
    plural, schema = f"{kind.lower()}s", {"openAPIV3Schema": {"type": "object"}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
        },
    }
    created = cluster.create(definition)
    cluster.kubectl("wait", "--for=condition=Established", f"crd/{plural}.{group}")
    head = {"apiVersion": f"{group}/v1alpha1", "kind": kind}
    path = f"/apis/{group}/v1alpha1/namespaces/{NAMESPACE}/{plural}"
    owner = cluster.client.request("POST", path, {**head, "metadata": {"name": name}})
    recording.extras += [created, owner]
    return {**head, "name": name, "uid": owner["metadata"]["uid"], "controller": True}


def foreign_owners(cluster, recording):
    cluster.nodes(source=4, target=4)
    pods = []
    for group, kind, app in (("batch.volcano.sh", "Job", "train"), ("apps.kruise.io", "StatefulSet", "db")):
        pod = build.pod(f"{app}-0", gpu=2, spec=NO_TOKEN, labels={"app": app}, stop_delay=25)
        pod["metadata"]["ownerReferences"] = [create_foreign_owner(cluster, recording, group, kind, app)]
        cluster.create({**pod, "spec": {**pod["spec"], "nodeName": "source"}})
        pods.append(pod)
    cluster.wait_ready(count=2)
    cluster.proxy_controller()
    name = cluster.drain("source", podRules=[{"action": "Move", "ownerKinds": ["Job", "StatefulSet"]}])
    wait_state(cluster, name, "Evicting")
    cluster.wait_for(lambda: not cluster.pods())
    recording.when("foreign-owners-held", lambda now: "Held" in now.states())
    recording.when("foreign-owners-evicting", lambda now: now.states() == ["Evicting"] * 2)
    held = cluster.proxy.hold("PATCH", "/nodes/target", where=lambda r: r.is_write, times=None)
    for pod in pods:  # as their operators would
        cluster.delete("Pod", pod["metadata"]["name"], grace=0)
        cluster.create(pod)
    wait_state(cluster, name, "HandingOver")
    recording.now("foreign-owners-handing-over")
    held.release()


def defrag(cluster, recording):
    """`big` needs all of n1. So `two` goes to n2, once `one` has left that for n3."""
    cluster.nodes(n1=4, n2=2, n3=1)
    cluster.deployment("two", gpu=2, on="n1", spec=NO_TOKEN, labels=MOVABLE)
    cluster.deployment("one", gpu=1, on="n2", spec=NO_TOKEN, labels=MOVABLE)
    held = hold_evictions(cluster)

    def change_policy(reason, **spec):
        def reasons():
            status = cluster.get("DefragPolicy", "waiting-pods").get("status", {})
            return [condition["reason"] for condition in status.get("conditions", ())]

        cluster.patch("DefragPolicy", "waiting-pods", {"spec": spec})
        cluster.wait_for(lambda: reasons() == [reason], f"the policy to be {reason}", timeout=40)

    create(cluster, "DefragPolicy", "waiting-pods", pendingFor="0s", maxMovesPerHour=1, suspend=True)
    change_policy("Suspended")
    change_policy("NoPodWaiting", suspend=False)
    cluster.pod("big", gpu=4, spec=NO_TOKEN)
    change_policy("NoMoveHelps")
    change_policy("Defragmenting", maxMovesPerHour=2)
    held.wait()
    create(cluster, "Defrag", "queued", makeRoomFor={"namespace": NAMESPACE, "name": "big"})
    wait_phase(cluster, "Defrag", "queued", "Waiting")
    held.release()
    change_policy("HourlyLimitReached")
    wait_phase(cluster, "Defrag", "queued", "Succeeded")
    recording.when("defrag-reserving", lambda now: now.holds())
    recording.when("defrag-between-waves", lambda now: now.states() == ["Done", "Planned"])
    # Moving `one` again would make room for `next`, but it is in its cooldown.
    cluster.nodes(n4=1)
    cluster.pod("next", gpu=1, spec=NO_TOKEN, node_selector={"kubernetes.io/hostname": "n3"})
    cluster.wait_unschedulable("next")
    recording.now("defrag-cooldown")
    change_policy("NoMoveHelps", maxMovesPerHour=8)
    recording.reasons("defrag-policy-reasons", "DefragPolicy")


def finished_drains(cluster, recording):
    cluster.nodes(drained=1, partly=8, failed=2, target=4)
    cluster.deployment("web", gpu=1, on="drained", spec=NO_TOKEN)
    cluster.deployment("huge", gpu=8, on="partly", spec=NO_TOKEN)
    cluster.deployment("light", on="partly", spec=NO_TOKEN)
    cluster.stateful_set("db", gpu=1, on=["failed", "failed"], spec=NO_TOKEN, fields=ON_DELETE)
    cluster.patch("StatefulSet", "db", NEVER_READY)
    create(
        cluster,
        "GpuProfile",
        "web",
        podSelector={"matchLabels": {"app": "web"}},
        speeds={"A100": 1, "H100": 2.5},
    )
    cluster.proxy_controller()
    targets = {"required": {"matchLabels": {"kubernetes.io/hostname": "target"}}}
    for phase, node, spec in (
        ("Previewed", "drained", {"dryRun": True}),
        ("Refused", "partly", {}),
        ("Succeeded", "drained", {"onDelete": "Uncordon"}),
        ("PartiallyDrained", "partly", {"allowPartial": True}),
        ("Failed", "failed", {"podReadyTimeout": "5s"}),
    ):
        cluster.wait_drain(cluster.drain(node, name=phase.lower(), targets=targets, **spec), phase)
    cluster.wait_for(lambda: "finalizers" not in cluster.get("NodeDrain", "failed")["metadata"])
    recording.now("finished-drains")


def finished_defrags(cluster, recording):
    cluster.nodes(n1=2, n2=2)
    cluster.stateful_set("db", gpu=1, on="n1", spec=NO_TOKEN, labels=MOVABLE, fields=ON_DELETE)
    cluster.pod("fixed", gpu=1, on="n2", spec=NO_TOKEN)
    cluster.patch("StatefulSet", "db", NEVER_READY)
    cluster.proxy_controller()
    for phase, spec in (
        ("Previewed", {"freeNodes": 1, "dryRun": True}),
        ("Refused", {"freeNodes": 2}),
        ("Failed", {"freeNodes": 1, "timeout": "5s"}),
        ("Succeeded", {"freeNodes": 1}),
    ):
        create(cluster, "Defrag", phase.lower(), **spec)
        wait_phase(cluster, "Defrag", phase.lower(), phase)
    cluster.wait_for(lambda: not any("finalizers" in found["metadata"] for found in cluster.list("Defrag")))
    recording.now("finished-defrags")


STORIES = (
    drain,
    pod_rules,
    provision,
    deletion,
    surge,
    defrag,
    finished_drains,
    finished_defrags,
    foreign_owners,
    bare_pod,
)
