"""A stand-in for LeaderWorkerSet's controllers and its pod webhook."""

from reberth.api.kinds import POD, STATEFUL_SET, Kind
from reberth.model.objects import dig
from reberth.sandbox.client import Json
from reberth.sandbox.kubelet.statuses import condition_status
from reberth.sandbox.operators.base import (
    Operator,
    annotations_of,
    claim_domain,
    is_terminating,
    key_for,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
    with_metadata,
    with_spec,
)

LEADER_WORKER_SET = Kind("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets")
_PREFIX = "leaderworkerset.sigs.k8s.io/"
EXCLUSIVE = f"{_PREFIX}exclusive-topology"
_NAME, _GROUP, _KEY, _WORKER = (_PREFIX + key for key in ("name", "group-index", "group-key", "worker-index"))


class LeaderWorkerSetController(Operator):
    """Keeps a StatefulSet of leaders, and for each leader one of workers, which the leader's pod owns.

    A lost worker makes it delete the leader, and so the group. That is what it counts as a failure. It does
    nothing about a leader that is terminating: the garbage collector takes the workers.
    """

    kinds = (LEADER_WORKER_SET,)

    def reconcile(self, lws: Json) -> None:
        group = lws["spec"]["leaderWorkerTemplate"]
        template = group.get("leaderTemplate") or group["workerTemplate"]
        leaders = _stateful_set(lws, template, {_WORKER: "0"}, 0, lws["spec"].get("replicas", 1))
        self.create_missing(lws, STATEFUL_SET, {name_of(lws): leaders})
        for stateful_set in self.children(lws, STATEFUL_SET):
            for leader in self.children(stateful_set, POD):
                if not is_terminating(leader):
                    self._keep_group(lws, leader)

    def admit(self, pod: Json) -> None:
        labels = labels_of(pod)
        if _NAME not in labels:
            return
        ordinal = name_of(pod).rpartition("-")[2]
        if labels.get(_WORKER) != "0":
            labels[_WORKER] = ordinal
            return
        labels |= {_GROUP: ordinal, _KEY: key_for(namespace_of(pod), name_of(pod))}
        if topology_key := annotations_of(pod).get(EXCLUSIVE):
            claim_domain(pod, _KEY, topology_key)

    def _keep_group(self, lws: Json, leader: Json) -> None:
        group = lws["spec"]["leaderWorkerTemplate"]
        for workers in self.children(leader, STATEFUL_SET):
            if self.losses(workers, is_terminating) and group.get("restartPolicy") != "None":
                self.failures[uid_of(lws)] += 1
                self.delete([leader], "Foreground")
                return
        if lws["spec"].get("startupPolicy") == "LeaderReady" and condition_status(leader, "Ready") != "True":
            return
        template = with_metadata(group["workerTemplate"], None, {f"{_PREFIX}leader-name": name_of(leader)})
        if topology_key := annotations_of(lws).get(EXCLUSIVE):
            if not (node := leader["spec"].get("nodeName")):
                return
            domain = {topology_key: self.label_of_node(node, topology_key)}
            template = with_spec(
                template, nodeSelector=dig(template, "spec", "nodeSelector", default={}) | domain
            )
        if group["size"] > 1:
            labels = {key: labels_of(leader)[key] for key in (_GROUP, _KEY)}
            workers = _stateful_set(lws, template, labels, 1, group["size"] - 1)
            self.create_missing(leader, STATEFUL_SET, {name_of(leader): workers})


def _stateful_set(lws: Json, template: Json, labels: Json, start: int, replicas: int) -> Json:
    labels = {_NAME: name_of(lws), **labels}
    annotations = {key: value for key, value in annotations_of(lws).items() if key == EXCLUSIVE}
    annotations[f"{_PREFIX}size"] = str(lws["spec"]["leaderWorkerTemplate"]["size"])
    spec = {
        "replicas": replicas,
        "ordinals": {"start": start},
        "podManagementPolicy": "Parallel",
        "serviceName": name_of(lws),
        "selector": {"matchLabels": labels},
        "template": with_metadata(template, {**labels, f"{_PREFIX}template-revision-hash": "1"}, annotations),
    }
    return with_metadata({"spec": spec}, labels)
