"""Builds the clone of a Job: a copy without the original's identity, adapted to the target cluster."""

import copy
from collections.abc import Iterator

from reberth.api import names
from reberth.api.member_cluster import CloneOverrides
from reberth.model.objects import Json, dig
from reberth.model.selectors import Requirement

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_MARKS = {
    *_NAME_LABELS,
    *_UID_LABELS,
    "batch.kubernetes.io/job-tracking",
    "kubectl.kubernetes.io/last-applied-configuration",
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",  # Argo CD prunes by it
    names.TRANSFER_ANNOTATION,
    names.SUSPENDED_FOR_ANNOTATION,
    names.RUNS_ON_ANNOTATION,
}
_TRACKERS = (".helm.sh", ".argocd.argoproj.io", ".fluxcd.io")
_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")


def clone_of(job: Json, source: str, context: CloneOverrides) -> Json:
    """Returns a copy of the Job for another cluster, suspended and unnamed. `source` has the original."""
    old, spec = job["metadata"], copy.deepcopy(job["spec"])
    for field in ("selector", "manualSelector", "ttlSecondsAfterFinished"):
        spec.pop(field, None)
    template = spec["template"]
    labels = template.setdefault("metadata", {}).setdefault("labels", {})
    own = dict.fromkeys(_NAME_LABELS, old["name"]) | dict.fromkeys(_UID_LABELS, old["uid"])
    own = {key: labels.pop(key, value) for key, value in own.items()}
    if sum(_repoint(selector, own, old["uid"]) for selector in _pod_selectors(template["spec"])):
        labels[names.SIBLINGS_LABEL] = old["uid"]
    _apply(context, template["spec"])
    origin = {names.CLONE_OF_ANNOTATION: f"{source}/{old['namespace']}/{old['name']}"}
    metadata = {
        "namespace": context.namespace or old["namespace"],
        "labels": _unmarked(old.get("labels")),
        "annotations": _unmarked(old.get("annotations")) | origin,
    }
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec | {"suspend": True}}


def names_job_among_others(clone: Json, name: str) -> bool:
    """True if a selector lists the original's name among others, and so cannot be made to mean the clone."""
    return any(
        need["key"] in _NAME_LABELS and need["operator"] == "In" and name in need["values"]
        for selector in _pod_selectors(clone["spec"]["template"]["spec"])
        for need in selector.get("matchExpressions") or ()
    )


def add_node_requirement(clone: Json, required: Requirement) -> None:
    """Adds the requirement to every term of the required node affinity of the clone's pods."""
    affinity = clone["spec"]["template"]["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {})
    need = {"key": required.key, "operator": required.operator, "values": list(required.values)}
    if _REQUIRED not in affinity:
        affinity[_REQUIRED] = {"nodeSelectorTerms": [{"matchExpressions": [need]}]}
        return
    for term in affinity[_REQUIRED]["nodeSelectorTerms"]:
        if any(term.values()):  # an empty term matches no node, and must not come to match some
            term.setdefault("matchExpressions", []).append(need)


def in_registry(image: str, registry: str) -> str:
    prefix = registry.rstrip("/") + "/"
    if image.startswith(prefix):
        return image
    host, slash, path = image.partition("/")
    if not (slash and ("." in host or ":" in host or host == "localhost" or host != host.lower())):
        host, path = _DOCKER_HUB[0], image
    return prefix + (f"library/{path}" if host in _DOCKER_HUB and "/" not in path else path)


def containers(spec: Json) -> list[Json]:
    sides = ("initContainers", "containers", "ephemeralContainers")
    return [container for side in sides for container in spec.get(side) or ()]


def _unmarked(marks: dict[str, str] | None) -> dict[str, str]:
    return {
        key: value
        for key, value in (marks or {}).items()
        if key not in _MARKS and not ("/" in key and f".{key.partition('/')[0]}".endswith(_TRACKERS))
    }


def _pod_selectors(spec: Json) -> Iterator[Json]:
    terms = list(spec.get("topologySpreadConstraints") or ())
    for side in ("podAffinity", "podAntiAffinity"):
        terms += dig(spec, "affinity", side, _REQUIRED, default=())
        terms += [each["podAffinityTerm"] for each in dig(spec, "affinity", side, _PREFERRED, default=())]
    return (term["labelSelector"] for term in terms if term.get("labelSelector"))


def _repoint(selector: Json, own: dict[str, str], uid: str) -> bool:
    """Rewrites a selector of the original's pods to select the clone's. False if it needed no change."""
    operators = set()
    for key, value in own.items():
        if dig(selector, "matchLabels", key) == value:
            del selector["matchLabels"][key]
            operators.add("In")
    for need in list(selector.get("matchExpressions") or ()):
        if need["key"] in own and own[need["key"]] in (values := need.get("values") or ()):
            if len(set(values)) == 1:
                selector["matchExpressions"].remove(need)
            if len(set(values)) == 1 or need["operator"] == "NotIn":
                operators.add(need["operator"])
    for operator in sorted(operators):
        need = {"key": names.SIBLINGS_LABEL, "operator": operator, "values": [uid]}
        selector.setdefault("matchExpressions", []).append(need)
    return bool(operators)


def _apply(context: CloneOverrides, spec: Json) -> None:
    if context.scheduler_name or spec.get("schedulerName") == names.SCHEDULER_NAME:
        spec["schedulerName"] = context.scheduler_name or "default-scheduler"
    for key, value in (context.node_selector or {}).items():
        spec.setdefault("nodeSelector", {})[key] = value
        if not value:
            del spec["nodeSelector"][key]
    for toleration in context.tolerations or ():
        if toleration.to_json() not in spec.setdefault("tolerations", []):
            spec["tolerations"].append(toleration.to_json())
    for volume in spec.get("volumes") or ():
        if context.storage_class and (claim := dig(volume, "ephemeral", "volumeClaimTemplate")):
            claim["spec"]["storageClassName"] = context.storage_class
            notes = dig(claim, "metadata", "annotations", default={})
            notes.pop("volume.beta.kubernetes.io/storage-class", None)  # it would win over the field
        if context.image_registry and (reference := dig(volume, "image", "reference")):
            volume["image"]["reference"] = in_registry(reference, context.image_registry)
    for container in containers(spec):
        if context.image_registry and container.get("image"):
            container["image"] = in_registry(container["image"], context.image_registry)
