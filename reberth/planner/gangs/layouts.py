"""Chooses a domain for each of a drain's gangs, and with it the members that change node."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.model.selectors import NodeTerm, Requirement
from reberth.planner.assignment import preemption
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.gangs.domains import DomainGroup, Domains
from reberth.planner.eligibility.gangs.restart import Restart, why_closed
from reberth.planner.eligibility.gangs.review import restarts_of
from reberth.planner.eligibility.review import review_moves
from reberth.planner.gangs.domain_room import DomainRoom
from reberth.planner.gangs.stopped import as_if_stopped
from reberth.planner.result import PlannedMove
from reberth.solver.result import Expired, Unsolved


@dataclass(frozen=True)
class Layout:
    """Where a drain's gangs go, short of the nodes."""

    domains: Domains
    """A group that is not in it may go to any."""
    early: frozenset[str] = frozenset()
    """UIDs of the members that could keep their nodes, but move all the same."""


class Layouts:
    """The ways to lay a drain's gangs out. With no gang, or no topology, there is only `home`."""

    def __init__(self, moves: Sequence[PlannedMove], targets: Targets, preemptors: Sequence[PodInfo]) -> None:
        """`moves` are reviewed, and have each member that cannot come back to its node."""
        self.moves, self.targets, self._preemptors = moves, targets, preemptors
        self.snapshot, self.request = targets.snapshot, targets.request
        self.restarts = restarts_of(moves, self.snapshot, self.request)
        self._groups = [(restart, group) for restart in self.restarts for group in restart.topology.groups]
        self.home = Layout({group: group.home for _, group in self._groups})
        self.room = DomainRoom(targets)
        self._only_search: TargetSearch | None = None

    def of(self, moves: Sequence[PlannedMove]) -> "Layouts":
        """Returns the layouts for other moves to the same targets."""
        other = Layouts(moves, self.targets, self._preemptors)
        other.room = self.room
        return other

    def moves_in(self, layout: Layout) -> list[PlannedMove]:
        """Returns the moves of all pods that change node, with each member confined to its domains."""
        members = {
            uid: move for restart in self.restarts for uid, move in self._movers(restart, layout).items()
        }
        sequences = {move.unit: move.sequence for move in self.moves}
        leaving = (move for move in self.moves if not move.paused or move.pod.uid in members)
        moves = [members.pop(move.pod.uid) if move.gang else move for move in leaving]
        return [
            with_fields(m, sequence=sequences[m.unit]) if m.gang else m for m in (*moves, *members.values())
        ]

    @contextmanager
    def searching(self, layout: Layout) -> Iterator[TargetSearch]:
        """Yields the search for the layout's targets. The snapshot is changed for it meanwhile."""
        if self._only_search:
            yield self._only_search
            return
        with ExitStack() as stack:
            moves = as_if_stopped(self.moves_in(layout), self.snapshot, self.request, stack)
            targets = self.targets
            if self._preemptors:
                targets = targets.excluding(preemption.preempted_targets(self._preemptors, moves, targets))
            search = TargetSearch(self.snapshot, targets, Relations(self.snapshot, moves), self._preemptors)
            self._only_search = None if self.restarts else search
            yield search

    def is_allowed(self, layout: Layout) -> bool:
        """False if the layout parts the users of a disk. No other review depends on which members move."""
        moves, given = self.moves_in(layout), {move.pod.uid for move in self.moves}
        if not any(move.pod.uid not in given and self.snapshot.shared_disks(move.pod) for move in moves):
            return True
        return not review_moves([move for move in moves if move.gang], self.snapshot, self.request).blockers

    def elsewhere(self, expired: Expired, *, making_room: bool = False) -> Iterator[Layout]:
        """Yields the layouts other than `home` that may have room, those nearest to it first.

        With `making_room`, a domain need only be large enough. Ask `expired` if all have been yielded.
        """
        displaced = ((r, group) for r, group in self._groups if not group.uids.isdisjoint(r.displaced))
        if all(self._values(restart, group, {}, making_room) for restart, group in displaced):
            layouts = self._completions(expired, making_room)
            yield from (layout for layout in layouts if layout != self.home and self.is_allowed(layout))

    def _completions(self, expired: Expired, making_room: bool) -> Iterator[Layout]:
        """Chooses each group's domain in turn, by backtracking. A gang's largest group comes first."""
        pending: list[tuple[Domains, bool]] = [({}, len(self._groups) > 1)]
        while pending and not expired():
            domains, doubtful = pending.pop()
            if len(domains) == len(self._groups):
                yield Layout(domains)
            elif making_room or not doubtful or self._may_have_room(Layout(domains), expired):
                restart, group = self._groups[len(domains)]
                values = self._values(restart, group, domains, making_room)
                pending += [({**domains, group: value}, len(values) > 1) for value in reversed(values)]

    def _may_have_room(self, unfinished: Layout, expired: Expired) -> bool:
        with self.searching(unfinished) as search:
            return search.run(expired)[0] is not Unsolved.INFEASIBLE

    def _values(self, restart: Restart, group: DomainGroup, chosen: Domains, making_room: bool) -> list[str]:
        """Returns the domains that the group may have, its own first. It leaves only if a member does."""
        moving = self._moving(restart, Layout(chosen)) & group.uids
        if not moving:
            return [group.home]

        def suiting(uids: Collection[str]) -> list[str]:
            pods = [restart.topology.replacement(uid, chosen) for uid in uids]
            return self.room.suiting(group.key, pods, making_room=making_room)

        others = [value for value in suiting(group.uids) if value != group.home]
        return [group.home] * (group.home in suiting(moving)) + others

    def _moving(self, restart: Restart, layout: Layout) -> set[str]:
        leaving = (g.uids for g in restart.topology.groups if layout.domains.get(g, g.home) != g.home)
        return set(restart.displaced).union(layout.early.intersection(restart.moves), *leaving)

    def _movers(self, restart: Restart, layout: Layout) -> dict[str, PlannedMove]:
        moving, movers = self._moving(restart, layout), {}
        for uid, move in restart.moves.items():
            if uid in moving:
                new, node = restart.topology.replacement(uid, layout.domains), move.pod.node or ""
                if uid in restart.displaced and not why_closed(node, self.snapshot):
                    new = _kept_off(new, node)
                movers[uid] = with_fields(move, replacement=new, paused=False)
        return movers


def _kept_off(pod: PodInfo, node: str) -> PodInfo:
    """Returns the pod, barred from its own node. Room there could not be held until the old pod has gone."""
    elsewhere = Requirement("metadata.name", "NotIn", (node,))
    terms = pod.node_affinity or (NodeTerm(),)
    return replace(
        pod, node_affinity=tuple(replace(t, match_fields=(*t.match_fields, elsewhere)) for t in terms)
    )
