"""Fetches what a plan reads besides pods and nodes: owners, PodDisruptionBudgets, storage and so on.

It runs before every batch of evictions, so it asks for nothing that these pods cannot need.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from reberth.api import kinds, names
from reberth.api.gang_kinds import DescribedKind
from reberth.api.kinds import Kind
from reberth.kube.admission import add_admission_objects
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Forbidden, NotFound
from reberth.kube.kueue import list_workloads
from reberth.kube.named import ONE_BY_ONE, fetch_named, joined
from reberth.kube.owners import add_owners
from reberth.model.decode import pod_from_json
from reberth.model.in_tree import PLUGINS, driver_of
from reberth.model.objects import Objects, controller_of, dig
from reberth.model.pod import PodInfo
from reberth.model.versions import SERVER_VERSION, depends_on_version
from reberth.workloads.adapters import adapter_for
from reberth.workloads.gangs.kinds.described import add_descriptions


async def gather(
    api: Api,
    pods: Collection[PodInfo],
    *,
    surge: bool = False,
    admission: bool = False,
    notes: list[str] | None = None,
    gang_kinds: Iterable[DescribedKind] = (),
) -> Objects:
    """Returns the pods' owners, PodDisruptionBudgets, namespaces, storage objects and GpuProfiles.

    `surge` adds the Services that a plan with `moveStrategy: SurgeFirst` reads, and `admission` what decides
    whether replacements are created. With `notes`, a caller that may not list GpuProfiles gets a sentence
    there, and no error.
    """
    namespaces, objects = {pod.namespace for pod in pods}, Objects()
    add_descriptions(objects, gang_kinds)
    workloads, budgets = await asyncio.gather(
        _workloads(api, pods, objects), joined(api.list(kinds.DISRUPTION_BUDGET, name) for name in namespaces)
    )
    # A replacement comes from a template, which may ask for what its forerunner did not.
    candidates = [*pods, *filter(None, map(_from_template, workloads))]
    surging = {_namespace(found) for found in workloads if surge and found["kind"] == "Deployment"}
    lists = [api.list(kinds.SERVICE, name) for name in surging]
    lists += [_profiles(api, candidates, notes), _server_version(api, candidates)]
    rest = await joined([_namespaces(api, candidates), _storage(api, candidates), *lists])
    for obj in (*workloads, *budgets, *rest):
        objects.add(obj)
    if admission:
        await add_admission_objects(api, pods, objects, notes)
    return objects


async def gather_to_place(api: Api, pod: PodInfo, others: Iterable[PodInfo]) -> Objects:
    """Fetches the GpuProfiles, storage objects and namespaces needed to fit `pod` beside waiting `others`."""
    pods = [pod, *(other for other in others if other.has_claims or other.affinity or other.anti_affinity)]
    storage = _storage(api, pods, always_list=True)  # a member's account may get a claim in few namespaces
    return Objects(
        await joined(
            [_profiles(api, [pod], []), storage, _namespaces(api, pods), _server_version(api, [pod])]
        )
    )


async def movable_namespaces(api: Api) -> list[Json]:
    """Fetches the namespaces that have the label `reberth.dev/movable`, with any value."""
    return await api.list(kinds.NAMESPACE, labels=names.MOVABLE_LABEL)


@dataclass(frozen=True)
class ApiReader:
    """Fetches from the API server the objects that a plan needs besides pods and nodes."""

    api: Api
    notes: list[str] | None = None
    gang_kinds: Sequence[DescribedKind] = ()

    async def movable_namespaces(self) -> list[Json]:
        return await movable_namespaces(self.api)

    async def objects_for(self, pods: Sequence[PodInfo], *, surge: bool = False) -> Objects:
        return await gather(
            self.api, pods, surge=surge, admission=True, notes=self.notes, gang_kinds=self.gang_kinds
        )

    async def kueue_workloads(self, namespace: str | None) -> list[Json]:
        return await list_workloads(self.api, namespace, self.notes)


async def _workloads(api: Api, pods: Collection[PodInfo], objects: Objects) -> list[Json]:
    """Adds the pods' owners to `objects`. Returns those that have pod templates, and their revisions."""
    found = await add_owners(api, pods, objects)
    owners = [each for each in found if adapter_for(each["apiVersion"].rpartition("/")[0], each["kind"])]
    revised: dict[tuple[Kind, str], list[Json]] = defaultdict(list)
    for owner in owners:
        adapter = adapter_for(owner["apiVersion"].rpartition("/")[0], owner["kind"])
        if adapter and adapter.revisions:
            revised[adapter.revisions, _namespace(owner)].append(owner)
    return owners + await joined(_revisions(api, *where, group) for where, group in revised.items())


async def _revisions(api: Api, kind: Kind, namespace: str, owners: Sequence[Json]) -> list[Json]:
    selectors = [dig(owner, "spec", "selector", "matchLabels") for owner in owners]
    if len(owners) > ONE_BY_ONE or not all(selectors):
        selectors = [None]
    found = await joined(api.list(kind, namespace, labels=selector) for selector in selectors)
    uids = {owner["metadata"]["uid"] for owner in owners}
    return [revision for revision in found if (owner := controller_of(revision)) and owner.uid in uids]


def _from_template(workload: Json) -> PodInfo | None:
    template = dig(workload.get("data", workload), "spec", "template")  # A ControllerRevision has `data`.
    if template is None:
        return None
    return pod_from_json({"metadata": {"namespace": _namespace(workload)}, "spec": template.get("spec", {})})


async def _namespaces(api: Api, pods: Sequence[PodInfo]) -> list[Json]:
    terms = (term for pod in pods for term in pod.affinity + pod.anti_affinity)
    if any(term.namespace_selector and term.namespace_selector.requirements for term in terms):
        return await api.list(kinds.NAMESPACE)
    return await fetch_named(api, {(kinds.NAMESPACE, "", pod.namespace) for pod in pods})


async def _profiles(api: Api, pods: Sequence[PodInfo], notes: list[str] | None) -> list[Json]:
    denied = []

    async def listed(namespace: str) -> list[Json]:
        try:
            return await api.list(kinds.GPU_PROFILE, namespace)
        except NotFound:  # Reberth is not installed
            return []
        except Forbidden:
            if notes is None:
                raise
            denied.append(namespace)
            return []

    with_devices = {pod.namespace for pod in pods if any("/" in resource for resource in pod.requests)}
    found = await joined(map(listed, with_devices))
    if denied and notes is not None:
        where = min(denied) + (f" and {len(denied) - 1} more" if denied[1:] else "")
        notes.append(f"Not allowed to list GpuProfiles in {where}; assumed that there are none.")
    return found


async def _server_version(api: Api, pods: Sequence[PodInfo]) -> list[Json]:
    if any(map(depends_on_version, pods)):
        with suppress(Forbidden, NotFound):  # the kubelets' versions then stand in
            return [{**await api.version(), "kind": SERVER_VERSION, "metadata": {"name": SERVER_VERSION}}]
    return []


async def _storage(api: Api, pods: Sequence[PodInfo], *, always_list: bool = False) -> list[Json]:
    wanted = {(kinds.CLAIM, pod.namespace, name) for pod in pods for name in pod.volumes.claims}
    claims = await fetch_named(api, wanted, always_list=always_list)
    bound_to = [dig(claim, "spec", "volumeName", default="") for claim in claims]
    found = claims + await fetch_named(api, {(kinds.VOLUME, "", name) for name in bound_to if name})
    if not all(bound_to) or any(pod.volumes.ephemeral for pod in pods):
        found += await joined([api.list(kinds.STORAGE_CLASS), api.list(kinds.CSI_DRIVER)])
    drivers = set(filter(None, map(_driver, found)))
    if not drivers:
        return found
    if not any(obj["kind"] == "CSIDriver" for obj in found):
        with suppress(Forbidden):  # each is then taken not to set preventPodSchedulingIfMissing
            found += await api.list(kinds.CSI_DRIVER)
    nodes = await api.list(kinds.CSI_NODE)
    installed = (driver for node in nodes for driver in dig(node, "spec", "drivers", default=()))
    if any(each["name"] in drivers and dig(each, "allocatable", "count") is not None for each in installed):
        # Any node may be a target, and the volumes of all its pods count against its limit.
        everything = (kinds.CLAIM, kinds.VOLUME, kinds.STORAGE_CLASS, kinds.VOLUME_ATTACHMENT)
        found += await joined(api.list(kind) for kind in everything)
    return found + nodes


def _driver(obj: Json) -> str | None:
    if obj["kind"] == "StorageClass":
        return driver_of(obj["provisioner"])
    in_tree = (plugin.driver for field, plugin in PLUGINS.items() if field in obj["spec"])
    driver: str | None = dig(obj, "spec", "csi", "driver") or next(in_tree, None)
    return driver


def _namespace(obj: Json) -> str:
    return str(obj["metadata"]["namespace"])
