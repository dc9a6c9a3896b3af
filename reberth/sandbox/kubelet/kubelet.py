"""One stand-in kubelet for every Node: it reports what a real one would, and runs nothing.

One thread takes pod events in the API server's order, so a pod is admitted against exactly the pods that
were on its node before it, and a grace-0 delete frees room for the very next pod.
"""

import heapq
import ipaddress
import itertools
import logging
import math
import queue
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from reberth.sandbox.client import Client, Json, Watcher, revision
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.kubelet import admission, claims, statuses
from reberth.sandbox.kubelet.admission import Rejection, has_ended
from reberth.sandbox.kubelet.behaviour import FAULT_ANNOTATION, NodeFault, PodBehaviour
from reberth.sandbox.kubelet.statuses import condition_status

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.2
_READY_UNDER: dict[str | None, str] = {NodeFault.NOT_READY: "False", NodeFault.UNREACHABLE: "Unknown"}


@dataclass
class _PodState:
    latest: Json
    needs: Counter[str]
    admitted: float | None = None
    started: float | None = None
    told_to_stop: float | None = None
    address: str = ""
    devices: claims.Devices = field(default_factory=dict)
    next_try: float = 0
    """When to look again at claims that were not ready. A timer is set for it."""


class Kubelet:
    def __init__(self, client: Client) -> None:
        self.defaults = PodBehaviour()
        """The behaviour of pods that have no annotation of their own. It can be replaced at any time."""
        self._client = client
        self._pods: dict[str, dict[str, _PodState]] = defaultdict(dict)  # by node name, then UID
        self._timers: list[tuple[float, str, str]] = []  # when, node name, pod UID or "" for the node
        self._addresses = (str(ipaddress.ip_address("10.0.0.0") + n) for n in itertools.count(1))
        self._events: queue.SimpleQueue[tuple[str, str, Json] | None] = queue.SimpleQueue()
        self._stopped = False
        self._watchers = [
            Watcher(client, "Node", lambda change, node: self._events.put(("Node", change, node))),
            Watcher(client, "Pod", lambda change, pod: self._events.put(("Pod", change, pod))),
        ]
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped = True
        self._events.put(None)
        for watcher in self._watchers:
            watcher.stop()
        self._thread.join(10)

    def _run(self) -> None:
        while not self._stopped:
            wait = self._timers[0][0] - time.monotonic() if self._timers else 60
            if wait <= 0:
                self._sync(*heapq.heappop(self._timers)[1:])
            try:  # even with timers overdue: only its event ends the retries for a pod that is gone
                event = self._events.get(timeout=min(max(wait, 0), 60))
            except queue.Empty:
                continue
            if event:
                self._on_event(*event)

    def _on_event(self, kind: str, change: str, item: Json) -> None:
        if kind == "Node":
            if change != "DELETED":
                self._sync(item["metadata"]["name"], "")
            return
        node_name, uid = item["spec"].get("nodeName"), item["metadata"]["uid"]
        if not node_name:
            return
        pods = self._pods[node_name]
        if change == "DELETED":
            pods.pop(uid, None)
        elif uid not in pods:
            pods[uid] = _PodState(item, admission.requests(item))
            self._sync(node_name, uid)
        elif revision(item) > revision(pods[uid].latest):  # else it is the echo of a write from here
            pods[uid].latest, pods[uid].needs = item, admission.requests(item)
            self._sync(node_name, uid)

    def _sync(self, node_name: str, uid: str) -> None:
        pods = self._pods[node_name]
        if uid and uid not in pods:
            return
        try:
            # Read live: the two watches keep no common order, and a fault set before a pod came must count.
            node = self._client.find("Node", node_name)
            if node is None:
                return
            if not uid or condition_status(node, "Ready") is None:
                node = self._report_node(node)
            if _fault(node) in (NodeFault.SILENT, NodeFault.UNREACHABLE):
                return
            for pod in [pods[uid]] if uid else pods.values():
                due = self._advance(pod, node)
                if due < math.inf:
                    heapq.heappush(self._timers, (due, node_name, pod.latest["metadata"]["uid"]))
        except RequestFailed as error:
            # An object that was deleted or replaced meanwhile is dropped by its own event.
            log.debug("Trying again on %s: %s", node_name, error)
            heapq.heappush(self._timers, (time.monotonic() + _RETRY_SECONDS, node_name, uid))
        except Exception:
            log.exception("The stand-in kubelet failed on node %s", node_name)

    def _report_node(self, node: Json) -> Json:
        """Patches in a node's default capacity and the Ready state for its simulated fault; returns it."""
        name, ready = node["metadata"]["name"], _READY_UNDER.get(_fault(node), "True")
        status: Json = {}
        metadata: Json = {"resourceVersion": node["metadata"]["resourceVersion"]}
        if condition_status(node, "Ready") != ready:
            status["conditions"] = [statuses.node_ready(ready)]
        for part in "capacity", "allocatable":
            if not statuses.NODE_DEFAULTS.keys() <= node["status"].get(part, {}).keys():
                status[part] = {**statuses.NODE_DEFAULTS, **node["status"].get(part, {})}
        if not status:
            return node
        labels = {"kubernetes.io/hostname": name[:63].rstrip(".-"), "kubernetes.io/os": "linux"}
        metadata["labels"] = {**labels, **node["metadata"].get("labels", {})}
        patch = {"metadata": metadata, "status": status}
        return self._client.patch("Node", name, patch, style="strategic", subresource="status")

    def _advance(self, pod: _PodState, node: Json) -> float:
        """Admits, starts or stops the pod as far as is due, and returns when to sync it again."""
        if not has_ended(pod.latest):
            try:
                behaviour = self.defaults.for_pod(pod.latest)
            except ValueError as error:
                self._report(pod, statuses.rejected("InvalidSandboxAnnotation", str(error)))
            else:
                deleted = "deletionTimestamp" in pod.latest["metadata"]
                due = self._stop(pod, behaviour) if deleted else self._keep_running(pod, node, behaviour)
                if not has_ended(pod.latest):
                    # The reply to a report may have brought a deletion, whose event then looks like an echo.
                    return 0 if not deleted and "deletionTimestamp" in pod.latest["metadata"] else due
        metadata = pod.latest["metadata"]
        if metadata.get("deletionGracePeriodSeconds"):
            self._client.delete("Pod", metadata["name"], metadata["namespace"], grace=0, uid=metadata["uid"])
        return math.inf

    def _keep_running(self, pod: _PodState, node: Json, behaviour: PodBehaviour) -> float:
        now, fault = time.monotonic(), _fault(node)
        if fault == NodeFault.NOT_READY:
            return math.inf
        if pod.admitted is None:
            if rejection := self._check(pod, node):
                self._report(pod, statuses.rejected(*rejection))
                return math.inf
            pod.admitted = now
        if pod.started is None:
            due = math.inf if fault == NodeFault.NEVER_STARTS else pod.admitted + behaviour.start_delay
            if now >= due:
                due = self._prepare_devices(pod, now)
            if now < due:
                if "startTime" not in pod.latest["status"]:
                    self._report(pod, statuses.creating(pod.latest))
                return due
            pod.started, pod.address = now, next(self._addresses)
        status = statuses.running(pod.latest, pod.address, ready=not behaviour.never_ready)
        if status["conditions"] or pod.latest["status"]["phase"] != "Running":
            self._report(pod, status)
        code, policy = behaviour.exit_code or 0, pod.latest["spec"]["restartPolicy"]
        if policy == "Always" or (policy == "OnFailure" and code):
            return math.inf
        if now >= pod.started + behaviour.run_time:
            self._report(pod, statuses.exited(pod.latest, code))
        return pod.started + behaviour.run_time

    def _prepare_devices(self, pod: _PodState, now: float) -> float:
        """Gives the pod its claims' devices and returns `now`, or else returns when to sync it again."""
        if now < pod.next_try:
            return math.inf
        devices = claims.reserved_devices(self._client, pod.latest)
        on_node = self._pods[pod.latest["spec"]["nodeName"]].values()
        in_use = (other.devices for other in on_node if other.devices and not has_ended(other.latest))
        if devices is None or any(claims.clash(devices, theirs) for theirs in in_use):
            pod.next_try = now + _RETRY_SECONDS
            return pod.next_try
        pod.devices = devices
        return now

    def _stop(self, pod: _PodState, behaviour: PodBehaviour) -> float:
        now, grace = time.monotonic(), pod.latest["metadata"].get("deletionGracePeriodSeconds", 0)
        pod.told_to_stop = pod.told_to_stop or now
        killed = pod.started is None or behaviour.stop_delay > grace
        due: float = now if pod.started is None else pod.told_to_stop + min(behaviour.stop_delay, grace)
        if now >= due:
            code = 143 if behaviour.exit_code is None else behaviour.exit_code
            self._report(pod, statuses.exited(pod.latest, 137 if killed else code))
        return due

    def _check(self, pod: _PodState, node: Json) -> Rejection | None:
        if _fault(node) == NodeFault.BROKEN_GPUS and any("/" in resource for resource in pod.needs):
            return Rejection("UnexpectedAdmissionError", "the device plugin has no healthy device")
        on_node = self._pods[node["metadata"]["name"]].values()
        neighbours = [each for each in on_node if each.admitted is not None and not has_ended(each.latest)]
        used = sum((other.needs for other in neighbours), Counter[str]())
        bodies = (other.latest for other in neighbours)
        return admission.lack_of_room(pod.needs, used, node) or admission.mismatch(pod.latest, node, bodies)

    def _report(self, pod: _PodState, status: Json) -> None:
        metadata = pod.latest["metadata"]
        # The UID keeps the patch from reaching a new pod of the same name.
        patch = {"metadata": {"uid": metadata["uid"]}, "status": status}
        pod.latest = self._client.patch(
            "Pod", metadata["name"], patch, metadata["namespace"], style="strategic", subresource="status"
        )


def _fault(node: Json) -> str | None:
    fault: str | None = node["metadata"].get("annotations", {}).get(FAULT_ANNOTATION)
    return fault
