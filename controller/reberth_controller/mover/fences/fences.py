"""Sets and lifts the nodes' fences and guards, under a lock for each node.

A guard outlasts its fence by `guard_time`. A scheduler that hears of pods late sees a hold gone before it
sees the pod that took its place, and would fill that room a second time.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from reberth.actions.fence import Guard, lift_fence, renew_guard, set_fence
from reberth.kube.client.parallel import each
from reberth.model.pod import PodInfo
from reberth_controller.mover.fences.bystanders import bystanders_with_room, pods_for_maintenance
from reberth_controller.mover.fences.probe import GuardProbe
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context

GUARD_LIFETIME = 120.0
"""Seconds after which a guard expires unless it is renewed. Far longer than a change of leader."""
_TOKENS_KEPT = 4


@dataclass(frozen=True)
class Fence:
    """One closing of some nodes."""

    tokens: Sequence[str]
    """The taint's value, last, after its latest values there, which a late scheduler may still see."""
    last_node: str | None
    """The node that was written last. An API server that knows its guard knows the others'."""


@dataclass(frozen=True)
class _Marks:
    """What this leader last wrote to a node."""

    guard: Guard
    fenced: bool
    tokens: Sequence[str] = ()
    keep_until: float = 0.0


class Fences:
    def __init__(
        self,
        context: Context,
        needed: Callable[[str], bool],
        expected: Callable[[str], list[PodInfo]],
        paused: Callable[[str], bool],
    ) -> None:
        """Sets up the per-node locks.

        `needed(node)` is true while a wave or a hand-over needs the node's fence, and `expected(node)` lists
        the pods for which only the fence keeps room there. While `paused(node)`, the guard alone stays.
        """
        self._context, self._needed, self._expected, self._paused = context, needed, expected, paused
        self._probe = GuardProbe(context)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._marks: dict[str, _Marks] = {}
        self._inherited_until = self._end_of_guard()  # the last leader may have just filled a node

    @asynccontextmanager
    async def around(self, nodes: Iterable[str], allow: Sequence[PodInfo] = ()) -> AsyncIterator[Fence]:
        """Closes the nodes to all pods but `allow` for the length of the block.

        A block that is cancelled leaves its fences standing, as a crash would: the next leader knows from
        the status which of them still keep room.
        """
        ordered = sorted(set(nodes))  # one order for every caller, so that none deadlock
        async with AsyncExitStack() as stack:
            for node in ordered:
                await stack.enter_async_context(self._lock(node))
            try:
                yield await self._close(ordered, allow)
            except asyncio.CancelledError:
                self._keep_guards(ordered)
                raise
            except Exception:
                await self._open(ordered)
                raise
            await self._open(ordered)

    async def wait_for_effect(self, fence: Fence, operation: Operation) -> bool:
        """Waits until the fence keeps other pods off. Returns False, and warns, if it has no guard."""
        if fence.last_node is None:
            return True
        # The probe speaks for one API server. The others, and Bindings that are past admission, need time.
        await self._context.settle()
        if await self._probe.confirm(fence.last_node, fence.tokens[-1]):
            return True
        message = (
            f"Only a taint keeps held room, since {self._probe.problem}. A late scheduler, or a pod that "
            "tolerates every taint, can take it. Apply the chart with drain.guard=true."
        )
        operation.warn("NoGuard", message)
        return False

    async def lift_if_idle(self, node: str) -> None:
        """Lifts what nothing needs of the node's fence and guard, and keeps a guard that stays up to date."""
        lock = self._lock(node)
        if not lock.locked():
            async with lock:
                await self._update(node)

    async def _close(self, nodes: Sequence[str], allow: Sequence[PodInfo]) -> Fence:
        guard = self._guard(secrets.token_hex(8), allow)
        for deleted in self._marks.keys() - self._context.ledger.slots.keys() - set(self._locks):
            del self._marks[deleted]
        tokens: list[str] = []
        for node in nodes:
            earlier = self._marks[node].tokens[-_TOKENS_KEPT:] if node in self._marks else ()
            self._marks[node] = _Marks(guard, True, [*earlier, guard.token])
            tokens += earlier
        written = await each(nodes, lambda node: set_fence(self._context.api, node, guard))
        existing = (node["metadata"] for node in written if node)
        last = max(existing, key=lambda meta: int(meta["resourceVersion"]), default=None)
        return Fence([*tokens, guard.token], last["name"] if last else None)

    async def _open(self, nodes: Sequence[str]) -> None:
        self._keep_guards(nodes)
        await each(nodes, self._update)

    def _keep_guards(self, nodes: Sequence[str]) -> None:
        """Has the guards of these nodes, if they have any effect, stay for `guard_time` from now."""
        until = 0.0 if self._probe.problem else self._end_of_guard()
        for node in nodes:
            self._marks[node] = replace(self._marks[node], keep_until=until)

    async def _update(self, node: str) -> None:
        api, clock = self._context.api, self._context.clock
        old, fenced = self._marks.get(node), self._needed(node)
        keep_until = old.keep_until if old else self._inherited_until
        if not (fenced or self._paused(node)) and clock.monotonic() >= keep_until:
            await lift_fence(api, node)
            self._marks.pop(node, None)
            return
        listed = old.guard.allows if old else ()
        allows = self._allowed(node, listed, fenced=fenced)
        current = old and old.fenced == fenced and old.guard.expires - clock.now() > GUARD_LIFETIME / 2
        if current and {pod.uid for pod in allows} <= {pod.uid for pod in listed}:
            return
        guard = self._guard(old.guard.token if old else secrets.token_hex(8), allows)
        await (renew_guard if fenced else lift_fence)(api, node, guard)
        self._marks[node] = _Marks(guard, fenced, old.tokens if old else (), keep_until)

    def _allowed(self, node: str, listed: Sequence[PodInfo], *, fenced: bool) -> list[PodInfo]:
        """Returns the pods to list: those listed or expected that still wait, and others that have room."""
        ledger = self._context.ledger
        waiting = ledger.waiting
        expected = {pod.uid: pod for pod in listed if pod.uid in waiting}
        expected |= {pod.uid: pod for pod in self._expected(node)}
        allowed = [pod for pod in expected.values() if pod.uid in waiting]
        if slot := ledger.slots.get(node):
            allowed += bystanders_with_room(slot, waiting.values(), [*expected.values()], fenced=fenced)
            if self._paused(node):
                allowed += pods_for_maintenance(slot, [pod for pod in waiting.values() if pod not in allowed])
        return allowed

    def _guard(self, token: str, allows: Sequence[PodInfo]) -> Guard:
        return Guard(token, self._context.clock.now() + GUARD_LIFETIME, allows)

    def _end_of_guard(self) -> float:
        return self._context.clock.monotonic() + self._context.settings.guard_time

    def _lock(self, node: str) -> asyncio.Lock:
        return self._locks.setdefault(node, asyncio.Lock())
