"""A stand-in for a gang scheduler, such as Volcano's or the coscheduling plugin."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from reberth.api.kinds import NODE, POD
from reberth.sandbox.client import Json, Objects
from reberth.sandbox.kubelet import admission
from reberth.sandbox.operators.base import (
    Operator,
    annotations_of,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
)
from reberth.sandbox.operators.volcano import GROUP_NAME, POD_GROUP

SCHEDULERS = ("all-or-none", "volcano")
GROUP_LABEL = "pod-group.scheduling.sigs.k8s.io/name"
SIZE_LABEL = "pod-group.scheduling.sigs.k8s.io/min-available"
_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


class AllOrNoneScheduler(Operator):
    """Binds no pod of a group until enough of them fit, each to the emptiest node. It ignores nominations.

    It passes over gated pods, and heeds taints, node affinity and room, but not pod affinity. It takes
    a pod of no group as a group of one.
    """

    def work(self) -> Sequence[Any]:
        groups = defaultdict(list)
        for pod in self.api.list(POD):
            is_live = not is_terminating(pod) and not admission.has_ended(pod)
            if pod["spec"].get("schedulerName") in SCHEDULERS and is_live:
                group = annotations_of(pod).get(GROUP_NAME) or labels_of(pod).get(GROUP_LABEL)
                groups[namespace_of(pod), group or name_of(pod)].append(pod)
        return [pods for pods in groups.values() if any(map(_waits, pods))]

    def reconcile(self, pods: Objects) -> None:
        selectors = [pod["spec"].get("nodeSelector", {}).items() for pod in pods]
        nodes = [
            n for n in self.api.list(NODE) if any(s <= n["metadata"]["labels"].items() for s in selectors)
        ]
        used = {name_of(node): Counter[str]() for node in nodes}
        for pod in self.api.list(POD):
            if pod["spec"].get("nodeName") in used and not admission.has_ended(pod):
                used[pod["spec"]["nodeName"]] += admission.requests(pod)

        def choices(pod: Json) -> list[str]:
            return [name_of(node) for node in nodes if _fits(pod, node, used[name_of(node)])]

        chosen = []
        for pod in sorted(filter(_waits, pods), key=lambda pod: len(choices(pod))):
            if node := min(choices(pod), key=lambda name: used[name].total(), default=None):
                used[node] += admission.requests(pod)
                chosen.append((pod, node))
        if len(chosen) + sum("nodeName" in pod["spec"] for pod in pods) >= self._least(pods[0]):
            for pod, node in chosen:
                self.api.bind(pod, node)

    def _least(self, pod: Json) -> int:
        name = annotations_of(pod).get(GROUP_NAME)
        group = self.api.find(POD_GROUP, name, namespace_of(pod)) if name else None
        return int(group["spec"]["minMember"] if group else labels_of(pod).get(SIZE_LABEL, 1))


def _waits(pod: Json) -> bool:
    return "nodeName" not in pod["spec"] and not pod["spec"].get("schedulingGates")


def _fits(pod: Json, node: Json, used: Counter[str]) -> bool:
    taints = [*node["spec"].get("taints", ()), *([_CORDON] if node["spec"].get("unschedulable") else ())]
    return (
        all(admission.tolerates(pod, taint) for taint in taints if taint["effect"] != "PreferNoSchedule")
        and not admission.mismatch(pod, node, ())
        and not admission.lack_of_room(admission.requests(pod), used, node)
    )
