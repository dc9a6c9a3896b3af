"""Matches new pods to moves. Nothing links a replacement to the pod that it replaces, except its workload."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil

from reberth.api import names
from reberth.api.base import epoch
from reberth.api.moves import Move, MoveState
from reberth.model.objects import controller_of
from reberth.model.pod import PodInfo
from reberth.placement.rules.misfit import shortfall
from reberth.workloads.adapters import adapter_for
from reberth.workloads.gangs.kinds.all_kinds import built_in_kind
from reberth.workloads.gangs.roles import role_of
from reberth.workloads.owners import belongs_to, keeps_pod_names, possible_workloads, workloads_of
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_left
from reberth_controller.mover.state import MoveEvent

_OWN_ROLE_WITHIN = 10.0


def awaits_replacement(move: Move) -> bool:
    return move.state in (MoveState.EVICTING, MoveState.DETACHED) and move.target_node is not None


def could_replace(move: Move, pod: PodInfo) -> bool:
    if pod.uid == move.uid or pod.terminating or pod.phase == "Failed":
        return False
    workload = move.workload_ref
    return (pod.name == move.pod or not keeps_pod_names(workload)) and belongs_to(pod, workload)


def by_workload(pods: Iterable[PodInfo]) -> defaultdict[str, list[PodInfo]]:
    """Groups pods by workload key, each both under its controller and under the workload above that."""
    index = defaultdict(list)
    for pod in pods:
        for workload in possible_workloads(pod):
            index[workload.key].append(pod)
    return index


def replacing_nothing(coordinator: Coordinator, gated: Iterable[PodInfo]) -> list[PodInfo]:
    """Returns those of the pods that are not, and cannot turn out to be, the replacement of any move."""
    matched, expecting = set(), defaultdict(list)
    for move in coordinator.moves():
        if move.state == MoveState.HANDING_OVER:
            matched.add(move.replacement_uid)
        # The reply to the eviction can come later than the replacement, or never.
        elif awaits_replacement(move) or (
            move.state == MoveState.HELD and has_left(coordinator.context.ledger, move)
        ):
            expecting[move.workload_ref.key].append(move)

    def is_expected(pod: PodInfo) -> bool:
        return any(
            could_replace(move, pod) for found in possible_workloads(pod) for move in expecting[found.key]
        )

    return [pod for pod in gated if pod.uid not in matched and not is_expected(pod)]


class Matcher:
    """Finds the replacements for one operation's moves."""

    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation
        self._genuine: dict[str, bool] = {}
        """By UID, for a controller that is named like a revision of a moving workload: whether it is one."""

    async def match_waiting(self) -> None:
        """Matches each move that awaits a replacement to a pending pod that fits its hold, smallest first."""
        await self._verify_revisions()
        if not (moves := self.awaiting()):
            return
        holds, namespaces = self._operation.holds(), {move.namespace for move in moves}
        waiting = (pod for pod in self._context.ledger.waiting.values() if pod.namespace in namespaces)
        pools = by_workload(self.unmatched(waiting))
        moves.sort(key=lambda move: sum(hold.requests.values()) if (hold := holds.of(move)) else 0)
        for move in moves:
            hold = holds.of(move)
            for pod in self.candidates(move, hold, self.in_role(move, pools[move.workload_ref.key])):
                if not self._is_unverified(move, pod) and not (
                    hold and shortfall(pod.requests, hold.requests)
                ):
                    self.match(move, pod)
                    for workload in possible_workloads(pod):
                        pools[workload.key].remove(pod)
                    break

    def awaiting(self) -> list[Move]:
        return [move for move in self._operation.status.moves if awaits_replacement(move)]

    def unmatched(self, pods: Iterable[PodInfo]) -> list[PodInfo]:
        taken = {uid for move in self._coordinator.moves() for uid in (move.uid, move.replacement_uid)}
        return [pod for pod in pods if pod.uid not in taken]

    def in_role(self, move: Move, pods: Iterable[PodInfo]) -> list[PodInfo]:
        """Returns the pods that have the move's role in its gang; all of them, if it is in none.

        If none has come some time after the gang's start, as when a Job runs other indexes now, it returns
        those that no other member waits for.
        """
        if move.gang is None:
            return list(pods)
        # A kind that Reberth does not know may tell its members apart by nothing but their names.
        others = {other.pod for other in self.awaiting() if other.namespace == move.namespace} - {move.pod}
        roles = [(pod, role_of(pod)) for pod in pods if pod.name not in others]
        if same := [pod for pod, role in roles if role == move.role]:
            return same
        gang = next((gang for gang in self._operation.status.gangs if gang.key == move.gang_key), None)
        if not (roles and gang and self._operation.has_lasted(_OWN_ROLE_WITHIN, gang.started_at)):
            return []
        awaited = {other.role for other in self.awaiting() if other.workload == move.workload}
        return [pod for pod, role in roles if role not in awaited]

    def candidates(self, move: Move, hold: PodInfo | None, pods: Iterable[PodInfo]) -> list[PodInfo]:
        """Returns the pods that could replace this move's, likeliest first."""
        since = hold.created if hold and not move.in_place else self._operation.status.started_at or ""

        def likelihood(pod: PodInfo) -> tuple[bool, bool, str]:
            revised = not workloads_of(pod)[0].matches(move.owner_ref)  # a rollout deletes the old one's pods
            return names.GATE in pod.gates, revised, pod.created

        genuine = (pod for pod in pods if not pod.owner or self._genuine.get(pod.owner.uid, True))
        new = (p for p in genuine if could_replace(move, p) and (names.GATE in p.gates or p.created >= since))
        return sorted(new, key=likelihood, reverse=True)

    def match(self, move: Move, pod: PodInfo) -> None:
        """Records the pod as the move's replacement."""
        operation = self._operation
        if names.GATE not in pod.gates and move.namespace not in names.SYSTEM_NAMESPACES:
            operation.remarks[move.uid] = "its replacement arrived with no gate"
            who = f"{pod.key}, which replaces {move.pod},"
            operation.warn("Ungated", f"{who} arrived with no gate, and may have preempted a pod.")
        move.replacement, move.replacement_uid = pod.name, pod.uid
        if move.backoff_seconds and move.started_at:  # the wait is over, and only its length is made up for
            waited = ceil(self._context.clock.now() - epoch(move.started_at))
            move.backoff_seconds = min(move.backoff_seconds, waited)
        operation.advance(move, MoveEvent.REPLACEMENT_FOUND, operation.remarks.get(move.uid))

    async def _verify_revisions(self) -> None:
        """Notes whether a new ReplicaSet or RayCluster is the moving workload's that it is named after."""
        api, moves = self._context.api, {move.workload_ref.key: move for move in self.awaiting()}
        for pod in list(self._context.ledger.waiting.values()) if moves else ():
            move = next(
                (moves[found.key] for found in possible_workloads(pod)[::-1] if found.key in moves), None
            )
            if move and (owner := pod.owner) and self._is_unverified(move, pod):
                adapter = adapter_for(owner.group, owner.kind) or built_in_kind(owner.group, owner.kind)
                found = await api.find(adapter.kind, owner.name, pod.namespace) if adapter else None
                above = controller_of(found) if found and found["metadata"]["uid"] == owner.uid else None
                self._genuine[owner.uid] = bool(above and above.ref(pod.namespace).matches(move.workload_ref))

    def _is_unverified(self, move: Move, pod: PodInfo) -> bool:
        if pod.owner is None or pod.owner.uid in self._genuine:
            return False
        return not any(map(pod.owner.ref(pod.namespace).matches, (move.owner_ref, move.workload_ref)))
