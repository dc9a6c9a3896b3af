"""Makes a rollout's nodes show what its status says: their taints, cordons and maintenance labels.

The status is written first, and every write here is safe to repeat. So a crash between the two loses nothing.
"""

from collections.abc import Collection, Sequence

from reberth.actions.cordon import cordon, release_node
from reberth.actions.maintenance import label_ready, steer_away, unlabel, withdraw_ready
from reberth.api import names
from reberth.api.kinds import NODE
from reberth.api.moves import Blocker
from reberth.api.node_rollout import IN_MAINTENANCE, Maintenance, NodeProgress, RolloutNode, RolloutReason
from reberth.api.reasons import Reason
from reberth.kube.client.events import reference
from reberth.kube.client.parallel import each
from reberth.planner.result import blocker
from reberth_controller.controllers.node_rollout.maintenance import (
    DELETED_TOO_SOON,
    GO_ON,
    adopt_replacement,
    answer_to,
    node_of,
    why_unfit,
)
from reberth_controller.controllers.node_rollout.planning import pod_in_the_way
from reberth_controller.controllers.node_rollout.rollout import Rollout

UNSERVICED = (NodeProgress.PENDING, NodeProgress.DRAINING, *IN_MAINTENANCE)
_TAINT_GOES_WITHIN = 5.0


class RolloutNodes:
    def __init__(self, rollout: Rollout) -> None:
        self._rollout, self._status, self._uid = rollout, rollout.status, rollout.uid
        self._context, self._api, self._ledger = rollout.context, rollout.context.api, rollout.context.ledger

    async def steer(self, states: Sequence[NodeProgress]) -> None:
        """Taints the nodes that are in these states, and no others."""
        wanted = {entry.name for entry in self._status.nodes_in(*states) if node_of(self._ledger, entry)}
        tainted = {name for name, slot in self._ledger.slots.items() if slot.node.awaited_by == self._uid}

        async def write(name: str) -> None:
            await steer_away(self._api, name, self._uid, name in wanted)
            await self._context.cache.confirm_node(name)

        await each(wanted ^ tainted, write)

    async def close(self, entry: RolloutNode) -> None:
        """Cordons the node in the rollout's name, so that it stays closed whatever becomes of its drain."""
        await cordon(self._api, entry.name, entry.uid, self._uid, with_label=False)

    async def let_go(self, entry: RolloutNode) -> None:
        """Lifts the rollout's own cordon."""
        await release_node(self._api, entry.name, self._uid, uncordon=True)
        entry.cordoned = None

    async def open_all(self, but: Collection[str] = ()) -> None:
        """Uncordons the pending nodes that were waited for."""
        opened = [e for e in self._status.nodes_in(NodeProgress.PENDING) if e.cordoned and e.name not in but]
        await each(opened, self.let_go)
        await self.until_reopened(opened)

    async def keep_closed(self, waited_for: Collection[str]) -> None:
        """Cordons these pending nodes and no others, so that no new pod takes the place of one that ends."""
        await self.open_all(but=waited_for)
        pending = self._status.nodes_in(NodeProgress.PENDING)
        closing = [entry for entry in pending if entry.name in waited_for and not self._is_closed(entry)]
        for entry in closing:
            entry.cordoned = True
        if closing:
            await self._rollout.store()
        await each(closing, self.close)

    async def until_reopened(self, entries: Sequence[RolloutNode]) -> None:
        """Waits until the ledger shows these nodes' uncordons in full, so that a plan counts their room."""
        cache = self._context.cache
        await each(entries, lambda entry: cache.confirm_node(entry.name))
        await cache.until(lambda: not any(map(self._is_reopening, entries)), _TAINT_GOES_WITHIN)

    async def hand_on(self, entry: RolloutNode) -> None:
        """Takes a node that its drain has emptied on to its maintenance."""
        if node_of(self._ledger, entry) is None:
            entry.state, entry.message = NodeProgress.SKIPPED, DELETED_TOO_SOON
        else:
            await self.close(entry)
            entry.state, entry.ready_at = NodeProgress.MAINTENANCE, self._rollout.now()

    async def take_back(self, entry: RolloutNode) -> None:
        """Makes a node that has not been emptied pending again."""
        await self.let_go(entry)
        entry.state, entry.message = NodeProgress.PENDING, None

    async def ask_for_maintenance(self) -> None:
        """Keeps each node in maintenance cordoned, and labels it `ready` if that has not been done."""
        await each(self._status.nodes_in(*IN_MAINTENANCE), self._ask)
        for entry in self._status.nodes_in(NodeProgress.FAILED):
            node = node_of(self._ledger, entry)
            if (
                node
                and not node.unschedulable
                and answer_to(self._rollout.resource, node) == Maintenance.READY
            ):
                await withdraw_ready(self._api, entry.name, self._uid)  # it timed out, and somebody opened it

    async def _ask(self, entry: RolloutNode) -> None:
        if (node := node_of(self._ledger, entry)) is None:
            return
        if not node.unschedulable:  # a replacement, or the user's tool has opened it too soon
            await self.close(entry)
        if entry.state != NodeProgress.MAINTENANCE or answer_to(self._rollout.resource, node) is not None:
            return
        if pod := await pod_in_the_way(self._rollout, entry.name):
            came = blocker(pod, Reason.TOO_MANY_PLANS, f"came to {entry.name} past its cordon. Keep it off.")
            self._rollout.memory.note_refusal(entry.name, [came], self._context.clock.now())
            await self.take_back(entry)
            return
        if earlier := node.annotations.get(
            names.MAINTENANCE_FOR_ANNOTATION
        ):  # that one failed, or was cancelled
            await release_node(self._api, entry.name, earlier, uncordon=True)
        await label_ready(self._api, entry.name, entry.uid, self._uid)
        entry.ready_at, self._status.blocked_since = self._rollout.now(), None
        self._tell(entry, "MaintenanceReady", f"{entry.name} is empty, and waits for its maintenance")

    async def reopen(self, drain_uid: str | None, kept_for_gangs: Collection[str]) -> None:
        """Puts the serviced nodes back in service. Those that a paused gang returns to, its drain opens."""

        async def reopen(entry: RolloutNode) -> None:
            if entry.state == NodeProgress.DONE:
                await steer_away(self._api, entry.name, self._uid, False)
                await unlabel(self._api, entry.name, self._uid)
                if drain_uid and entry.selected_as in kept_for_gangs:
                    await cordon(self._api, entry.name, entry.uid, drain_uid, with_label=False)
                elif drain_uid:
                    await release_node(self._api, entry.name, drain_uid, uncordon=True)
                await self.let_go(entry)
                await self._context.cache.confirm_node(entry.name)
                self._tell(entry, "NodeServiced", f"{entry.name} is serviced, and Ready with its GPUs")
            entry.cordoned = None

        settled = self._status.nodes_in(NodeProgress.DONE, NodeProgress.SKIPPED)
        await each([entry for entry in settled if entry.cordoned], reopen)

    async def retry(self) -> Blocker | None:
        """Has each failed node go on. Returns why one cannot, if that is so."""
        failures = [await self._retry(entry) for entry in self._status.nodes_in(NodeProgress.FAILED)]
        return next(filter(None, failures), None)

    async def _retry(self, entry: RolloutNode) -> Blocker | None:
        rollout, ledger = self._rollout.resource, self._ledger
        await self._context.cache.confirm_node(entry.name)
        node = node_of(ledger, entry)
        answer, is_fit = answer_to(rollout, node), not why_unfit(ledger, entry, node)
        answered = (Maintenance.DONE, None) if entry.replaces else (Maintenance.DONE,)
        if node is None and not adopt_replacement(rollout, ledger, entry):
            entry.state, entry.message = NodeProgress.SKIPPED, "was deleted, and not replaced"
        elif node is None or answer == Maintenance.SKIP or (is_fit and answer in answered):
            entry.state = NodeProgress.VERIFYING  # which reads the label
        elif not node.unschedulable:
            await unlabel(self._api, entry.name, self._uid)
            await self.take_back(entry)
        elif pod := await pod_in_the_way(self._rollout, entry.name):
            way_out = f"Delete that, or uncordon the node to have it drained again; then {GO_ON}."
            return Blocker(
                reason=RolloutReason.MAINTENANCE_FAILED, message=f"{entry.name} runs {pod.key}. {way_out}"
            )
        else:
            await label_ready(self._api, entry.name, entry.uid, self._uid, again=True)
            entry.state = NodeProgress.MAINTENANCE
        entry.reason, entry.ready_at = None, self._rollout.now()
        return None

    async def abandon(self) -> list[RolloutNode]:
        """Withdraws the requests for maintenance. Returns the nodes that had one, which stay cordoned."""
        asked = []
        for entry in self._status.nodes_in(*IN_MAINTENANCE, NodeProgress.FAILED):
            node = node_of(self._ledger, entry)
            if node and (entry.replaces or answer_to(self._rollout.resource, node) is not None):
                await withdraw_ready(self._api, entry.name, self._uid)
                asked.append(entry)
            else:
                await self.let_go(entry)
        return asked

    def warn_of_cordons(self, entries: Sequence[RolloutNode]) -> None:
        for entry in entries:
            message = (
                f"{self._rollout.title} was deleted. {entry.name} stays cordoned, since its maintenance "
                f"may have begun. Once it is fit for pods, run `kubectl uncordon {entry.name}`."
            )
            self._context.events.report_once(reference(NODE, entry.name, entry.uid), "LeftCordoned", message)

    def _is_closed(self, entry: RolloutNode) -> bool:
        return bool(entry.cordoned and (node := node_of(self._ledger, entry)) and node.unschedulable)

    def _is_reopening(self, entry: RolloutNode) -> bool:
        return bool((node := node_of(self._ledger, entry)) and node.is_reopening)

    def _tell(self, entry: RolloutNode, reason: str, message: str) -> None:
        about = reference(NODE, entry.name, entry.uid)
        self._context.events.post(about, reason, f"{message} ({self._rollout.title})")
