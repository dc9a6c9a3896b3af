"""Fetches what decides whether the API server admits a replacement. What may not be read is left unknown."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Collection, Iterable

from reberth.api import kinds
from reberth.api.kinds import Kind
from reberth.api.names import POD_SECURITY_LABEL
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Forbidden
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.workloads.creation import FAILED_CREATE, lacks_pods, references
from reberth.workloads.owners import chain_of, source_of, templates_of

_ONE_BY_ONE = 16  # pods of a namespace; for more, one list is cheaper
_POLICIES = (kinds.RESOURCE_QUOTA, kinds.LIMIT_RANGE)


async def add_admission_objects(
    api: Api, pods: Collection[PodInfo], objects: Objects, notes: list[str] | None
) -> None:
    """Adds quotas, LimitRanges and the like to `objects`, which has the pods' owners and namespaces."""
    reader = _Reader(api, objects)
    running = sorted((pod for pod in pods if pod.node), key=lambda pod: pod.created, reverse=True)
    # The oldest of each template, so that a check of some of these pods finds nothing that the plan did not.
    oldest = {source_of(pod): pod for pod in running}.values()
    namespaces = {pod.namespace for pod in oldest}
    await each([(kind, name) for kind in _POLICIES for name in namespaces], lambda it: reader.list(*it))

    templates, samples, failing = [], defaultdict(set), set()
    for pod in oldest:
        chain = chain_of(pod, objects)
        found = templates_of(pod, chain, objects)
        templates += [(template, pod.namespace) for template in (found.old, found.new) if template]
        if _has_policy(pod.namespace, objects) or not (found.old or found.new):
            samples[pod.namespace].add(pod.name)
        if objects.all("ResourceQuota", pod.namespace) or any(
            own.adapter and own.body and lacks_pods(own.body) for own in chain[:1]
        ):
            failing.add(pod.namespace)
    for pod in pods:  # a waiting pod's conditions show whether its scheduler runs
        if not pod.node and pod.scheduler not in ("", "default-scheduler"):
            samples[pod.namespace].add(pod.name)
    await asyncio.gather(
        each(samples.items(), lambda it: reader.pods(*it)),
        each(failing, lambda name: reader.list(kinds.EVENT, name, {"reason": FAILED_CREATE})),
    )
    templates += [(pod, name) for name in namespaces for pod in objects.all("Pod", name).values()]
    named = {reference for template in templates for reference in references(*template)}
    await each(named, lambda reference: reader.get(*reference))
    if reader.denied and notes is not None:
        what = ", ".join(sorted(reader.denied))
        notes.append(f"Not allowed to read {what}; assumed that these keep no pod from being created again.")


def _has_policy(namespace: str, objects: Objects) -> bool:
    level = dig(objects.get("Namespace", namespace), "metadata", "labels", POD_SECURITY_LABEL)
    return level not in (None, "privileged") or any(objects.all(kind.kind, namespace) for kind in _POLICIES)


class _Reader:
    """Reads into `objects`, and notes there what it has searched for."""

    def __init__(self, api: Api, objects: Objects) -> None:
        self._api, self._objects = api, objects
        self.denied: set[str] = set()

    async def list(self, kind: Kind, namespace: str, fields: dict[str, str] | None = None) -> None:
        await self._add(kind, namespace, None, self._api.list(kind, namespace, fields=fields))

    async def pods(self, namespace: str, names: Collection[str]) -> None:
        if len(names) <= _ONE_BY_ONE:
            await each(names, lambda name: self.get(kinds.POD, namespace, name))
            return
        for pod in await self._api.list(kinds.POD, namespace):
            if pod["metadata"]["name"] in names:
                self._objects.add(pod)

    async def get(self, kind: Kind, namespace: str, name: str) -> None:
        async def found() -> Iterable[Json]:
            return filter(None, [await self._api.find(kind, name, namespace)])

        await self._add(kind, namespace, name, found())

    async def _add(
        self, kind: Kind, namespace: str, name: str | None, read: Awaitable[Iterable[Json]]
    ) -> None:
        try:
            for obj in await read:
                self._objects.add(obj)
        except Forbidden:
            self.denied.add(kind.plural)
        else:
            self._objects.note_search(kind.kind, namespace, name)
