"""What the stand-in operators share: the calls that they may make, and how they keep track of their pods."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from reberth.api.kinds import NODE, POD, Kind
from reberth.model.objects import dig
from reberth.sandbox.client import Json, Objects
from reberth.sandbox.kubelet.admission import has_ended
from reberth.sandbox.kubelet.statuses import condition_status

BUILT = {"example.com/operator": "stand-in"}
"""The annotation on all that the builders of gangs make."""


class Refused(Exception):
    """A write failed, or an admission webhook denies a pod."""


class Api(Protocol):
    """A cluster, as an operator sees it. A read shows the operator's own writes. A write may be `Refused`."""

    def list(self, kind: Kind, namespace: str | None = None) -> Objects: ...

    def find(self, kind: Kind, name: str, namespace: str | None = None) -> Json | None: ...

    def create(self, body: Json) -> Json: ...

    def patch(self, obj: Json, patch: Json) -> None:
        """Sends a merge patch, to the status if the patch has that key."""

    def delete(self, obj: Json, propagation: str = "Background") -> None: ...

    def bind(self, pod: Json, node: str) -> None: ...


class Operator:
    kinds: tuple[Kind, ...] = ()
    """The kinds that it reconciles."""
    further_kinds: tuple[Kind, ...] = ()
    """The other custom kinds that it reads or creates."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.failures = Counter[str]()
        """By the owner's UID. A Job's own failures are in its status."""
        self._seen: dict[str, dict[str, Json]] = defaultdict(dict)  # by the owner's UID, then the pod's
        self._accounted: set[str] = set()

    def work(self) -> Sequence[Any]:
        """Returns the arguments for `reconcile`, one for each call."""
        return [obj for kind in self.kinds for obj in self.api.list(kind) if not is_terminating(obj)]

    def reconcile(self, owner: Any, /) -> None:
        raise NotImplementedError

    def admit(self, pod: Json) -> None:
        """Changes a new pod in place, or raises `Refused`, as the operator's webhook would."""

    def label_of_node(self, name: str, key: str) -> str:
        if not (node := self.api.find(NODE, name)):
            raise Refused(f"the node {name} is gone")
        return labels_of(node)[key]

    def children(self, owner: Json, kind: Kind = POD) -> Objects:
        return [obj for obj in self.api.list(kind, namespace_of(owner)) if is_owned_by(obj, owner)]

    def create(self, owner: Json, kind: Kind, body: Json) -> Json:
        reference: Json = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {"name": name_of(owner), "uid": uid_of(owner)}
        reference |= {"controller": True, "blockOwnerDeletion": True}
        meta = {**body["metadata"], "namespace": namespace_of(owner), "ownerReferences": [reference]}
        return self.api.create({**body, "apiVersion": kind.api_version, "kind": kind.kind, "metadata": meta})

    def create_missing(self, owner: Json, kind: Kind, templates: dict[str, Json]) -> None:
        """Creates each of these objects, by name, once no object has that name."""
        for name, template in templates.items():
            if not self.api.find(kind, name, namespace_of(owner)):
                self.create(owner, kind, with_metadata(template, name=name))

    def delete(self, objects: Iterable[Json], propagation: str = "Background") -> None:
        """Deletes them. A pod that the operator deletes is no loss."""
        for obj in objects:
            self._accounted.add(uid_of(obj))
            if not is_terminating(obj):
                self.api.delete(obj, propagation)

    def losses(self, owner: Json, is_lost: Callable[[Json], bool] = has_ended) -> Objects:
        """Returns the owner's pods that have gone or are lost since the last call, as last seen."""
        now = {uid_of(pod): pod for pod in self.children(owner)}
        seen, self._seen[uid_of(owner)] = self._seen[uid_of(owner)] | now, now
        lost = [p for uid, p in seen.items() if uid not in self._accounted and (uid not in now or is_lost(p))]
        self._accounted.update(map(uid_of, lost))
        return lost

    def crashes_peers(self, owner: Json, lost: Objects) -> bool:
        """True if a member that had started is lost while another runs on, which then crashes."""
        peers = [pod for pod in self.children(owner) if not is_terminating(pod)]
        started = any(pod["status"]["phase"] != "Pending" for pod in lost)
        return started and any(pod["status"]["phase"] == "Running" for pod in peers)

    def set_status(self, owner: Json, **fields: Any) -> None:
        if any(dig(owner, "status", key) != value for key, value in fields.items()):
            self.api.patch(owner, {"status": fields})

    def set_condition(self, owner: Json, kind: str) -> None:
        """Makes this the owner's only condition."""
        self.set_status(owner, conditions=[{"type": kind, "status": "True"}])

    def fail(self, owner: Json) -> None:
        self.failures[uid_of(owner)] += 1
        self.set_condition(owner, "Failed")

    def set_suspend(self, obj: Json, suspend: object) -> None:
        if bool(obj["spec"].get("suspend")) != bool(suspend):
            self.api.patch(obj, {"spec": {"suspend": bool(suspend)}})


def name_of(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: Json) -> str | None:
    namespace: str | None = obj["metadata"].get("namespace")
    return namespace


def uid_of(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def labels_of(obj: Json) -> dict[str, str]:
    labels: dict[str, str] = dig(obj, "metadata", "labels", default={})
    return labels


def annotations_of(obj: Json) -> dict[str, str]:
    annotations: dict[str, str] = dig(obj, "metadata", "annotations", default={})
    return annotations


def is_terminating(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def has_failed(obj: Json) -> bool:
    return condition_status(obj, "Failed") == "True"


def is_owned_by(obj: Json, owner: Json) -> bool:
    return any(found["uid"] == uid_of(owner) for found in obj["metadata"].get("ownerReferences", ()))


def prefixed(prefix: str, values: Json) -> dict[str, str]:
    return {prefix + key: str(value) for key, value in values.items()}


def with_metadata(
    template: Json, labels: Json | None = None, annotations: Json | None = None, **fields: Any
) -> Json:
    """Returns a copy with these labels, annotations and other fields added to its metadata."""
    fields["labels"] = labels_of(template) | (labels or {})
    fields["annotations"] = annotations_of(template) | (annotations or {})
    return {**template, "metadata": template.get("metadata", {}) | fields}


def with_spec(template: Json, **fields: Any) -> Json:
    return {**template, "spec": template["spec"] | fields}


def key_for(namespace: str | None, name: str) -> str:
    """Returns the hash by which JobSet and LeaderWorkerSet label the pods of one group."""
    return hashlib.sha1(f"{namespace}/{name}".encode(), usedforsecurity=False).hexdigest()


def claim_domain(pod: Json, label: str, topology_key: str, **further: Any) -> None:
    """Gives a leader affinity to the pods that share its value of `label`, and anti-affinity to the rest."""
    own = {"key": label, "operator": "In", "values": [labels_of(pod)[label]]}
    others = [{"key": label, "operator": "Exists"}, {**own, "operator": "NotIn"}]
    for side, rules in ("podAffinity", [own]), ("podAntiAffinity", others):
        term = {"labelSelector": {"matchExpressions": rules}, "topologyKey": topology_key, **further}
        terms = pod["spec"].setdefault("affinity", {}).setdefault(side, {})
        terms.setdefault("requiredDuringSchedulingIgnoredDuringExecution", []).append(term)
