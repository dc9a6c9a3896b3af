"""Which template a pod's controller would use for its replacement. It is not always the newest."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.api.workload import TEMPLATE_HASH_LABEL
from reberth.model.objects import Json, Objects, controller_of, dig
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.owners import Link, ordinal_of

_REVISION_LABEL = "controller-revision-hash"
_UNBORN = "next"  # the hash of a revision that its controller has not made yet


@dataclass(frozen=True)
class Templates:
    old: Json | None = None
    """What the pod was made from, if that is known."""
    new: Json | None = None
    """What its replacement would be made from, if that may differ."""
    either: bool = False
    """A rollout is under way, and the replacement may come from either."""


def templates_of(pod: PodInfo, chain: Sequence[Link], objects: Objects) -> Templates:
    if not chain or (owner := chain[0].body) is None:
        return Templates()
    template = dig(owner, "spec", "template", default={})
    match owner["kind"]:
        case "StatefulSet":
            return _of_stateful_set(pod, owner, objects)
        case "ReplicaSet" if len(chain) == 1:  # its template can be edited, and leaves no history
            return Templates(None, template)
        case "ReplicaSet" if (parent := chain[1].body) and parent["kind"] == "Deployment":
            return _of_deployment(template, parent, objects)
    return Templates(template)


def _of_deployment(own: Json, deployment: Json, objects: Objects) -> Templates:
    """The pod's own ReplicaSet replaces it at once. A rollout may then trade that pod for a newer one."""
    newest = dig(deployment, "spec", "template", default=own)
    if deployment["spec"].get("paused") or _alike(own, newest):
        return Templates(own)
    for replica_set in objects.all("ReplicaSet", deployment["metadata"].get("namespace", "")).values():
        parent, template = controller_of(replica_set), dig(replica_set, "spec", "template", default={})
        if parent and parent.uid == deployment["metadata"].get("uid") and _alike(template, newest):
            return Templates(own, template, either=True)
    return Templates(own, _labelled(newest, TEMPLATE_HASH_LABEL, _UNBORN), either=True)


def _of_stateful_set(pod: PodInfo, owner: Json, objects: Objects) -> Templates:
    spec, status = owner["spec"], owner.get("status") or {}

    def revision(name: str | None) -> Json | None:
        found = dig(objects.get("ControllerRevision", name or "", pod.namespace), "data", "spec", "template")
        return _labelled(found, _REVISION_LABEL, name) if found and name else None

    own, current = pod.labels.get(_REVISION_LABEL), status.get("currentRevision")
    observed = status.get("observedGeneration", 0) >= owner["metadata"].get("generation", 0)
    update = status.get("updateRevision", _UNBORN) if observed else _UNBORN
    newest = _labelled(dig(spec, "template", default={}), _REVISION_LABEL, update)
    position = ordinal_of(pod) - dig(spec, "ordinals", "start", default=0)
    rolling = dig(spec, "updateStrategy", "type") != "OnDelete"
    partition = dig(spec, "updateStrategy", "rollingUpdate", "partition")

    if rolling and position < (partition or 0):
        return Templates(revision(own), None if own == current else revision(current))
    if own == update:
        return Templates(newest)
    # With no partition at all, the count of old pods decides, and the eviction itself changes that.
    return Templates(revision(own), newest, either=rolling and partition is None)


def _alike(one: Json, other: Json) -> bool:
    def essence(template: Json) -> tuple[object, ...]:
        labels = {**dig(template, "metadata", "labels", default={}), TEMPLATE_HASH_LABEL: ""}
        return labels, dig(template, "metadata", "annotations", default={}), template.get("spec")

    return essence(one) == essence(other)


def _labelled(template: Json, key: str, value: str) -> Json:
    metadata = template.get("metadata") or {}
    return {**template, "metadata": {**metadata, "labels": {**(metadata.get("labels") or {}), key: value}}}
