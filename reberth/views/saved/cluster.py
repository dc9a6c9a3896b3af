"""Builds a ledger and the other objects of a cluster from saved JSON or YAML files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from reberth.api.gang_kinds import DescribedKind
from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.dra.objects import WIRE_TYPES, DraObject, dra_object_from_json
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects, dig
from reberth.views.saved.devices import with_devices
from reberth.views.saved.documents import Unreadable, read_documents
from reberth.views.saved.folders import read_files
from reberth.views.saved.shapes import CLUSTER_SCOPED, DESCRIBED_SHAPE, SAVE_COMMAND, SHAPES, kind_name
from reberth.workloads.gangs.kinds.described import add_descriptions

_KINDS = {kind for _, kind in SHAPES}
_OLDER_DRA = ("resource.k8s.io/v1alpha2", "resource.k8s.io/v1alpha3", "resource.k8s.io/v1beta1")
"""These have other fields."""


@dataclass
class SavedCluster:
    ledger: Ledger = field(default_factory=Ledger)
    objects: Objects = field(default_factory=Objects)
    """Every object that was read, pods and nodes too."""
    kinds: set[str] = field(default_factory=set)
    """The kinds that were saved: the files have an object of the kind, or a list of that type."""
    notes: list[str] = field(default_factory=list)
    """What the files are known, or likely, to lack."""
    others: list[tuple[str, Json]] = field(default_factory=list)
    """The objects of kinds that no plan reads unless an admin has described them, each with its place."""
    dra: dict[tuple[str, str, str], DraObject] = field(default_factory=dict)
    """By kind, namespace and name."""


def read_saved(paths: Sequence[str]) -> SavedCluster:
    """Builds a cluster from files and folders, or raises Unreadable. An object's last copy wins."""
    saved, lists = SavedCluster(), Counter[tuple[str, bool]]()
    for name, data, kind in read_files(paths, saved.notes):
        if kind and data.strip() in (b"null", b"[]"):
            saved.kinds.add(kind)
            continue
        documents = list(read_documents(name, data, saved.notes))
        if not documents:
            raise Unreadable(f"{name} is empty. Save the cluster with: {SAVE_COMMAND}")
        for start, document in documents:
            if kind and isinstance(document, list):
                document = {"kind": f"{kind}List", "items": document}
            elif kind and isinstance(document, dict):
                document = {"kind": f"{kind}List" if "items" in document else kind} | document
            for place, obj in _objects(start, document, saved.kinds):
                _add(saved, place, obj)
            if isinstance(document, dict):
                lists[document["kind"], bool(document.get("items"))] += 1
    for kind in "Node", "Pod":
        if kind not in saved.kinds:
            names = ", ".join("stdin" if path == "-" else path for path in paths)
            raise Unreadable(
                " ".join(
                    [f"There is no {kind} in {names}.", *saved.notes[:1], f"Save them with: {SAVE_COMMAND}"]
                )
            )
    # Dumps and bundles list each namespace's pods. Every cluster has four, and kube-public has no pods.
    empty, listed = lists["PodList", False], lists["PodList", False] + lists["PodList", True]
    if listed > 1 and (listed < 4 or not empty):
        saved.notes.append(
            f"The pods of only {listed} namespaces were saved; assumed that no other has any, so nodes may "
            "seem emptier than they are. `kubectl cluster-info dump` needs --all-namespaces."
        )
    saved.ledger = with_devices(saved.ledger, list(saved.dra.values()), saved.kinds, saved.notes)
    return saved


def add_described(saved: SavedCluster, described: Sequence[DescribedKind]) -> None:
    """Adds the saved objects of the kinds that an admin has described, or raises Unreadable."""
    add_descriptions(saved.objects, described)
    wanted = {(each.api_kind.group, each.kind) for each in described}
    for place, obj in saved.others:
        if _group_and_kind(obj) in wanted:
            _add_valid(saved, place, obj, DESCRIBED_SHAPE)


def _group_and_kind(obj: Json) -> tuple[str, str]:
    return str(obj.get("apiVersion")).rpartition("/")[0], obj["kind"]


def _saved_as(obj: Json) -> str:
    """Returns the object's entry in `kinds`. Volcano's Job does not stand for Kubernetes' own."""
    return kind_name(*_group_and_kind(obj))


def _objects(place: str, document: Any, kinds: set[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(document, list):
        document = {"kind": "List", "items": document}
    if not (isinstance(document, dict) and "items" in document):
        yield place, document
        return
    kind, items = document.get("kind"), document["items"] or []
    if not isinstance(kind, str):
        # kubectl writes a list's kind after its items, and YAML that stops early is still YAML.
        raise Unreadable(f"{place}: the list has no kind, so the file may be cut short. Save it again.")
    if not isinstance(items, list):
        raise Unreadable(f"{place}: items is not a list")
    if dig(document, "metadata", "continue"):
        raise Unreadable(f"{place}: this is one page of a longer list. Save it with: {SAVE_COMMAND}")
    inherited = {}
    if kind := kind.removesuffix("List"):
        inherited = {"kind": kind, "apiVersion": document.get("apiVersion")}
        if _shape_of(inherited):
            kinds.add(_saved_as(inherited))
    for position, item in enumerate(items):
        yield f"{place}, items[{position}]", inherited | item if isinstance(item, dict) else item


def _shape_of(obj: Json) -> type | None:
    """Returns the schema to validate a saved object with, or None if no plan reads its group and kind."""
    if obj["kind"] != "DeviceTaintRule" and obj.get("apiVersion") in _OLDER_DRA:
        return None
    if obj.get("apiVersion"):
        return SHAPES.get(_group_and_kind(obj))
    return next((shape for (_, kind), shape in SHAPES.items() if kind == obj["kind"]), None)


def _add(saved: SavedCluster, place: str, obj: Any) -> None:
    if not (isinstance(obj, dict) and isinstance(kind := obj.get("kind"), str)):
        raise Unreadable(
            f"{place}: not a Kubernetes object, as it has no kind. Save with -o json or -o yaml."
        )
    if kind.endswith("List") and "items" in obj:
        raise Unreadable(f"{place}: a list inside a list. Put them one after the other.")
    if not re.fullmatch("[A-Z][A-Za-z0-9-]*", kind) or (kind not in _KINDS and kind.title() in _KINDS):
        raise Unreadable(f"{place}: {kind[:63]!r} is not a kind as Kubernetes writes one, such as Node.")
    if (shape := _shape_of(obj)) is None:
        saved.others.append((place, obj))
    elif kind != "NodeDrain" or dig(obj, "metadata", "name"):  # a manifest with generateName is no drain yet
        _add_valid(saved, place, obj, shape)


def _add_valid(saved: SavedCluster, place: str, obj: Json, shape: type) -> None:
    kind = obj["kind"]
    try:
        msgspec.convert(obj, shape)
        meta = obj["metadata"] = dict(obj["metadata"])  # a YAML alias may share it
        namespace = meta["namespace"] = "" if kind in CLUSTER_SCOPED else meta.get("namespace") or "default"
        if kind == "Node":
            saved.ledger.put_node(node_from_json(obj))
        elif kind == "Pod":
            meta["uid"] = meta.get("uid") or f"{namespace}/{meta['name']}"
            if earlier := saved.objects.get(kind, meta["name"], namespace):
                saved.ledger.remove_pod(earlier["metadata"]["uid"])
            if twin := saved.ledger.put_pod(pod_from_json(obj)):
                raise ValueError(f"it has the uid of {twin.key}")
        elif kind in WIRE_TYPES:
            saved.dra[kind, namespace, meta["name"]] = dra_object_from_json(obj)
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        title = f"{kind} {dig(obj, 'metadata', 'name', default='')}".strip()
        raise Unreadable(f"{place}, {title[:300]}: {str(error)[:300]}") from error
    saved.objects.add(obj)
    saved.kinds.add(_saved_as(obj))
