"""Translates a pool and its pods into the solver's integers, and the solver's steps back."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.model.node_marks import why_doubtful
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, Resources
from reberth.placement.quarantine import quarantined
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.gangs.budgets import budget_shares
from reberth.planner.eligibility.gangs.restart import Restart, may_pause, why_closed, why_not_back
from reberth.planner.eligibility.gangs.review import restarts_of
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove
from reberth.planner.rollout.survey import Survey
from reberth.solver.rollout.problem import GONE, Node, Pod, Problem, Row, Step, Together, Unit

_HOSTNAME = "kubernetes.io/hostname"


class Translation:
    """The problem of emptying the request's nodes. It changes the snapshot as moves are tried."""

    def __init__(
        self,
        snapshot: Snapshot,
        request: PlanRequest,
        found: Survey,
        blocked: Collection[str],
        most_at_once: int,
        *,
        pausing: bool,
    ) -> None:
        self._snapshot, self._request, self._ledger = snapshot, request, snapshot.ledger
        restarts = restarts_of(found.moves, snapshot, request)
        self.units = [*([move] for move in found.moves if not move.gang), *map(self._members, restarts)]
        self.moves = [move for unit in self.units for move in unit]
        """One for each of the problem's pods."""
        may_stay = [self._may_stay(move) for move in self.moves]
        snapshot.honour_nominations()
        self._targets = Targets(snapshot, with_fields(request, nodes=()))
        self.names = self._targets.names
        self._index = {name: index for index, name in enumerate(self.names)}
        self._resources = sorted({r for move in self.moves for r in _new(move).requests} - {CPU})
        allowed = self._allowed_nodes()
        self._class_of = self._classes(allowed, restarts)
        classes = {
            nodes: frozenset(self._class_of[node] for node in nodes)
            for nodes in set(allowed)
            if nodes is not None
        }
        numbers = [number for number, unit in enumerate(self.units) for _ in unit]
        pods = [
            Pod(
                node=self._index[move.pod.node or ""],
                need=self._row(_new(move).requests),
                classes=None if nodes is None else classes[nodes],
                unit=numbers[position],
                may_stay=may_stay[position],
                moves_once=move.pod.uid in found.moving_once,
                is_related=nodes is not None and snapshot.depends_on_neighbours(_new(move)),
            )
            for position, (move, nodes) in enumerate(zip(self.moves, allowed, strict=True))
        ]
        self._budgets: dict[str, tuple[int, int]] = {}  # by key: its number, and the pods that it can spare
        units = self._units(restarts, pausing)
        self.problem = Problem(
            nodes=self._nodes(),
            pods=pods,
            units=units,
            pending=frozenset(map(self._index.__getitem__, request.nodes)),
            blocked=frozenset(map(self._index.__getitem__, blocked)),
            most_at_once=most_at_once,
            budgets=[spare for _, spare in self._budgets.values()],
            relations=_Relations(snapshot, self.moves, self.names)
            if any(p.is_related for p in pods)
            else None,
        )

    def moves_of(self, step: Step) -> list[PlannedMove]:
        """Returns the move of each pod that the step restarts. One that keeps its node has no target."""
        members = (pod for unit in step.units for pod in self.problem.units[unit].members)
        targets = {pod: self.names[node] for pod, node in step.targets.items() if node != GONE}
        return [with_fields(self.moves[pod], target=targets.get(pod)) for pod in members]

    def _members(self, restart: Restart) -> list[PlannedMove]:
        """Returns the moves of a gang's members, free of any domain. One whose node has gone is left out."""
        moves = ((uid, move) for uid, move in restart.moves.items() if move.pod.node in self._ledger.slots)
        return [with_fields(move, replacement=restart.topology.replacement(uid, {})) for uid, move in moves]

    def _may_stay(self, move: PlannedMove) -> bool:
        snapshot = self._snapshot
        return not move.gang or not (
            why_closed(move.pod.node or "", snapshot) or why_not_back(move.pod, _new(move), snapshot)
        )

    def _allowed_nodes(self) -> list[frozenset[int] | None]:
        """Returns each replacement's nodes. Doubtful ones and slower GPUs are left to a drain's search."""
        ledger, request, slots = self._ledger, self._request, self._ledger.slots
        doubtful = {name for name in ledger.marked if why_doubtful(slots[name].node)}
        doubtful |= quarantined(ledger, request.now) | request.to_be_drained.keys()
        doubtful |= {name for name, slot in slots.items() if slot.node.awaited_by}
        shunned = frozenset(doubtful.difference(request.nodes))
        moving = [(move.replacement, move.pod.node) for move in self.moves if move.replacement]
        slower = {new.uid: self._snapshot.models.slower(new, node) for new, node in moving}
        targets = self._targets.keeping_off(lambda _: shunned).avoiding(slower)
        return [targets.allowed(move.replacement) if move.replacement else None for move in self.moves]

    def _classes(self, allowed: Sequence[frozenset[int] | None], restarts: Sequence[Restart]) -> list[int]:
        """Returns a number for each node, equal for those that admit the same pods and share all domains."""
        keys = {group.key for restart in restarts for group in restart.topology.groups}
        for new in map(_new, self.moves):
            keys.update(term.topology_key for term in new.affinity + new.anti_affinity)
            keys.update(spread.topology_key for spread in new.spread)
        keys -= {_HOSTNAME} - {group.key for restart in restarts for group in restart.topology.groups}
        admitted: list[list[int]] = [[] for _ in self.names]
        for number, nodes in enumerate(dict.fromkeys(allowed)):
            for node in nodes or ():
                admitted[node].append(number)
        likeness: list[Hashable] = [
            (
                *admitted[node],
                *map(self._targets.slot(node).node.labels.get, keys),
                node in self._targets.preferred,
            )
            for node in range(len(self.names))
        ]
        numbers: dict[Hashable, int] = {}
        for node in sorted(range(len(self.names)), key=lambda node: node not in self._targets.preferred):
            numbers.setdefault(likeness[node], len(numbers))
        return [numbers[each] for each in likeness]

    def _nodes(self) -> list[Node]:
        """Returns the nodes, with each pod that may move counted at the size of its replacement."""
        free = [dict(self._targets.slot(node).free) for node in range(len(self.names))]
        for move in (move for move in self.moves if _new(move).requests != move.pod.requests):
            room = free[self._index[move.pod.node or ""]]
            for requests, sign in ((move.pod.requests, 1), (_new(move).requests, -1)):
                room |= {resource: room.get(resource, 0) + sign * n for resource, n in requests.items()}
        return [
            Node(self._row(room), node_class) for room, node_class in zip(free, self._class_of, strict=True)
        ]

    def _units(self, restarts: Sequence[Restart], pausing: bool) -> list[Unit]:
        position = {move.pod.uid: number for number, move in enumerate(self.moves)}
        units = [Unit((position[move.pod.uid],), int(move.evicts)) for move in self.moves if not move.gang]
        labels = {
            node_class: self._targets.slot(node).node.labels for node, node_class in enumerate(self._class_of)
        }
        domains: dict[str, list[int | None]] = {}
        for key in {group.key for restart in restarts for group in restart.topology.groups}:
            numbers: dict[str, int] = {}
            values = (labels[node_class].get(key) for node_class in range(len(labels)))
            domains[key] = [
                None if value is None else numbers.setdefault(value, len(numbers)) for value in values
            ]
        pausable = [restart.gang for restart in restarts if pausing and may_pause(restart.gang)]
        shares = budget_shares(pausable, self._snapshot)
        for restart in restarts:
            draws = shares.get(restart.gang.key)
            for key, _, spare in draws or ():
                self._budgets.setdefault(key, (len(self._budgets), spare))
            together = (
                Together(
                    frozenset(position[uid] for uid in group.uids if uid in position), domains[group.key]
                )
                for group in restart.topology.groups
            )
            units.append(
                Unit(
                    members=tuple(position[uid] for uid in restart.moves if uid in position),
                    cost=len(restart.moves),
                    may_pause=draws is not None,
                    budgets=tuple((self._budgets[key][0], pods) for key, pods, _ in draws or ()),
                    together=tuple(one for one in together if one.members),
                )
            )
        return units

    def _row(self, amounts: Resources) -> Row:
        return self._ledger.gpus(amounts), amounts.get(CPU, 0), *(amounts.get(r, 0) for r in self._resources)


class _Relations:
    """Keeps the snapshot in step with the solver's moves, and asks its fit rules."""

    def __init__(self, snapshot: Snapshot, moves: Sequence[PlannedMove], names: Sequence[str]) -> None:
        self._snapshot, self._moves, self._names = snapshot, moves, names

    def move(self, pod: int, node: int) -> None:
        move = self._moves[pod]
        if node == GONE:
            self._snapshot.remove(move.pod.uid)
        elif self._names[node] == move.pod.node:
            self._snapshot.put(move.pod)
        else:
            self._snapshot.put(replace(_new(move), uid=move.pod.uid, node=self._names[node]))

    def allow(self, pod: int, node: int) -> bool:
        return self._snapshot.misfit(_new(self._moves[pod]), self._names[node]) is None


def _new(move: PlannedMove) -> PodInfo:
    return move.replacement or move.pod
