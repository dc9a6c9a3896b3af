"""Decodes Kubernetes JSON into PodInfo and NodeInfo. Equal parts of different pods share one object."""

from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter
from sys import intern
from typing import Any

import msgspec
from msgspec.structs import replace

from reberth.api import names
from reberth.model import wire
from reberth.model.annotations import DISRUPTION, DO_NOT_DISRUPT, GANG_NAMES, GANG_PLACEMENT, GANG_SIZES
from reberth.model.features import required_features
from reberth.model.gpu_sharing import KUBESHARE, asks_for_share, gpu_share
from reberth.model.node import NodeInfo
from reberth.model.node_marks import MARK_ANNOTATIONS
from reberth.model.pod import (
    Ephemeral,
    HostPort,
    Owner,
    PodClaim,
    PodInfo,
    PodTerm,
    Spread,
    Toleration,
    Volumes,
)
from reberth.model.requests import devices_by_container, has_init_devices, pod_requests
from reberth.model.resources import from_thousandths, parse_quantity
from reberth.model.selectors import Labels, NodeTerm, Requirement, Selector
from reberth.model.versions import minor_version

_KEPT_ANNOTATIONS = (
    f"{names.GROUP}/",
    "kubernetes.io/config.mirror",
    "batch.kubernetes.io/job-index-",
    *DISRUPTION,
    *GANG_NAMES,
    *GANG_PLACEMENT,
    *GANG_SIZES,
)
_TIMED = frozenset({names.DURATION_ANNOTATION, DO_NOT_DISRUPT})
_NOTHING: Labels = {}
_NO_VOLUMES = Volumes()
_SHARED = 8192

# These differ among the pods of a workload: a DaemonSet names the node in each one's affinity.
_OWN_SPEC_FIELDS = ("node_name", "affinity", "volumes", "scheduling_gates", "resource_claims")
_common_spec = attrgetter(*(name for name in wire.PodSpec.__struct_fields__ if name not in _OWN_SPEC_FIELDS))
_allocated = attrgetter("container_statuses", "init_container_statuses", "resources", "allocated_resources")
_encode = msgspec.json.Encoder().encode
_MOST_TEMPLATES = 1024
_templates: dict[bytes, PodInfo] = {}


def pod_from_json(pod: Mapping[str, Any]) -> PodInfo:
    """Decodes a pod. Raises ValueError, naming the field, if it is malformed."""
    return pod_from_wire(msgspec.json.decode(msgspec.json.encode(pod), type=wire.WirePod))


def node_from_json(node: Mapping[str, Any]) -> NodeInfo:
    """Decodes a node. Raises ValueError, naming the field, if it is malformed."""
    return node_from_wire(msgspec.json.decode(msgspec.json.encode(node), type=wire.WireNode))


def selector_from_json(selector: Mapping[str, Any] | None) -> Selector | None:
    return _selector(msgspec.convert(selector, wire.WireSelector | None))


def pod_from_wire(pod: wire.WirePod) -> PodInfo:
    meta, spec, status = pod.metadata, pod.spec, pod.status
    ready = surging = False
    resize = ""
    for condition in status.conditions or ():
        if (kind := condition.type) == "Ready":
            ready |= condition.status == "True"
        elif kind == names.DETACHED_CONDITION:
            surging |= condition.status == "True"
        elif kind == "PodResizePending":
            resize += condition.reason
    projections, has_other_volumes = [], False
    for volume in spec.volumes or ():
        projections.append(volume.projected)
        has_other_volumes |= volume.projected == wire.NULL

    # Recognising a template takes a fraction of the time that decoding it does.
    key = _encode((_common_spec(spec), _allocated(status), resize, projections))
    if (template := _templates.get(key)) is None:
        if len(_templates) >= _MOST_TEMPLATES:
            _templates.clear()
        template = _templates[key] = _template(pod)

    labels = _labels(bytes(meta.labels))
    found = replace(
        template,
        uid=meta.uid,
        name=meta.name,
        namespace=intern(meta.namespace),
        version=wire.version_number(meta.resource_version),
        created=meta.creation_timestamp or "",
        labels=labels,
        owner=_controller(meta.owner_references),
        node=intern(spec.node_name) or None,
        phase=intern(status.phase),
        ready=ready,
    )
    rare = _rare_fields(pod, found)
    if surging:
        rare["surging"] = True
    if has_other_volumes:
        rare["volumes"] = _volumes(spec.volumes)
    return replace(found, **rare) if rare else found


def _template(pod: wire.WirePod) -> PodInfo:
    """Decodes what the pods of a workload have in common. It may read only what is in the template's key."""
    spec, requests = pod.spec, pod_requests(pod)
    return PodInfo(
        uid="",
        name="",
        annotations=_NOTHING,
        scheduler=intern(spec.scheduler_name),
        priority=spec.priority or 0,
        grace=spec.termination_grace_period_seconds or 0,
        preempts=spec.preemption_policy != "Never",
        restart_policy=intern(spec.restart_policy or "Always"),
        scheduling_group=spec.group_name(),
        requests=requests,
        gpu_share=gpu_share(requests, None, _NOTHING, spec.scheduler_name),
        devices=devices_by_container(spec),
        has_init_devices=has_init_devices(spec),
        tolerations=_tolerations(bytes(spec.tolerations)),
        node_selector=_labels(bytes(spec.node_selector)),
        spread=_spread(bytes(spec.topology_spread_constraints)),
        host_ports=_host_ports(spec),
        features=required_features(spec),
        volumes=_NO_VOLUMES,
    )


def _rare_fields(pod: wire.WirePod, found: PodInfo) -> dict[str, Any]:
    """Returns the pod's values for those fields of PodInfo that most pods leave at their defaults."""
    meta, spec, status = pod.metadata, pod.spec, pod.status
    rare: dict[str, Any] = {}
    if KUBESHARE in found.labels or (meta.annotations and any(map(_is_read, meta.annotations))):
        rare["annotations"] = _annotations(meta.annotations)
        rare["gpu_share"] = gpu_share(found.requests, meta.annotations, found.labels, found.scheduler)
        if not _TIMED.isdisjoint(meta.annotations or ()):
            rare["started"] = status.start_time or ""
    if spec.affinity != wire.NULL:
        rules = bytes(spec.affinity)
        from_template = not meta.resource_version and b"LabelKeys" in rules
        terms = _affinity(rules, bytes(meta.labels) if from_template else b"{}")
        rare["node_affinity"], rare["affinity"], rare["anti_affinity"] = terms
    if spec.scheduling_gates:
        rare["gates"] = tuple(gate.name for gate in spec.scheduling_gates)
    if spec.resource_claims:
        rare["resource_claims"] = _resource_claims(spec.resource_claims, status)
    if status.extended_resource_claim_status is not None:
        rare["has_extended_claim"] = True
    if status.nominated_node_name:
        rare["nominated"] = status.nominated_node_name
    if status.reason:
        rare["reason"] = status.reason
    if status.phase == "Failed":
        rare["started"] = status.start_time or ""
    if meta.deletion_timestamp is not None:
        rare["terminating"] = True
    return rare


@lru_cache(maxsize=_SHARED)
def _is_read(annotation: str) -> bool:
    return annotation.startswith(_KEPT_ANNOTATIONS) or annotation in _TIMED or asks_for_share(annotation)


def node_from_wire(node: wire.WireNode) -> NodeInfo:
    meta = node.metadata
    return NodeInfo(
        name=intern(meta.name),
        uid=meta.uid,
        version=wire.version_number(meta.resource_version),
        created=meta.creation_timestamp or "",
        labels={intern(key): intern(value) for key, value in _read_labels(bytes(meta.labels)).items()},
        allocatable={
            intern(name): from_thousandths(name, parse_quantity(quantity))
            for name, quantity in (node.status.allocatable or {}).items()
        },
        taints=node.spec.taints or (),
        unschedulable=node.spec.unschedulable,
        features=tuple(map(intern, node.status.declared_features or ())),
        kubelet_minor=minor_version(node.status.node_info.kubelet_version) if node.status.node_info else 0,
        ready="Ready" in _true_conditions(node.status.conditions),
        annotations=_annotations(meta.annotations, MARK_ANNOTATIONS),
        conditions=_shared(tuple((c.type, c.status) for c in node.status.conditions or ())),
        terminating=meta.deletion_timestamp is not None,
    )


def _true_conditions(conditions: list[wire.WireCondition] | None) -> list[str]:
    return [condition.type for condition in conditions or () if condition.status == "True"]


def _controller(owners: list[Owner] | None) -> Owner | None:
    for owner in owners or ():
        if owner.controller:
            return _owner(owner)
    return None


def _annotations(
    annotations: dict[str, msgspec.Raw] | None, prefixes: tuple[str, ...] = _KEPT_ANNOTATIONS
) -> Labels:
    if not annotations:
        return _NOTHING
    kept = {
        intern(key): msgspec.json.decode(value, type=str)
        for key, value in annotations.items()
        if key.startswith(prefixes)
    }
    return kept or _NOTHING


def _read_labels(text: bytes) -> Labels:
    labels: Labels | None = msgspec.json.decode(text, type=dict[str, str] | None)
    return labels or _NOTHING


_labels = lru_cache(maxsize=_SHARED)(_read_labels)


@lru_cache(maxsize=_SHARED)
def _shared(items: tuple[tuple[str, str], ...]) -> Labels:
    return dict(items)


@lru_cache(maxsize=_SHARED)
def _owner(owner: Owner) -> Owner:
    return owner


@lru_cache(maxsize=_SHARED)
def _tolerations(text: bytes) -> tuple[Toleration, ...]:
    return msgspec.json.decode(text, type=tuple[Toleration, ...] | None) or ()


def _selector(selector: wire.WireSelector | None) -> Selector | None:
    if selector is None:
        return None
    return Selector.of(selector.match_labels or {}) & Selector(selector.match_expressions or ())


@lru_cache(maxsize=_SHARED)
def _affinity(
    text: bytes, labels: bytes
) -> tuple[tuple[NodeTerm, ...] | None, tuple[PodTerm, ...], tuple[PodTerm, ...]]:
    affinity: wire.Affinity | None = msgspec.json.decode(text, type=wire.Affinity | None)
    if affinity is None:
        return None, (), ()
    nodes = affinity.node_affinity.required if affinity.node_affinity else None
    attracting, repelling = (
        tuple(_pod_term(term, _labels(labels)) for term in (kind.required if kind else None) or ())
        for kind in (affinity.pod_affinity, affinity.pod_anti_affinity)
    )
    return None if nodes is None else nodes.node_selector_terms or (), attracting, repelling


def _pod_term(term: wire.PodAffinityTerm, labels: Labels) -> PodTerm:
    """Decodes a pod affinity term, adding (mis)matchLabelKeys to its selector, as templates lack that."""
    selector = _selector(term.label_selector)
    folded = tuple(
        Requirement(key, operator, (labels[key],))
        for operator, keys in (("In", term.match_label_keys), ("NotIn", term.mismatch_label_keys))
        for key in keys or ()
        if key in labels
    )
    selector = None if selector is None else selector & Selector(folded)
    namespaces = frozenset(term.namespaces or ())
    return PodTerm(term.topology_key, selector, namespaces, _selector(term.namespace_selector))


@lru_cache(maxsize=_SHARED)
def _spread(text: bytes) -> tuple[Spread, ...]:
    return tuple(
        Spread(
            constraint.topology_key,
            constraint.max_skew,
            _selector(constraint.label_selector),
            constraint.match_label_keys or (),
            min_domains=constraint.min_domains or 1,
            honor_affinity=constraint.node_affinity_policy != "Ignore",
            honor_taints=constraint.node_taints_policy == "Honor",
        )
        for constraint in msgspec.json.decode(text, type=list[wire.SpreadConstraint] | None) or ()
        if constraint.when_unsatisfiable == "DoNotSchedule"
    )


def _host_ports(spec: wire.PodSpec) -> tuple[HostPort, ...]:
    sidecars = [container for container in spec.init_containers or () if container.restart_policy == "Always"]
    return tuple(
        HostPort(number, port.protocol or "TCP", port.host_ip or "0.0.0.0")
        for container in (*(spec.containers or ()), *sidecars)
        for port in container.ports or ()
        if (number := port.host_port or (port.container_port if spec.host_network else 0))
    )


def _resource_claims(entries: list[wire.ClaimEntry], status: wire.PodStatus) -> tuple[PodClaim, ...]:
    generated = {one.name: one.resource_claim_name for one in status.resource_claim_statuses or ()}
    return tuple(
        [
            PodClaim(
                one.resource_claim_name or generated.get(one.name) or "",
                intern(one.resource_claim_template_name or ""),
            )
            for one in entries
        ]
    )


def _volumes(volumes: list[wire.Volume] | None) -> Volumes:
    # Many have Secrets and ConfigMaps alone.
    if not volumes or not [v for v in volumes if v != wire.Volume(v.name, projected=v.projected)]:
        return _NO_VOLUMES
    found = Volumes(
        claims=tuple(v.persistent_volume_claim.claim_name for v in volumes if v.persistent_volume_claim),
        ephemeral=tuple(filter(None, map(_ephemeral, volumes))),
        inline_disks=tuple(filter(None, map(wire.Volume.inline_disk, volumes))),
        disk_empty_dirs=tuple(v.name for v in volumes if v.empty_dir and v.empty_dir.medium == ""),
    )
    return _NO_VOLUMES if found == _NO_VOLUMES else found


def _ephemeral(volume: wire.Volume) -> Ephemeral | None:
    if volume.ephemeral is None:
        return None
    spec = volume.ephemeral.volume_claim_template.spec
    return Ephemeral(volume.name, spec.storage_class_name, bool(spec.volume_name or spec.selector))
