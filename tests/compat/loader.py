"""Puts a recorded scene into a real control plane, as if the release's controller had just been stopped.

The API server assigns new UIDs, so the old ones are replaced wherever they appear, also in the names that are
hashed from them. Times are shifted so that the scene's last change is now.
"""

import base64
import hashlib
import json
import re
from datetime import UTC, datetime

from tests.compat.scenes import of_kind

RECORDED_NAMESPACE = "team-ml"
HOLD = "reberth.dev/hold"

_FAULT = "sandbox.reberth.dev/fault"
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"
_CREATED_WITH = (
    "name",
    "generateName",
    "namespace",
    "labels",
    "annotations",
    "ownerReferences",
    "finalizers",
)
_OWNERS_FIRST = (
    *(
        "Namespace",
        "CustomResourceDefinition",
        "MemberCluster",
        "GpuProfile",
        "DefragPolicy",
        "BalancePolicy",
    ),
    *("NodeDrain", "Defrag", "Node", "Deployment", "ReplicaSet", "StatefulSet", "ControllerRevision", "Job"),
    *("JobTransfer", "Pod", "Secret"),
)


def hold_name(hold):
    """Returns the name that the release gives this hold. A stored format, so not taken from today's code."""
    meta, spec = hold["metadata"], hold["spec"]
    notes = meta["annotations"]
    node = spec["nodeName"] if "reberth.dev/hold-for" in notes else None  # else it asks for a new node
    requests = {name: int(count) for name, count in spec["containers"][0]["resources"]["requests"].items()}
    room = sorted({**requests, "pods": 1}.items())
    identity = f"{meta['labels'][HOLD]} {notes['reberth.dev/hold-pod']} {node} {room}"
    return f"{meta['name'].rpartition('-')[0]}-{_digest(identity)[:12]}"


def is_hold(item):
    return HOLD in item["metadata"].get("labels", {})


class Loader:
    """Loads one scene. No kubelet acts on it until `start_kubelets`, so no pod starts or ends."""

    def __init__(self, scene, cluster, member=None):
        self._sides = [(cluster, scene.cluster), *([(member, scene.member)] if member else [])]
        self._new = {RECORDED_NAMESPACE: cluster.namespace}  # by the recorded text that it replaces
        changes = re.findall(f'(?<!"deletionTimestamp": )"({_TIME})"', json.dumps(scene.everything))
        self._shift = datetime.now(UTC) - datetime.fromisoformat(max(changes))

    def load(self):
        """Returns the objects of the controller's cluster, as they are now stored."""
        for cluster, _ in self._sides:
            cluster.sandbox.controller_manager.kill()  # or it would make pods for owners that are half loaded
        steps = [(cluster, item) for cluster, objects in self._sides for item in sorted(objects, key=_order)]
        created = [(cluster, item, self._create(cluster, item)) for cluster, item in steps]
        stored = [(cluster, self._complete(cluster, item, path)) for cluster, item, path in created if path]
        for cluster, _ in self._sides:
            cluster.sandbox.controller_manager.start(wait=False)
        return [item for cluster, item in stored if cluster is self._sides[0][0]]

    def start_kubelets(self):
        for cluster, objects in self._sides:
            for node in of_kind(objects, "Node"):
                meta = node["metadata"]
                cluster.sandbox.set_fault(meta["name"], meta.get("annotations", {}).get(_FAULT))

    def _translated(self, item):
        """Returns a copy with the new namespace, the UIDs assigned so far, and shifted times."""
        if item["kind"] == "Secret":
            texts = {
                key: self._replace(base64.b64decode(data).decode()) for key, data in item["data"].items()
            }
            item = item | {
                "data": {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
            }
        return json.loads(self._replace(json.dumps(item)))

    def _replace(self, text):
        text = re.sub("|".join(self._new), lambda found: self._new[found[0]], text)
        return re.sub(_TIME, lambda found: f"{datetime.fromisoformat(found[0]) + self._shift:%FT%TZ}", text)

    def _create(self, cluster, recorded):
        """Creates the object with no status, and returns its path. None if it needs no more."""
        item, path = self._translated(recorded), None
        if item["kind"] == "Namespace":
            created = cluster.get("Namespace", item["metadata"]["name"])
        elif item["kind"] == "ControllerRevision":
            # Its data is compared byte for byte, and only an apply stores it as its controller would.
            if cluster.sandbox.binaries.version < (1, 34):  # which no longer writes this field
                item["data"]["spec"]["template"]["metadata"]["creationTimestamp"] = None
            created = cluster.client.apply(_creatable(item))
        else:
            collection, body = _collection(item), _creatable(item)
            created = cluster.client.request("POST", f"{collection}?fieldValidation=Strict", body)
            path = f"{collection}/{created['metadata']['name']}"
        if item["kind"] == "CustomResourceDefinition":
            cluster.kubectl("wait", "--for=condition=Established", f"crd/{item['metadata']['name']}")
            path = None
        old, new = recorded["metadata"]["uid"], created["metadata"]["uid"]
        # A BalancePolicy names a JobTransfer after a hash of its Job's UID.
        self._new |= {old: new, _digest(old)[:8]: _digest(new)[:8]}
        return path

    def _complete(self, cluster, recorded, path):
        """Writes what creation cannot set, or what names objects that were created later."""

        def patch(body, subresource=""):
            headers = {"Content-Type": "application/merge-patch+json"}
            return cluster.client.request(
                "PATCH", f"{path}{subresource}?fieldValidation=Strict", body, headers
            )

        item = self._translated(recorded)
        meta = item["metadata"]
        if _is_built_in_job(item):  # A clone of generation 1 has never been released.
            for generation in range(2, meta["generation"] + 1):
                patch({"spec": {"suspend": _suspended_at(item, generation)}})
        if "status" in item and item["kind"] != "Node":
            patch({"status": item["status"]}, "/status")
        marks = {key: meta[key] for key in ("labels", "annotations", "managedFields") if key in meta}
        if item["kind"] == "Node":
            marks["annotations"] = {**meta.get("annotations", {}), _FAULT: "silent"}
        stored = patch({"metadata": marks})
        if "deletionTimestamp" in meta:
            options = {"gracePeriodSeconds": meta["deletionGracePeriodSeconds"]}
            return cluster.client.request("DELETE", path, options)
        return stored


def _creatable(item):
    """Returns the object without what the API server assigns."""
    meta = {key: item["metadata"][key] for key in _CREATED_WITH if key in item["metadata"]}
    if is_hold(item):
        meta["name"] = hold_name(item)
    if item["kind"] == "Node":
        meta["annotations"] = {**meta.get("annotations", {}), _FAULT: "silent"}
    if _is_built_in_job(item):
        del item["spec"]["selector"]
        for labels in (meta.get("labels", {}), item["spec"]["template"]["metadata"]["labels"]):
            for key in [key for key in labels if key.endswith("controller-uid")]:
                del labels[key]
        item["spec"]["suspend"] = _suspended_at(item, 1)
    return item | {"metadata": meta}


def _is_built_in_job(item):
    return (item["apiVersion"], item["kind"]) == ("batch/v1", "Job")


def _suspended_at(job, generation):
    """Whether the Job was suspended at that generation, given that no other field has ever changed."""
    return job["spec"]["suspend"] != bool((job["metadata"]["generation"] - generation) % 2)


def _order(item):
    """Holds follow the pods that they name. Unbound pods come last, so that the scheduler finds no gap."""
    is_unbound = item["kind"] == "Pod" and "nodeName" not in item["spec"]
    return _OWNERS_FIRST.index(item["kind"]), is_unbound, is_hold(item)


def _collection(item):
    """Returns the path to create the object at. The sandbox's client cannot tell two groups' Jobs apart."""
    root = "apis" if "/" in item["apiVersion"] else "api"
    namespace, plural = item["metadata"].get("namespace"), re.sub("y$", "ie", item["kind"].lower()) + "s"
    return "/".join(["", root, item["apiVersion"], *(("namespaces", namespace) if namespace else ()), plural])


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()
