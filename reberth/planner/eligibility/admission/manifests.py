"""Predicts a replacement's manifest as validating admission will see it.

That is its template, with the LimitRanges' defaults, and with what webhooks added to the running pod.
"""

from dataclasses import dataclass

from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.admission.limit_ranges import CONTAINER_LISTS, containers_of, with_defaults
from reberth.workloads.owners import chain_of, revision_of, templates_of

_DEFAULTED = "kubernetes.io/limit-ranger"
# What a webhook may fill in so that a pod complies.
_HARDENING = (("runAsNonRoot",), ("allowPrivilegeEscalation",), ("seccompProfile",), ("capabilities", "drop"))


@dataclass(frozen=True)
class NewPod:
    """A pod that may be created in place of a moved one."""

    template: Json
    spec: Json
    """The template's spec, after mutating admission."""
    injected: frozenset[tuple[str, str]] = frozenset()
    """The containers and volumes that the template lacks, each by its list in the spec and its name."""

    def without_injected(self) -> Json:
        """Returns the spec with only the containers that a change of the template can reach."""
        return self.spec | {
            side: [c for name, c in _by_name(self.spec, side).items() if (side, name) not in self.injected]
            for side in CONTAINER_LISTS
        }


def running_manifest(pod: PodInfo, objects: Objects) -> Json | None:
    """Returns the pod's manifest, or that of another pod of the same revision, if either was read."""
    if own := objects.get("Pod", pod.name, pod.namespace):
        return own
    for other in objects.all("Pod", pod.namespace).values() if pod.owner else ():
        meta = other["metadata"]
        owners = {reference.get("uid") for reference in meta.get("ownerReferences") or ()}
        same_revision = revision_of(meta.get("labels") or {}) == revision_of(pod.labels)
        if pod.owner and pod.owner.uid in owners and same_revision:
            return other
    return None


def new_pods(pod: PodInfo, objects: Objects) -> list[NewPod]:
    """Returns what may replace the pod: two pods in a rollout, and none if nothing is known of it."""

    def predict() -> list[NewPod]:
        old, running = templates_of(pod, chain_of(pod, objects), objects).old, running_manifest(pod, objects)
        return [_admitted(new, old, running, pod.namespace, objects) for new in new_templates(pod, objects)]

    return objects.derived(("new pods", pod.uid), predict)


def new_templates(pod: PodInfo, objects: Objects) -> list[Json]:
    """Returns the template of each of `new_pods`, which takes much less work."""
    templates = templates_of(pod, chain_of(pod, objects), objects)
    possible = [templates.old, templates.new] if templates.either else [templates.new or templates.old]
    return list(filter(None, possible)) or list(filter(None, [running_manifest(pod, objects)]))


def _admitted(new: Json, old: Json | None, running: Json | None, namespace: str, objects: Objects) -> NewPod:
    limit_ranges = objects.all("LimitRange", namespace).values()
    spec = with_defaults(new.get("spec") or {}, limit_ranges)
    if running is None:
        return NewPod(new, spec)
    live, before = running["spec"], (old or new).get("spec") or {}
    # What a LimitRange gave the running pod is not given again, if that LimitRange has gone.
    defaulted = _DEFAULTED in dig(running, "metadata", "annotations", default={})
    keep_resources = not (defaulted and objects.was_searched("LimitRange", namespace))
    for path in ("priorityClassName",), ("overhead",), *(("securityContext", *p) for p in _HARDENING):
        spec = _filled_in(spec, before, live, path)
    for side in CONTAINER_LISTS:
        now, earlier, there = (_by_name(each, side) for each in (spec, before, live))
        for name in now.keys() & there.keys():
            now[name] = _container(now[name], earlier.get(name, {}), there[name], keep_resources)
        spec = {**spec, side: list(now.values())}
    # LimitRanges are applied again once a webhook has changed the pod.
    added = with_defaults(_injected(spec, before if old else None, live), limit_ranges)
    spec |= {side: [*(spec.get(side) or ()), *items] for side, items in added.items()}
    return NewPod(new, spec, frozenset((side, name) for side in added for name in _by_name(added, side)))


def _injected(new: Json, old: Json | None, live: Json) -> Json:
    """Returns the running pod's containers and volumes that no template has.

    Without the old template, these may have been edited out instead. A container is then taken for injected
    unless the template has a new one in its place, and a volume only if an injected container mounts it.
    """
    added = {}
    for side in (*CONTAINER_LISTS, "volumes"):
        known = _by_name(new, side) | _by_name(old or {}, side)
        added[side] = [item for name, item in _by_name(live, side).items() if name not in known]
    if old is not None:
        return added
    for side in CONTAINER_LISTS:
        images = [
            c.get("image") for name, c in _by_name(new, side).items() if name not in _by_name(live, side)
        ]
        added[side] = sorted(added[side], key=lambda c: c.get("image") not in images)[len(images) :]
    mounted = {mount.get("name") for c in containers_of(added) for mount in c.get("volumeMounts") or ()}
    return added | {"volumes": [volume for volume in added["volumes"] if volume.get("name") in mounted]}


def _by_name(spec: Json, side: str) -> dict[str, Json]:
    return {item.get("name"): item for item in spec.get(side) or ()}


def _container(new: Json, old: Json, live: Json, keep_resources: bool) -> Json:
    paths: list[tuple[str, ...]] = [("securityContext", *path) for path in _HARDENING]
    if keep_resources:
        sides = ("requests", "limits")
        paths += [("resources", s, name) for s in sides for name in dig(live, "resources", s, default={})]
    for path in paths:
        new = _filled_in(new, old, live, path)
    return new


def _filled_in(new: Json, old: Json, live: Json, path: tuple[str, ...]) -> Json:
    """Returns `new` with the running pod's value at the path, if neither template has one."""
    if dig(new, *path) is not None or dig(old, *path) is not None or (value := dig(live, *path)) is None:
        return new
    return _with_value(new, path, value)


def _with_value(obj: Json, path: tuple[str, ...], value: object) -> Json:
    return {**obj, path[0]: _with_value(obj.get(path[0]) or {}, path[1:], value) if path[1:] else value}
