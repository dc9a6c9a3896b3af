"""Starts the gangs that drains or Defrags had stopped, in their own room, when no controller is left to.

Merely deleting the holds would let a waiting rival take one member's node, and leave the rest idle.
"""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, product
from typing import NamedTuple

from pydantic import ValidationError

from reberth.actions.cordon import release_node
from reberth.actions.evict import evict_member
from reberth.actions.fence import Guard, let_through, lift_fence, renew_guard, set_fence
from reberth.actions.gate import nominate, ungate
from reberth.actions.hold_claims import delete_hold
from reberth.actions.maintenance import maintained_for
from reberth.actions.suspend import resume, suspend, suspendable_owners, suspended_by
from reberth.api import names
from reberth.api.gangs import EVICTED, GangRestart, GangState
from reberth.api.kinds import NODE, POD
from reberth.api.moves import Action, Move, MoveStatus
from reberth.cleanup.transfers import ByHand
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ApiError
from reberth.kube.client.parallel import each
from reberth.model.decode import pod_from_json
from reberth.model.objects import controller_of
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.workloads.gangs.roles import role_of
from reberth.workloads.owners import belongs_to, keeps_pod_names

_DELETED_WITHIN, _PAST_GRACE, _BOUND_WITHIN, _TICK = 15.0, 10.0, 60.0, 0.25


class StoppedGang(NamedTuple):
    operation_uid: str
    gang: GangRestart
    moves: Sequence[Move]
    rollout_uid: str | None = None


def status_of(resource: Json) -> MoveStatus:
    """Returns the status of a NodeDrain or Defrag, or an empty one if only a newer release can read it."""
    try:
        return MoveStatus.model_validate(resource.get("status") or {})
    except ValidationError:  # its owners are still resumed, by their label
        return MoveStatus()


def stopped_gangs(resource: Json) -> Iterator[StoppedGang]:
    """Yields each gang that a NodeDrain or Defrag has stopped and not seen back, with its members' moves."""
    status, owner = status_of(resource), controller_of(resource)
    for gang in (gang for gang in status.gangs if gang.is_stopped):
        moves = [move for move in status.members_of(gang) if move.target_node]
        yield StoppedGang(resource["metadata"]["uid"], gang, moves, owner.uid if owner else None)


async def start_again(api: Api, namespace: str, gangs: Sequence[StoppedGang]) -> None:
    """Fences the members' nodes, resumes the gangs, and lets only their new pods in until they are bound.

    It takes all gangs at once, since a node has one fence, and may have members of several.
    """
    gangs = [stopped._replace(moves=await _with_open_nodes(api, stopped.moves)) for stopped in gangs]
    moves = [move for stopped in gangs for move in stopped.moves]
    uids, tokens = {move.uid for move in moves}, {m.target_node or "": secrets.token_hex(8) for m in moves}
    expires = api.clock.now() + max(stopped.gang.grace_seconds for stopped in gangs) + 3 * _BOUND_WITHIN
    await each(tokens, lambda node: set_fence(api, node, Guard(tokens[node], expires)))
    stopping = (stopped for stopped in gangs if stopped.gang.state == GangState.STOPPING)
    await each(
        stopping,
        lambda stopped: _finish_stop(api, stopped.operation_uid, stopped.gang, stopped.moves),
        len(gangs),
    )
    for stopped in gangs:
        nodes = {move.target_node or "" for move in stopped.moves if move.paused}
        for node, uid in product(nodes, filter(None, (stopped.operation_uid, stopped.rollout_uid))):
            await release_node(api, node, uid, uncordon=True)
    for hold in map(pod_from_json, await api.list(POD, namespace, labels=names.HOLD_LABEL)):
        if hold.annotations.get(names.HOLD_POD_ANNOTATION) in uids:
            await delete_hold(api, hold)
    resumed = [stopped for stopped in gangs if await _resume(api, stopped.gang)]
    missing = await _hand_over(api, resumed, tokens, expires)
    await each(tokens, lambda node: lift_fence(api, node))
    if missing:
        raise ByHand(
            f"{counted(len(missing), 'member')} had no node {_BOUND_WITHIN:g} s after the resumption, such "
            f"as the replacement of {missing[0].key}, and room is no longer kept. See the Events there."
        )


async def _with_open_nodes(api: Api, moves: Sequence[Move]) -> list[Move]:
    """Returns the moves, less those of paused members whose node has gone or may be in its maintenance."""

    async def can_return(move: Move) -> bool:
        node = await api.find(NODE, move.target_node or "") if move.paused else None
        return not move.paused or (node is not None and not maintained_for(node))

    return list(compress(moves, await each(moves, can_return)))


async def _resume(api: Api, gang: GangRestart) -> bool:
    """Resumes the gang's owners, and returns whether it can start. A later step reports a denial."""
    try:
        return all(await each(suspendable_owners(gang.namespace, gang.owners), lambda one: resume(api, one)))
    except ApiError as error:
        if error.temporary:
            raise
        return False


async def _finish_stop(api: Api, operation_uid: str, gang: GangRestart, moves: Sequence[Move]) -> None:
    """Stops the rest of a gang whose stop has begun, and waits until its pods have gone."""
    owners, by_uid = suspendable_owners(gang.namespace, gang.owners), {move.uid: move for move in moves}

    def old(pods: Iterable[PodInfo]) -> list[PodInfo]:
        return [pod for pod in pods if pod.uid in by_uid and not pod.finished]

    found = await each(owners, lambda owner: api.find(owner.kind, owner.name, owner.namespace))
    running = [by_uid[pod.uid] for pod in old(await _pods(api, gang)) if not pod.terminating]
    if running and (len(running) < len(moves) or any(map(suspended_by, found))):
        with suppress(ApiError):  # what is down already must come back all the same
            await each(owners, lambda owner: suspend(api, owner, operation_uid))
            # A bare pod would be lost: only the controller stores one before its eviction.
            evicted = (move for move in running if move.stop in EVICTED and move.action == Action.MOVE)
            await each(evicted, lambda move: evict_member(api, move))
        await _until(api, gang, lambda pods: all(pod.terminating for pod in old(pods)), _DELETED_WITHIN)
    longest = gang.grace_seconds + _PAST_GRACE
    await _until(api, gang, lambda pods: not any(pod.terminating for pod in old(pods)), longest)


async def _hand_over(
    api: Api, gangs: Sequence[StoppedGang], tokens: dict[str, str], expires: float
) -> list[Move]:
    """Lets each new pod through its node's fence as it appears. Returns the members that have no node."""
    deadline, passed = api.clock.monotonic() + _BOUND_WITHIN, set[str]()
    while True:
        pairs = []
        for _, gang, moves, _ in gangs:
            pairs += _with_successors(moves, await _pods(api, gang), gang.stopped_at or "")
        bound = {move.uid for move, pod in pairs if pod.node}
        missing = [move for stopped in gangs for move in stopped.moves if move.uid not in bound]
        if not missing or api.clock.monotonic() > deadline:
            return missing
        by_node = defaultdict(list)
        for move, pod in (pair for pair in pairs if not pair[1].node):
            by_node[move.target_node or ""].append(pod)
        for node, pods in by_node.items():
            if new := [pod for pod in pods if pod.uid not in passed]:
                await renew_guard(api, node, Guard(tokens[node], expires, pods))
            for pod in new:
                await nominate(api, pod, node)
                await let_through(api, pod, [tokens[node]])
                await ungate(api, pod)
                passed.add(pod.uid)
        await asyncio.sleep(_TICK)


def _with_successors(
    moves: Sequence[Move], pods: Iterable[PodInfo], since: str
) -> list[tuple[Move, PodInfo]]:
    """Pairs each move with its own pod if that still runs, or with a new pod of its workload and role."""
    live = {pod.uid: pod for pod in pods if not (pod.terminating or pod.phase == "Failed")}
    pairs, left = [], []
    for move in moves:
        if pod := live.pop(move.uid, None) or live.pop(move.replacement_uid or "", None):
            pairs.append((move, pod))
        else:
            left.append(move)
    # A pod keeps the node that it was given in an earlier pass.
    for keeps_node in (True, False):
        for move in list(left):
            alike = (pod for pod in live.values() if pod.created >= since and _can_succeed(move, pod))
            given = (
                pod for pod in alike if not keeps_node or move.target_node == (pod.node or pod.nominated)
            )
            if pod := next(given, None):
                pairs.append((move, live.pop(pod.uid)))
                left.remove(move)
    return pairs


def _can_succeed(move: Move, pod: PodInfo) -> bool:
    named = pod.name == move.pod or not keeps_pod_names(move.workload_ref)
    return named and role_of(pod) == move.role and belongs_to(pod, move.workload_ref)


async def _pods(api: Api, gang: GangRestart) -> list[PodInfo]:
    return list(map(pod_from_json, await api.list(POD, gang.namespace)))


async def _until(api: Api, gang: GangRestart, holds: Callable[[list[PodInfo]], bool], timeout: float) -> None:
    deadline = api.clock.monotonic() + timeout
    while not holds(await _pods(api, gang)) and api.clock.monotonic() < deadline:  # noqa: ASYNC110 - no watch runs
        await asyncio.sleep(_TICK)
