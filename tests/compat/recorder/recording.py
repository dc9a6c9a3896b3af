"""Saves what the API server held at one moment as a scene."""

import yaml

from reberth.api import names

NAMESPACE = "team-ml"
NO_TOKEN = {"automountServiceAccountToken": False}
"""For a pod's spec. It keeps a long projected volume out of the files."""

_RESOURCES = ("NodeDrain", "Defrag", "DefragPolicy", "JobTransfer", "BalancePolicy", "MemberCluster")
_OTHERS = ("Deployment", "ReplicaSet", "StatefulSet", "ControllerRevision", "Job", "Pod", "Secret")
_KINDS = (*_RESOURCES, "GpuProfile", "Node", *_OTHERS)


class Objects(list):
    """What a cluster held at one moment."""

    def of(self, kind):
        return [item for item in self if item["kind"] == kind]

    def statuses(self):
        return [item.get("status", {}) for item in self if item["kind"] in ("NodeDrain", "Defrag")]

    def phases(self):
        return [status.get("phase") for status in self.statuses()]

    def states(self):
        return [move["state"] for status in self.statuses() for move in status.get("moves", ())]

    def holds(self):
        return [pod for pod in self.of("Pod") if names.HOLD_LABEL in pod["metadata"].get("labels", {})]


class Recording:
    """Watches a story. One etcd orders all changes, so any prefix of them is what a crash could have left."""

    def __init__(self, folder, cluster, member=None):
        self._folder, self._cluster, self._member = folder, cluster, member
        self.extras = []
        """Further objects for each scene, of kinds that are not watched. They must not change."""
        for kind in _KINDS:
            cluster.observer.follow(kind)

    def when(self, scene, test):
        """Saves the first moment at which `test(objects)` held."""
        self._save(scene, next(now for _, now in self._moments() if test(now)))

    def before(self, scene, test):
        """Saves the last moment before `test(objects)` first held."""
        self._save(scene, next(earlier for earlier, now in self._moments() if test(now)))

    def now(self, scene):
        """Saves the present. Two clusters share no order of changes, so hold the controller meanwhile."""
        if self._member is None:
            return self._save(scene, _list(self._cluster, _KINDS))
        self._save(scene, _list(self._cluster, ("Namespace", *_KINDS)))
        return self._save(scene, _list(self._member, ("Namespace", "Node", *_OTHERS)), "member.yaml")

    def reasons(self, scene, kind):
        """Saves the first version of a resource with each reason that its condition has had."""
        first = {}
        for change in self._cluster.observer.history(kind):
            for condition in change.object.get("status", {}).get("conditions", ()):
                first.setdefault(condition["reason"], change.object)
        self._save(scene, first.values(), "versions.yaml")

    def _moments(self):
        objects = {}
        for change in self._cluster.observer.history():
            if change.kind == "Secret" and not _belongs({"kind": "Secret", **change.object}):
                continue
            earlier = Objects(objects.values())
            objects[change.uid] = {"apiVersion": "v1", "kind": change.kind, **change.object}
            if change.type == "DELETED":
                del objects[change.uid]
            yield earlier, Objects(objects.values())

    def _save(self, scene, objects, file="cluster.yaml"):
        order = (*_KINDS, "Namespace")
        kept = sorted(filter(_belongs, objects), key=lambda item: order.index(item["kind"]))
        write(self._folder, f"{scene}/{file}", map(_trimmed, [*kept, *self.extras]))


def write(folder, name, documents):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump_all(documents, default_flow_style=None, sort_keys=False, width=110)
    path.write_text(f"# Recorded from the release {folder.name}. Do not edit.\n{text}")
    print(name, flush=True)


def _list(cluster, kinds):
    return [item for kind in kinds for item in cluster.client.list(kind)]


def _belongs(item):
    """False for every Secret but a stored pod's, since the others hold credentials."""
    meta = item["metadata"]
    if item["kind"] == "Secret":
        return names.STORED_LABEL in meta.get("labels", {})
    return item["kind"] != "Namespace" or meta["name"] == "kube-system"  # its UID identifies the cluster


def _trimmed(item):
    """Returns the object without its managedFields, but for those that say who cordoned a node."""
    meta = dict(item["metadata"])
    managers = meta.pop("managedFields", ())
    if cordons := [entry for entry in managers if "f:unschedulable" in entry["fieldsV1"].get("f:spec", ())]:
        meta["managedFields"] = cordons
    return {"apiVersion": item["apiVersion"], "kind": item["kind"]} | item | {"metadata": meta}
