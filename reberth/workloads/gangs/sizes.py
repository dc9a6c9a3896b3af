"""Reads how many pods a gang has when it is whole, from its owners and its marks."""

from collections import defaultdict
from collections.abc import Sequence

from reberth.api import names
from reberth.model.decode import pod_from_json
from reberth.model.objects import Objects, count_at, dig
from reberth.model.pod import Owner
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.kinds.all_kinds import gang_kind_of
from reberth.workloads.gangs.kinds.base import Member
from reberth.workloads.gangs.kinds.leader_worker_set import group_of
from reberth.workloads.gangs.marks import groups_of, stated_size
from reberth.workloads.gangs.membership import names_by_owners


def size_of(members: Sequence[Member], objects: Objects) -> int:
    """Returns the larger of what the owners want in all, and of what any mark states."""
    by_owner = defaultdict(list)
    for member in members:
        by_owner[member.pod.owner].append(member)
    wanted: dict[tuple[Owner | None, str], int] = {}
    present: dict[tuple[Owner | None, str], int] = defaultdict(int)
    for own in by_owner.values():
        owner, size = _sized_by(own[0], objects)
        for pod, _ in own:
            wanted[owner, group_of(pod)] = size
            present[owner, group_of(pod)] += 1
    stated = max(stated_size(*own[0], objects) for own in by_owner.values())
    return max(stated, sum(max(size, present[part]) for part, size in wanted.items()))


def _sized_by(member: Member, objects: Objects) -> tuple[Owner | None, int]:
    """Returns the highest owner that says how many pods of the gang it runs, and that number."""
    pod, chain = member
    if not chain:
        return None, 0
    whole = bool(names_by_owners(chain, objects)) or _marks_every_pod(chain[0], member)
    for link in reversed(chain if whole or group_of(pod) else ()):
        if (
            link.body
            and (kind := gang_kind_of(link.owner, objects))
            and (size := kind.size(link.body, objects))
        ):
            return link.owner, size
    return pod.owner, count_at(chain[0].body, "spec", "replicas") if whole and not group_of(pod) else 0


def _marks_every_pod(link: OwnerLink, member: Member) -> bool:
    """True if the controller's template puts each of its pods in a group that this one is in."""
    if not link.adapter or not (template := dig(link.body, "spec", "template")):
        return False
    made, pod = pod_from_json(template), member.pod
    label = made.labels.get(names.GANG_LABEL)
    return bool(label and label == pod.labels.get(names.GANG_LABEL)) or not {*groups_of(made)}.isdisjoint(
        groups_of(pod)
    )
