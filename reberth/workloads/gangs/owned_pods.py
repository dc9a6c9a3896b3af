"""Decides whether the pods of one top owner are suspended or evicted, and what forbids that."""

from collections.abc import Iterator, Mapping, Sequence

from reberth.api.gangs import GangOwner
from reberth.api.kinds import CRON_JOB
from reberth.api.reasons import Reason
from reberth.model.objects import Objects, dig
from reberth.model.pod import Owner
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs import kueue
from reberth.workloads.gangs.kinds.all_kinds import gang_kind_of
from reberth.workloads.gangs.kinds.base import GangKind, Member, Obstacle
from reberth.workloads.gangs.outcome import outcome_of

# These create an object and then only watch it, so they leave its suspend field alone.
_ONLY_CREATE = (
    ("batch", "CronJob"),
    ("ray.io", "RayCronJob"),
    ("kubeflow.org", "Trial"),
    ("argoproj.io", "Workflow"),
    ("flyte.lyft.com", "FlyteWorkflow"),
)
_LET_GO = "Try again once its pods are gone"
_DESCRIBE = "Describe that kind in the chart's drain.gangKinds, if it has a suspend field"


class OwnedPods:
    """The members of a gang that have the same top owner."""

    def __init__(
        self, members: list[Member], live_pods: Mapping[Owner | None, int], objects: Objects
    ) -> None:
        self.members, self._objects = members, objects
        self._top = top_of(members[0].chain, objects)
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

    def excused(self) -> Iterator[str]:
        """Yields the UIDs of the evicted members whose controller's failure a higher owner makes up for."""
        for _, link, own in () if self.suspended else self.owners:
            if self._is_excused(link, own):
                yield from (pod.uid for pod, _ in own)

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
        if self._is_queued():
            return "Kueue would undo that"
        if manager := self._other_manager():
            return f"it is managed by {manager}"
        if above := self._unknown_above():
            return f"{above} ({above.owner.api_version}) may undo that"
        if not whole:
            return "it has pods outside the gang"
        return self._kind.why_not_suspended(self._top.body) if self._top.body else None

    def _is_queued(self) -> bool:
        queued = any(kueue.is_queued(link.body) for _, link, _ in self.owners)
        return queued or any(kueue.is_admitted(pod) for pod, _ in self.members)

    def _other_manager(self) -> str | None:
        if not (self._kind and self._kind.controllers and self._top and self._top.body):
            return None
        manager = self._kind.switches(self._top.body).get("managedBy")
        return str(manager) if manager and manager not in self._kind.controllers else None

    def _unknown_above(self) -> OwnerLink | None:
        """Returns the top owner's own controller, if that may write its spec."""
        chain = self.members[0].chain
        above = chain[chain.index(self._top) + 1 :] if self._top else ()
        return next(
            (link for link in above[:1] if (link.owner.group, link.owner.kind) not in _ONLY_CREATE), None
        )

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
            return Obstacle(Reason.WOULD_NOT_BE_REPLACED, f"{link} is deleted", _LET_GO)
        if outcome := outcome_of(body):
            return Obstacle(
                Reason.WOULD_NOT_BE_REPLACED, f"{link} has {outcome.lower()}", "Delete it", can_wait=False
            )
        if kind.is_suspended(body):
            return Obstacle(Reason.WOULD_NOT_BE_REPLACED, f"{link} is suspended already", _LET_GO)
        return kind.obstacle(body)

    def _is_excused(self, link: OwnerLink, own: Sequence[Member]) -> bool:
        above = own[0].chain[own[0].chain.index(link) + 1 :]
        kinds = ((gang_kind_of(each.owner, self._objects), each.body) for each in above)
        return any(kind and body and kind.excuses(body, link, own) for kind, body in kinds)

    def _with_why_evicted(self, obstacle: Obstacle) -> Obstacle:
        if self._not_suspended is None:
            return obstacle
        cause = f"{self._top} cannot be suspended, since {self._not_suspended}, and {obstacle.cause}"
        remedy = _DESCRIBE if self._unknown_above() and not self._is_queued() else obstacle.remedy
        return obstacle._replace(cause=cause, remedy=remedy)


def top_of(chain: Sequence[OwnerLink], objects: Objects) -> OwnerLink | None:
    """Returns the highest owner of a known kind. A CronJob's `suspend` stops no pod, so it does not count."""
    known = (link for link in reversed(chain) if link.adapter or gang_kind_of(link.owner, objects))
    return next((link for link in known if not (link.adapter and link.adapter.kind == CRON_JOB)), None)
