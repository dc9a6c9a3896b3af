"""Puts a gang together from its members: how each is stopped, where it must stay, and what objects."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from reberth.api.gangs import Stop
from reberth.api.reasons import Reason
from reberth.model.objects import Objects, dig
from reberth.model.pod import Owner
from reberth.workloads.base import Objection, OwnerLink
from reberth.workloads.gangs import kueue
from reberth.workloads.gangs.gang import Gang, title_of
from reberth.workloads.gangs.kinds.base import Member, Obstacle
from reberth.workloads.gangs.kinds.leader_worker_set import stops_by_leader
from reberth.workloads.gangs.kinds.ray import RayCluster, RayJob
from reberth.workloads.gangs.marks import SPARK, is_bound_together
from reberth.workloads.gangs.native import native_topology
from reberth.workloads.gangs.owned_pods import OwnedPods, top_of
from reberth.workloads.owners import ends_by_itself
from reberth.workloads.stateful_set import StatefulSetAdapter, ordinal_of


def gang_of(
    namespace: str,
    name: str,
    members: Sequence[Member],
    size: int,
    live_pods: Mapping[Owner | None, int],
    objects: Objects,
) -> Gang:
    """Returns the gang of these members. `live_pods` counts the pods of each controller in the namespace."""
    by_top = defaultdict(list)
    for member in members:
        top = top_of(member.chain, objects)
        by_top[top.owner if top else None].append(member)
    parts = [OwnedPods(own, live_pods, objects) for own in by_top.values()]
    pods = tuple(member.pod for member in members)
    stops = {
        pod.uid: Stop.SUSPEND if part.suspended else Stop.EVICT for part in parts for pod, _ in part.members
    }
    stops |= stops_by_leader([pod for pod in pods if stops[pod.uid] == Stop.EVICT])
    owners = [owner for part in parts for owner in part.owners]
    by_owners = [each for kind, link, own in owners for each in kind.colocated(link, own)]
    colocated = (*by_owners, *native_topology(pods, objects))
    # An owner that picks a domain does so by its first pod, and creates the others only then.
    staged = by_owners or any(link.body and kind.starts_in_stages(link.body) for kind, link, _ in owners)
    obstacles = [*_obstacles_by_marks(members), *(found for part in parts for found in part.obstacles())]
    # A pod rule can vouch for an unknown owner, so any other obstacle comes first.
    obstacle = min(obstacles, key=lambda found: found.reason == Reason.UNKNOWN_OWNER, default=None)
    return Gang(
        namespace,
        name,
        pods,
        size,
        tuple(filter(None, (part.owner() for part in parts))),
        stops,
        _objection(members, title_of(namespace, name), obstacle) if obstacle else None,
        topology_keys=tuple(dict.fromkeys(each.key for each in colocated if len(each.uids) == len(pods))),
        all_or_none=not (staged or any(map(_is_started_in_order, members)))
        and any(map(is_bound_together, pods)),
        colocated=colocated,
        excused=frozenset(uid for part in parts for uid in part.excused()),
        warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings())),
        workloads={pod.uid: chain[1].owner.ref(namespace) for pod, chain in members if _is_renamed(chain)},
    )


def _is_started_in_order(member: Member) -> bool:
    """True for a pod that its StatefulSet creates only once the one before it is Ready."""
    own = member.chain[0] if member.chain else None
    if not (own and isinstance(own.adapter, StatefulSetAdapter) and ordinal_of(member.pod.name)):
        return False
    return bool(dig(own.body, "spec", "podManagementPolicy") != "Parallel")


def _is_renamed(chain: Sequence[OwnerLink]) -> bool:
    """True if the pod's controller has another name after a restart, so that the one above stands for it."""
    found = [(link.owner.group, link.owner.kind) for link in chain[:2]]
    return found == [(each.kind.group, each.kind.kind) for each in (RayCluster, RayJob)]


def _obstacles_by_marks(members: Sequence[Member]) -> Iterator[Obstacle]:
    for pod, chain in members:
        if mark := kueue.topology_mark(pod):
            cause = f"Kueue picks its nodes ({mark}), and would avoid the room that is held for it"
            yield Obstacle(Reason.KUEUE_TOPOLOGY, cause)
        if not chain and kueue.is_admitted(pod):
            cause = f"{pod.name} has no controller, and Kueue never creates a pod again"
            yield Obstacle(Reason.WOULD_NOT_BE_REPLACED, cause)
        if SPARK in pod.labels:
            cause = (
                "a Spark application ends with its driver, though it gets over the eviction of an executor"
            )
            yield Obstacle(Reason.WOULD_NOT_BE_REPLACED, cause)


def _objection(members: Sequence[Member], title: str, obstacle: Obstacle) -> Objection:
    add = f"{obstacle.remedy}, or add" if obstacle.remedy else "Add"
    ends = obstacle.can_wait and any(ends_by_itself(*member) for member in members)
    rule = f"{add} a pod rule that says {'Wait or ' if ends else ''}Evict."
    message = f"is in {title}, which cannot be restarted: {obstacle.cause}. {rule}"
    return Objection(members[0].pod, obstacle.reason, message)
