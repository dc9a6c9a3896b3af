"""Fetches many objects by name, one by one or by a list, whichever is cheaper."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api, Json

ONE_BY_ONE = 16  # objects of a kind; for more, one list is cheaper

Name = tuple[Kind, str, str]
"""Kind, namespace and name."""


async def fetch_named(api: Api, wanted: Iterable[Name], *, always_list: bool = False) -> list[Json]:
    """Fetches objects by name, leaving out those that do not exist."""
    groups: dict[tuple[Kind, str], set[str]] = defaultdict(set)
    for kind, namespace, name in wanted:
        groups[kind, namespace].add(name)

    async def fetch(kind: Kind, namespace: str, wanted: set[str]) -> list[Json]:
        if always_list or len(wanted) > ONE_BY_ONE:
            return [obj for obj in await api.list(kind, namespace) if obj["metadata"]["name"] in wanted]
        # The API server accepts a pod that names a claim which no claim could be called.
        possible = [name for name in wanted if name.strip(".") and not {"/", "%"} & set(name)]
        return list(filter(None, await asyncio.gather(*(api.find(kind, n, namespace) for n in possible))))

    return await joined(fetch(*where, wanted) for where, wanted in groups.items())


async def joined(calls: Iterable[Awaitable[list[Json]]]) -> list[Json]:
    return [obj for found in await asyncio.gather(*calls) for obj in found]
