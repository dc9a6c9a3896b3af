"""Predicts the pod that will replace a moved one.

A template lacks what admission adds: sidecars, overhead, priority, tolerations. The live pod has all of
that, so it is the better guide, and a template supplies only what differs.
"""

import copy
from typing import TypeVar

from msgspec.structs import replace

from reberth.api import names
from reberth.model.decode import pod_from_json
from reberth.model.objects import Json, dig
from reberth.model.pod import EXPECTED, PodInfo
from reberth.model.resources import Resources
from reberth.model.selectors import NodeTerm
from reberth.placement.gpu_models import ADDED_MARK
from reberth.placement.snapshot import Snapshot
from reberth.workloads.base import Templates

T = TypeVar("T")

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def replacement_for(pod: PodInfo, templates: Templates, snapshot: Snapshot) -> PodInfo:
    """Returns the pod that is expected in this one's place. `templates` are the pod's own."""
    new = snapshot.objects.derived(("replacement", pod.uid), lambda: _predicted(_as_new(pod), templates))
    return snapshot.ledger.counted(new)


def _predicted(live: PodInfo, templates: Templates) -> PodInfo:
    if templates.new is None:
        # A pod can have been resized, but its replacement starts from the template again.
        return _at_least(live, _read(templates.old).requests) if templates.old else live
    new = _revised(live, templates.old, templates.new)
    return _at_least(new, live.requests) if templates.either else new


def go_to_different_nodes(one: Json, other: Json) -> bool:
    """True if the templates differ in placement constraints. Requests are not compared."""

    def rules(template: Json) -> tuple[object, ...]:
        pod = pod_from_json({"spec": template.get("spec") or {}})
        places = pod.node_selector, pod.node_affinity, set(pod.tolerations), pod.volumes.claims
        return (
            pod.features,
            *places,
            pod.affinity,
            pod.anti_affinity,
            pod.spread,
            pod.host_ports,
            pod.resource_claims,
        )

    return rules(one) != rules(other)


def _as_new(pod: PodInfo) -> PodInfo:
    """Returns the pod as if just created: no node, no status, and none of an earlier move's marks."""
    return replace(
        pod.without_devices(),
        uid=EXPECTED + pod.uid,
        node=None,
        nominated=None,
        gates=(),
        phase="Pending",
        ready=False,
        terminating=False,
        tolerations=tuple(toleration for toleration in pod.tolerations if toleration.key != names.FENCE),
        node_affinity=_unbarred(pod.node_affinity),
    )


def _unbarred(terms: tuple[NodeTerm, ...] | None) -> tuple[NodeTerm, ...] | None:
    if terms is None:
        return None
    kept = []
    for term in terms:
        own = tuple(
            r for r in term.match_expressions if r.key != names.DRAINING_LABEL and ADDED_MARK not in r.values
        )
        if term.match_expressions and not own and not term.match_fields:
            return None
        kept.append(replace(term, match_expressions=own))
    return tuple(kept)


def _revised(live: PodInfo, before: Json | None, after: Json) -> PodInfo:
    """Predicts a pod of the template `after`, keeping what admission added to `live` beyond `before`."""
    new = _read(after)
    old = _read(before) if before else new
    added = {name: amount - old.requests.get(name, 0) for name, amount in live.requests.items()}
    requests = {
        name: new.requests.get(name, 0) + max(added.get(name, 0), 0) for name in {**added, **new.requests}
    }
    same_nodes = new.node_affinity == old.node_affinity if before else new.node_affinity is None
    selector_added = {k: v for k, v in live.node_selector.items() if k not in old.node_selector}
    claims = _with_added(new.volumes.claims, old.volumes.claims, live.volumes.claims)
    return replace(
        live,
        requests={name: amount for name, amount in requests.items() if amount},
        devices=new.devices or live.devices,
        has_init_devices=new.has_init_devices or live.has_init_devices,
        labels={**{k: v for k, v in live.labels.items() if k not in old.labels}, **new.labels},
        scheduler=live.scheduler if new.scheduler == old.scheduler else new.scheduler,
        tolerations=_with_added(new.tolerations, old.tolerations, live.tolerations),
        node_selector={**selector_added, **new.node_selector},
        node_affinity=live.node_affinity if same_nodes else new.node_affinity,
        # The API server rewrites these terms, so added ones are known by their position.
        affinity=new.affinity + live.affinity[len(old.affinity) :],
        anti_affinity=new.anti_affinity + live.anti_affinity[len(old.anti_affinity) :],
        spread=new.spread + live.spread[len(old.spread) :],
        host_ports=_with_added(new.host_ports, old.host_ports, live.host_ports),
        features=tuple(sorted(_with_added(new.features, old.features, live.features))),
        volumes=replace(new.volumes, claims=claims),
        gpu_share=new.gpu_share or live.gpu_share,
        resource_claims=new.resource_claims + live.resource_claims[len(old.resource_claims) :],
    )


def _with_added(new: tuple[T, ...], old: tuple[T, ...], live: tuple[T, ...]) -> tuple[T, ...]:
    return new + tuple(item for item in live if item not in old and item not in new)


def _at_least(pod: PodInfo, floor: Resources) -> PodInfo:
    more = {name: amount for name, amount in floor.items() if amount > pod.requests.get(name, 0)}
    return replace(pod, requests={**pod.requests, **more}) if more else pod


def _read(template: Json) -> PodInfo:
    """Returns a pod of the template, with `matchLabelKeys` turned into requirements as at its creation."""
    labels = dig(template, "metadata", "labels", default={})
    affinity = copy.deepcopy(dig(template, "spec", "affinity"))
    for side in ("podAffinity", "podAntiAffinity"):
        for term in dig(affinity, side, _REQUIRED, default=[]):
            if (selector := term.get("labelSelector")) is not None:
                selector["matchExpressions"] = (selector.get("matchExpressions") or []) + [
                    {"key": key, "operator": operator, "values": [labels[key]]}
                    for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
                    for key in term.get(field) or ()
                    if key in labels
                ]
    spec = {**dig(template, "spec", default={}), "affinity": affinity}
    metadata = {"labels": labels, "annotations": dig(template, "metadata", "annotations")}
    return pod_from_json({"metadata": metadata, "spec": spec})
