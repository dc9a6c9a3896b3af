"""Sorts pods into gangs by the names of their groups. Groups that share a pod are one gang."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.kinds.all_kinds import gang_kind_of


def names_by_owners(chain: Sequence[OwnerLink], objects: Objects) -> list[str]:
    """Returns the name of each owner whose pods are one gang, from the top down."""
    names = (kind.gang_name(link) for link in reversed(chain) if (kind := gang_kind_of(link.owner, objects)))
    return list(filter(None, names))


def joined(pods: Iterable[PodInfo], names_of: Callable[[PodInfo], Sequence[str]]) -> dict[str, list[PodInfo]]:
    """Returns the pods of each gang under each of its groups' names. Those share one list."""
    leads_to: dict[str, str] = {}

    def root(name: str) -> str:
        while (above := leads_to.setdefault(name, name)) != name:
            leads_to[name] = leads_to[above]
            name = above
        return name

    named = [(pod, names) for pod in pods if (names := names_of(pod))]
    for first, *others in {tuple(names) for _, names in named}:
        for other in (first, *others):
            leads_to[root(other)] = root(first)
    gangs = defaultdict(list)
    for pod, names in named:
        gangs[root(names[0])].append(pod)
    return {name: gangs[root(name)] for name in leads_to}
