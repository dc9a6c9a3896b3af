"""Stand-ins for the workload controllers, a scheduler and the kubelets. They count only GPUs and claims."""

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.kinds import DEPLOYMENT, NODE, POD, REPLICA_SET, RESOURCE_CLAIM_TEMPLATE
from reberth.kube.client.errors import ApiError
from reberth.model.objects import dig
from reberth.model.resources import GPU
from reberth.sandbox.kubelet.behaviour import FAULT_ANNOTATION, NodeFault, PodBehaviour
from reberth.sandbox.kubelet.statuses import condition_status
from reberth.sandbox.operators.base import annotations_of, uid_of, with_metadata
from reberth.sandbox.operators.jobset import INDEX
from reberth.sandbox.operators.scheduler import SCHEDULERS
from tests.support.fake import dra
from tests.support.fake.server import has_ended, is_ready, is_terminating

_HASH = "5d8f"
_OWNER_KINDS = ("ReplicaSet", "StatefulSet", "Job")


class StandIn:
    """Calls `sync` a moment after any change in the cluster, but for those to Reberth's own resources."""

    delay = 0.01

    def __init__(self, server, loop):
        self._server, self._loop = server, loop
        self._paused = self._due = False
        server.subscribers.append(self._notice)

    def pause(self):
        self._paused = True

    def resume(self):
        self._paused = False
        self._wake()

    def _notice(self, change, kind, obj):
        if kind.api_version != names.API_VERSION:
            self._wake()

    def _wake(self):
        if not self._due:
            self._due = True
            self._loop.call_later(self.delay, self._run)

    def _run(self):
        self._due = False
        if not self._paused:
            self.sync()

    def _patch(self, obj, patch, subresource=None):
        kind, meta = self._server.kind_of(obj), obj["metadata"]
        self._server.patch(kind, meta["name"], patch, meta["namespace"], subresource=subresource)

    def _delete(self, pod, grace=None):
        self._server.delete(POD, pod["metadata"]["name"], pod["metadata"]["namespace"], grace=grace)


class Owners(StandIn):
    """Keeps the pods of Deployments, and of any API group's ReplicaSets, StatefulSets and Jobs.

    Only an Indexed Job counts its failures, and no Job backs off.
    """

    def __init__(self, server, loop):
        super().__init__(server, loop)
        self._tracked = {}  # by an Indexed Job's UID: those of its pods whose end would count

    def sync(self):
        for deployment in self._server.list(DEPLOYMENT):
            self._sync_deployment(deployment)
        for kind in [kind for kind in self._server.kinds if kind.kind in _OWNER_KINDS]:
            for owner in self._server.list(kind):
                is_over = condition_status(owner, "Failed") == "True" or is_terminating(owner)
                if "template" in owner["spec"] and not is_over:
                    self._sync_pods(owner)

    def _sync_deployment(self, deployment):
        meta, spec = deployment["metadata"], deployment["spec"]
        name = f"{meta['name']}-{_HASH}"
        if (replica_set := self._server.find(REPLICA_SET, name, meta["namespace"])) is None:
            labels = {**spec["template"]["metadata"]["labels"], "pod-template-hash": _HASH}
            template = {**spec["template"], "metadata": {**spec["template"]["metadata"], "labels": labels}}
            body = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "spec": {**spec, "template": template}}
            replica_set = self._create(deployment, {**body, "metadata": {"name": name, "labels": labels}})
        self._patch(replica_set, {"spec": {"replicas": spec["replicas"]}})
        available = sum(map(is_ready, self._pods_of(replica_set)))
        self._patch(deployment, {"status": {"availableReplicas": available}}, "status")

    def _sync_pods(self, owner):
        name, spec, pods = owner["metadata"]["name"], owner["spec"], self._pods_of(owner)
        wanted = 0 if spec.get("suspend") else spec.get("replicas", spec.get("parallelism", 1))
        active = [pod for pod in pods if not is_terminating(pod) and not has_ended(pod)]
        if owner["kind"] == "StatefulSet":
            taken = [pod["metadata"]["name"] for pod in pods]
            first = dig(spec, "ordinals", "start", default=0)
            missing = [{"name": f"{name}-{n}"} for n in range(first, first + wanted)]
            missing = [naming for naming in missing if naming["name"] not in taken]
        elif spec.get("completionMode") == "Indexed":
            wanted = wanted if self._survives_losses(owner, active) else 0
            waited_for = [pod for pod in pods if not has_ended(pod)] if "podFailurePolicy" in spec else active
            taken = [annotations_of(pod)[INDEX] for pod in waited_for]
            missing = [_indexed(owner, str(n)) for n in range(wanted) if str(n) not in taken]
        else:
            missing = [{"generateName": f"{name}-"}] * (wanted - len(active))
        try:
            for naming in missing:
                pod = with_metadata(spec["template"], **naming)
                self._create(owner, {**pod, "apiVersion": "v1", "kind": "Pod"})
            self._report(owner, None)
        except ApiError as error:
            self._report(owner, error.message)
        active.sort(key=lambda pod: ("nodeName" not in pod["spec"], not is_ready(pod)))
        for pod in active[wanted:]:
            self._tracked.get(uid_of(owner), set()).discard(uid_of(pod))
            self._delete(pod)

    def _survives_losses(self, job, active):
        """Counts the pods that the Job has lost, and fails it if they are more than its backoffLimit."""
        before, now = self._tracked.get(uid_of(job), set()), set(map(uid_of, active))
        self._tracked[uid_of(job)] = now
        lost = before - now - (self._server.evicted if "podFailurePolicy" in job["spec"] else set())
        failed = dig(job, "status", "failed", default=0) + len(lost)
        survives = failed <= job["spec"].get("backoffLimit", 6)
        status = {"active": len(active), "failed": failed or None}
        status |= {} if survives else {"conditions": [{"type": "Failed", "status": "True"}]}
        self._patch(job, {"status": status}, "status")
        return survives

    def _report(self, owner, failure):
        """Says why a pod was not created: a ReplicaSet in its status, and other kinds in an Event."""
        meta = owner["metadata"]
        if owner["kind"] == "ReplicaSet":
            if failure or condition_status(owner, "ReplicaFailure") == "True":
                condition = {"type": "ReplicaFailure", "status": "True", "message": failure}
                self._patch(owner, {"status": {"conditions": [condition] if failure else None}}, "status")
        elif failure:
            event = {"metadata": {"name": meta["name"], "namespace": meta["namespace"]}, "message": failure}
            event |= {"reason": "FailedCreate", "lastTimestamp": timestamp(self._loop.now())}
            about = {"involvedObject": {"kind": owner["kind"], "name": meta["name"]}}
            self._server.create({"apiVersion": "v1", "kind": "Event", **event, **about})

    def _pods_of(self, owner):
        uid = owner["metadata"]["uid"]
        return [
            pod
            for pod in self._server.list(POD, owner["metadata"]["namespace"])
            if any(ref["uid"] == uid for ref in pod["metadata"].get("ownerReferences", ()))
        ]

    def _create(self, owner, body):
        meta = owner["metadata"]
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
        references = [{**reference, "name": meta["name"], "uid": meta["uid"]}]
        body = {**body, "metadata": {**body["metadata"], "ownerReferences": references}}
        return self._server.create(body, meta["namespace"])


class Scheduler(StandIn):
    """Binds a pod to its nominated node if it fits there, and otherwise to the emptiest, untainted first."""

    only_node = None

    def sync(self):
        server = self._server
        for pod in server.list(POD, fields="spec.nodeName="):
            if pod["spec"].get("schedulingGates") or is_terminating(pod):
                continue
            if pod["spec"].get("schedulerName") in SCHEDULERS:
                continue
            nodes = [node for node in server.list(NODE) if self.only_node in (None, node["metadata"]["name"])]
            free = {
                node["metadata"]["name"]: _free_gpus(server, node) for node in nodes if _allows(node, pod)
            }
            roomy = (name for name in free if free[name] >= _gpus(pod))
            if fitting := [name for name in roomy if dra.first_devices(server, name, pod) is not None]:
                nominated = pod["status"].get("nominatedNodeName")
                tainted = {node["metadata"]["name"] for node in nodes if node["spec"].get("taints")}
                best = max(fitting, key=lambda name: (name not in tainted, free[name]))
                chosen = nominated if nominated in fitting else best
                if not server.guard_against(chosen, pod["metadata"]["name"], pod["metadata"]["namespace"]):
                    dra.allocate(server, chosen, pod)
                    self._patch(pod, {"spec": {"nodeName": chosen}})


class ResourceClaims(StandIn):
    """Keeps pods' generated claims, in a cluster that has a ResourceClaimTemplate."""

    delay = 0.05

    def sync(self):
        if self._server.list(RESOURCE_CLAIM_TEMPLATE):
            dra.sync_claims(self._server)


class Kubelets(StandIn):
    """Starts and stops pods as the builders' `start_delay`, `stop_delay`, `never_ready` and `fault` say."""

    def __init__(self, server, loop):
        super().__init__(server, loop)
        self.behaviour = PodBehaviour()
        self._admitted, self._stopping = set(), set()

    def sync(self):
        for pod in self._server.list(POD, fields="spec.nodeName!="):
            uid = pod["metadata"]["uid"]
            if is_terminating(pod) and uid not in self._stopping:
                self._stopping.add(uid)
                self._later(self.behaviour.for_pod(pod).stop_delay, lambda live: self._delete(live, 0), pod)
            elif not is_terminating(pod) and uid not in self._admitted:
                self._admitted.add(uid)
                self._admit(pod)

    def set_status(self, pod, phase, *, ready=False, reason=None):
        others = [found for found in pod["status"].get("conditions", ()) if found["type"] != "Ready"]
        conditions = [*others, {"type": "Ready", "status": str(ready)}]
        self._patch(pod, {"status": {"phase": phase, "reason": reason, "conditions": conditions}}, "status")

    def _admit(self, pod):
        node, behaviour = self._server.get(NODE, pod["spec"]["nodeName"]), self.behaviour.for_pod(pod)
        fault = node["metadata"]["annotations"].get(FAULT_ANNOTATION)

        def start(live):
            if not has_ended(live):
                self.set_status(live, "Running", ready=not behaviour.never_ready)

        if _gpus(pod) and fault == NodeFault.BROKEN_GPUS:
            self.set_status(pod, "Failed", reason="UnexpectedAdmissionError")
        elif _free_gpus(self._server, node) < 0:
            self.set_status(pod, "Failed", reason=f"OutOf{GPU}")
        elif fault != NodeFault.NEVER_STARTS:
            self._later(behaviour.start_delay, start, pod)

    def _later(self, seconds, act, pod):
        meta = pod["metadata"]

        def act_if_there():
            live = self._server.find(POD, meta["name"], meta["namespace"])
            if live and live["metadata"]["uid"] == meta["uid"]:
                act(live)

        self._loop.call_later(seconds, act_if_there)


def _indexed(job, index):
    """Returns the metadata that an Indexed Job adds to a pod."""
    name = job["metadata"]["name"]
    labels = {"batch.kubernetes.io/job-name": name, "batch.kubernetes.io/controller-uid": uid_of(job)}
    return {
        "generateName": f"{name}-{index}-",
        "labels": labels | {INDEX: index},
        "annotations": {INDEX: index},
    }


def _gpus(pod):
    return sum(
        int(dig(found, "resources", "requests", GPU, default=0)) for found in pod["spec"]["containers"]
    )


def _free_gpus(server, node):
    pods = [pod for pod in server.list(POD) if pod["spec"].get("nodeName") == node["metadata"]["name"]]
    return int(node["status"]["allocatable"].get(GPU, 0)) - sum(_gpus(p) for p in pods if not has_ended(p))


def _allows(node, pod):
    tolerations = pod["spec"].get("tolerations", ())
    tolerated = [(found.get("key"), found.get("value")) for found in tolerations]
    is_open = not node["spec"].get("unschedulable") and all(
        (taint["key"], taint.get("value")) in tolerated or taint["effect"] == "PreferNoSchedule"
        for taint in node["spec"].get("taints", ())
    )
    selected = pod["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items()
    return selected and (is_open or {"operator": "Exists"} in tolerations)
