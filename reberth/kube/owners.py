"""Fetches the controllers above pods, and what else tells who is in their gangs and how those are stopped."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from reberth.api.kinds import STATEFUL_SET, Kind
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Forbidden, NotFound
from reberth.kube.named import Name, fetch_named
from reberth.model.objects import Objects, controller_of
from reberth.model.pod import Owner, PodInfo
from reberth.workloads.adapters import adapter_for
from reberth.workloads.gangs.kinds.all_kinds import api_kind_of, gang_kind_of
from reberth.workloads.gangs.kinds.leader_worker_set import NAME_LABEL
from reberth.workloads.gangs.native import object_of

_Wanted = tuple[Kind, str, str | None]
"""Kind, namespace and name. None stands for all of the kind."""


async def add_owners(api: Api, pods: Collection[PodInfo], objects: Objects) -> list[Json]:
    """Adds the controllers above the pods to `objects` and returns them. It adds their gangs' others too."""
    reader = _OwnerReader(api, objects)
    wanted = {found for pod in pods for found in reader.where(pod.owner, pod.namespace)}
    # A worker's chain goes through its leader's pod to this StatefulSet.
    wanted |= {(STATEFUL_SET, pod.namespace, name) for pod in pods if (name := pod.labels.get(NAME_LABEL))}
    above: list[Json] = []
    while found := await reader.read(wanted):
        above += found
        wanted = {each for body in found for each in reader.where(controller_of(body), _namespace(body))}
    found = above
    while found:
        found = await reader.read({each for body in found for each in reader.children(body)})
    await _add_native_groups(api, pods, objects)
    return above


class _OwnerReader:
    def __init__(self, api: Api, objects: Objects) -> None:
        self._api, self._objects = api, objects
        self._asked: set[_Wanted] = set()

    def where(self, owner: Owner | None, namespace: str) -> Iterator[_Wanted]:
        """Yields where the owner is kept, if its kind is known."""
        if owner and (adapter := adapter_for(owner.group, owner.kind)):
            yield adapter.kind, namespace, owner.name
        elif owner and (kind := gang_kind_of(owner, self._objects)):
            yield api_kind_of(owner, kind), namespace, owner.name

    def children(self, body: Json) -> Iterator[_Wanted]:
        if kind := gang_kind_of(Owner(body["apiVersion"], body["kind"]), self._objects):
            yield from ((child, _namespace(body), name) for child, name in kind.children(body))

    async def read(self, wanted: Iterable[_Wanted]) -> list[Json]:
        """Fetches those that were not asked for before, adds them to the objects, and returns them."""
        groups = defaultdict(list)
        for kind, namespace, name in set(wanted) - self._asked:
            if (kind, namespace, None) not in self._asked:
                groups[kind, namespace].append(name)
        self._asked |= {(*where, name) for where, names in groups.items() for name in names}
        lists = await asyncio.gather(*(self._read(*where, names) for where, names in groups.items()))
        found = [body for each in lists for body in each]
        for body in found:
            self._objects.add(body)
        return found

    async def _read(self, kind: Kind, namespace: str, names: list[str | None]) -> list[Json]:
        named: list[Name] = [(kind, namespace, name) for name in names if name]
        try:
            found = await (
                self._api.list(kind, namespace) if None in names else fetch_named(self._api, named)
            )
        except NotFound:  # the cluster does not serve the kind
            found = []
        except Forbidden:
            if adapter_for(kind.group, kind.kind) and None not in names:
                raise  # no plan does without these
            return []
        for name in names:
            self._objects.note_search(f"{kind.plural}.{kind.group}", namespace, name)
        return found


async def _add_native_groups(api: Api, pods: Iterable[PodInfo], objects: Objects) -> None:
    """Adds the PodGroups that the pods name. One that cannot be read is taken for a gang's."""
    wanted = defaultdict(set)
    for pod in pods:
        if pod.scheduling_group:
            versions, name = object_of(pod)
            wanted[versions].add((pod.namespace, name))
    for versions, names in wanted.items():
        found: list[Json] = []
        for kind in versions:
            with suppress(Forbidden, NotFound):
                found = found or await fetch_named(api, [(kind, *name) for name in names])
        for group in found:
            objects.add(group)


def _namespace(obj: Json) -> str:
    return str(obj["metadata"]["namespace"])
