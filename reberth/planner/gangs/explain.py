"""Words the blockers of a gang's members that find no room: why each moves, and which domain lacks what."""

from collections import Counter

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.wording import counted
from reberth.planner.assignment.closed_room import NO_ROOM
from reberth.planner.eligibility.gangs.domains import DomainGroup
from reberth.planner.eligibility.gangs.restart import Restart
from reberth.planner.gangs.layouts import Layouts
from reberth.planner.result import PlannedMove, blocker


def for_members(blockers: list[Blocker], layouts: Layouts) -> list[Blocker]:
    """Returns the blockers that were found for the layout `home`, with those of members reworded."""
    members = {(m.pod.namespace, m.pod.name): (r, m) for r in layouts.restarts for m in r.moves.values()}
    elsewhere: dict[DomainGroup, str] = {}

    def reworded(found: Blocker, restart: Restart, move: PlannedMove) -> Blocker:
        pod = move.pod
        if groups := restart.topology.groups_of(pod.uid):
            if (group := groups[-1]) not in elsewhere:
                elsewhere[group] = _other_domains(restart, group, layouts)
            found = _in_its_domain(found, restart, move, layouts, elsewhere[group])
        if pod.node in layouts.request.nodes or (why := restart.displaced.get(pod.uid)) is None:
            return found
        message = f"cannot restart in place with {restart.gang.title}: {why}. It {found.message}"
        return blocker(pod, found.reason, message)

    keys = ((found, (found.namespace or "", found.pod or "")) for found in blockers)
    return [reworded(found, *members[key]) if key in members else found for found, key in keys]


def _in_its_domain(
    found: Blocker, restart: Restart, move: PlannedMove, layouts: Layouts, elsewhere: str
) -> Blocker:
    pod, targets, group = move.pod, layouts.targets, restart.topology.groups_of(move.pod.uid)[-1]
    if not targets.allowed(restart.topology.replacement(pod.uid, {})):
        return found  # in no domain is there a node that it may use
    home = f"{group.key}={group.home}"
    shares = f"has to share its {group.key} with {counted(len(group.uids) - 1, 'other pod')}"
    shares += f" of {restart.gang.title}."
    way_out = f"Add a node to {home}, or add room for all in another {group.key}."
    if not targets.allowed(move.replacement or pod):
        message = f"{shares} {home} has no other node that it may use. {elsewhere} {way_out}"
        return blocker(pod, Reason.NO_OTHER_NODE, message)
    if found.reason in NO_ROOM:
        cause = found.message.rpartition(". ")[0]
        return blocker(pod, found.reason, f"{shares} In {home} it {cause}. {elsewhere} {way_out}")
    return blocker(pod, found.reason, f"{shares} {elsewhere} In {home} it {found.message}")


def _other_domains(restart: Restart, group: DomainGroup, layouts: Layouts) -> str:
    """Returns a sentence on the other domain that has room for most of the group's commonest pods."""
    pods = [restart.topology.replacement(uid, {}) for uid in sorted(group.uids)]
    size, count = Counter(frozenset(pod.requests.items()) for pod in pods).most_common(1)[0]
    places = layouts.room.places(group.key, next(p for p in pods if frozenset(p.requests.items()) == size))
    fitting = {value: sum(found.values()) for value, found in sorted(places.items()) if value != group.home}
    best = max(fitting, key=fitting.__getitem__, default=None)
    most = "" if best is None else f"; {best} has room for {min(fitting[best], count)}"
    if best is not None and fitting[best] >= len(pods):
        most += ", but pod affinity, spread or the drain's other pods are in the way"
    return f"No other {group.key} takes all {len(pods)}{most}."
