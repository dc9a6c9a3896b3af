"""Decides how each member of a gang is stopped, and whether its owners count that as a failure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from reberth.api.gangs import GangOwner, Stop
from reberth.api.kinds import CRON_JOB
from reberth.api.reasons import Reason
from reberth.model.objects import Objects, dig
from reberth.model.pod import Owner
from reberth.workloads.base import Objection, OwnerLink
from reberth.workloads.gangs import kueue
from reberth.workloads.gangs.gang import Gang, title_of
from reberth.workloads.gangs.kinds.all_kinds import gang_kind_of
from reberth.workloads.gangs.kinds.base import GangKind, Member, Obstacle
from reberth.workloads.gangs.kinds.leader_worker_set import stops_by_leader
from reberth.workloads.gangs.kinds.ray import RayCluster, RayJob
from reberth.workloads.gangs.marks import SPARK, is_bound_together
from reberth.workloads.gangs.native import native_topology
from reberth.workloads.gangs.outcome import outcome_of
from reberth.workloads.owners import ends_by_itself

# These create an object and then only watch it, so they leave its suspend field alone.
_ONLY_CREATE = (
    ("batch", "CronJob"),
    ("ray.io", "RayCronJob"),
    ("kubeflow.org", "Trial"),
    ("argoproj.io", "Workflow"),
    ("flyte.lyft.com", "FlyteWorkflow"),
)
_DESCRIBE = "If that kind has a suspend field, describe it in the chart's drain.gangKinds"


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
        top = _top(member.chain, objects)
        by_top[top.owner if top else None].append(member)
    parts = [_Part(own, live_pods, objects) for own in by_top.values()]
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
        all_or_none=not staged and any(map(is_bound_together, pods)),
        colocated=colocated,
        warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings())),
        workloads={pod.uid: chain[1].owner.ref(namespace) for pod, chain in members if _is_renamed(chain)},
    )


class _Part:
    """The members of a gang that have the same top owner."""

    def __init__(
        self, members: list[Member], live_pods: Mapping[Owner | None, int], objects: Objects
    ) -> None:
        self.members, self._objects = members, objects
        self._top = _top(members[0].chain, objects)
        self._kind = gang_kind_of(self._top.owner, objects) if self._top else None
        below: dict[Owner, tuple[GangKind, OwnerLink, list[Member]]] = {}
        for member in members:
            for link in reversed(member.chain):
                if kind := gang_kind_of(link.owner, objects):
                    below.setdefault(link.owner, (kind, link, []))[2].append(member)
        self.owners = list(below.values())
        """Each owner of a known kind with its members, the top one first."""
        whole = sum(live_pods[owner] for owner in {pod.owner for pod, _ in members}) == len(members)
        self._not_suspended = self._why_not_suspended(whole=whole)
        self.suspended = bool(self._kind and self._kind.suspend_field and not self._not_suspended)

    def owner(self) -> GangOwner | None:
        if self._top is None or (known := self._kind or self._top.adapter) is None:
            return None
        owner = self._top.owner
        return GangOwner(
            api_version=owner.api_version,
            kind=owner.kind,
            resource=known.kind.plural,
            name=owner.name,
            uid=owner.uid,
            suspend_field=self._kind.suspend_field if self._kind and self.suspended else None,
        )

    def obstacles(self) -> Iterator[Obstacle]:
        for kind, link, _ in self.owners:
            if found := self._state_obstacle(kind, link):
                yield found
        if self.suspended:
            return
        if manager := self._other_manager():
            yield Obstacle(Reason.UNKNOWN_OWNER, f"{self._top} is managed by {manager}, which is not known")
        for kind, link, own in self.owners:
            if (found := kind.eviction_obstacle(link, own)) and not self._is_excused(link, own):
                yield self._with_why_evicted(found)
        for _, chain in self.members if self._top is None else ():
            if chain:
                cause = f"{chain[0]} ({chain[0].owner.api_version}) may not replace its pods, or survive that"
                yield Obstacle(Reason.UNKNOWN_OWNER, cause, _DESCRIBE)

    def warnings(self) -> Iterator[str]:
        if not (self._kind and self._top and (body := self._top.body)):
            return
        title = f"{self._top.owner.kind} {self.members[0].pod.namespace}/{self._top.owner.name}"
        yield from (f"{title} {cost}." for cost in self._kind.warnings(body, suspended=self.suspended))
        specs = (kind.switches(link.body) for kind, link, _ in self.owners if link.body)
        if self.suspended and any(spec.get("activeDeadlineSeconds") for spec in specs):
            yield f"{title} is suspended and resumed, so its activeDeadlineSeconds start again."

    def _why_not_suspended(self, *, whole: bool) -> str | None:
        """Returns why the top owner's suspend field is not used, if it has one."""
        if not (self._kind and self._top and self._kind.suspend_field):
            return None
        if any(kueue.is_queued(link.body) for _, link, _ in self.owners) or any(
            kueue.is_admitted(pod) for pod, _ in self.members
        ):
            return "Kueue would undo that"
        if manager := self._other_manager():
            return f"it is managed by {manager}"
        if above := self._unknown_above():
            return f"{above} ({above.owner.api_version}) may undo that"
        if not whole:
            return "it has pods outside the gang"
        return self._kind.why_not_suspended(self._top.body) if self._top.body else None

    def _other_manager(self) -> str | None:
        if not (self._kind and self._kind.controllers and self._top and self._top.body):
            return None
        manager = self._kind.switches(self._top.body).get("managedBy")
        return str(manager) if manager and manager not in self._kind.controllers else None

    def _unknown_above(self) -> OwnerLink | None:
        """Returns the top owner's own controller, if that may write its spec."""
        last = self.members[0].chain[-1]
        passive = last == self._top or (last.owner.group, last.owner.kind) in _ONLY_CREATE
        return None if passive else last

    def _state_obstacle(self, kind: GangKind, link: OwnerLink) -> Obstacle | None:
        """Returns what in an owner's present state forbids a restart."""
        body, owner = link.body, link.owner
        resource = f"{kind.kind.plural}.{owner.group}"
        gone = link.adapter or self._objects.was_searched(resource, self.members[0].pod.namespace, owner.name)
        if body is None and not gone:
            remedy = f"Grant get and list on {resource}"
            unread = Obstacle(Reason.OWNER_NOT_READABLE, f"{link} could not be read", remedy)
            return unread if kind.must_be_read else None
        if body is None or dig(body, "metadata", "deletionTimestamp"):
            return Obstacle(Reason.WOULD_NOT_BE_REPLACED, f"{link} is deleted", "Let its pods go")
        if outcome := outcome_of(body):
            return Obstacle(Reason.WOULD_NOT_BE_REPLACED, f"{link} has {outcome.lower()}", "Delete it")
        if kind.is_suspended(body):
            return Obstacle(Reason.WOULD_NOT_BE_REPLACED, f"{link} is suspended already", "Let its pods go")
        return kind.obstacle(body)

    def _is_excused(self, link: OwnerLink, own: Sequence[Member]) -> bool:
        above = own[0].chain[own[0].chain.index(link) + 1 :]
        kinds = ((gang_kind_of(each.owner, self._objects), each.body) for each in above)
        return any(kind and body and kind.excuses(body, link, own) for kind, body in kinds)

    def _with_why_evicted(self, obstacle: Obstacle) -> Obstacle:
        if self._not_suspended is None:
            return obstacle
        cause = f"{self._top} cannot be suspended, since {self._not_suspended}, and {obstacle.cause}"
        return obstacle._replace(
            cause=cause, remedy=obstacle.remedy or (_DESCRIBE if self._unknown_above() else "")
        )


def _top(chain: Sequence[OwnerLink], objects: Objects) -> OwnerLink | None:
    """Returns the highest owner of a known kind. A CronJob's `suspend` stops no pod, so it does not count."""
    known = (link for link in reversed(chain) if link.adapter or gang_kind_of(link.owner, objects))
    return next((link for link in known if not (link.adapter and link.adapter.kind == CRON_JOB)), None)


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
            cause = "a Spark application ends with its driver, though it gets over the loss of an executor"
            yield Obstacle(Reason.JOB_WOULD_FAIL, cause)


def _objection(members: Sequence[Member], title: str, obstacle: Obstacle) -> Objection:
    add = f"{obstacle.remedy}, or add" if obstacle.remedy else "Add"
    ends = (
        any(ends_by_itself(*member) for member in members) and obstacle.reason != Reason.WOULD_NOT_BE_REPLACED
    )
    rule = f"{add} a pod rule that says {'Wait or ' if ends else ''}Evict."
    message = f"is in {title}, which cannot be restarted: {obstacle.cause}. {rule}"
    return Objection(members[0].pod, obstacle.reason, message)
