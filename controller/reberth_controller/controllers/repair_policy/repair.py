"""Runs one round of one RepairPolicy: creates its NodeDrains, lifts their cordons, and writes its status."""

import secrets
from collections.abc import Mapping

from reberth.actions.cordon import release_node
from reberth.api.base import epoch, paused_until, timestamp
from reberth.api.kinds import NODE, NODE_DRAIN, REPAIR_POLICY
from reberth.api.moves import FINAL_PHASES, Phase
from reberth.api.nodedrain import Cordon
from reberth.api.repair_policy import TOO_MANY_UNHEALTHY, RepairDrain, RepairPolicy, UnhealthyNode
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError
from reberth.kube.client.events import reference
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth_controller.controllers.repair_policy import breaker, decision, triggers
from reberth_controller.controllers.repair_policy.decision import Standing, Step
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.status import StatusWriter

_AFTER_DENIAL = 30.0


class RepairRound:
    def __init__(self, context: Context, policy: RepairPolicy, body: Json) -> None:
        self._context, self._api, self.policy, self._status = context, context.api, policy, policy.status
        self._writer = StatusWriter(context.api, REPAIR_POLICY, body)
        self._reference = reference(REPAIR_POLICY, policy.metadata.name, policy.metadata.uid)
        self._paused_until, self._was_open = paused_until(body), breaker.is_open(policy)
        self._stored = {(e.name, one.trigger, one.since) for e in self._status.nodes for one in e.signals}
        self._standings: dict[str, Standing] = {}
        self._problem = ""

    async def read(self, last_phases: Mapping[str, Phase], *, unwatched: bool) -> None:
        """Reads since when the conditions hold, and how far the drains are.

        `unwatched` says that no controller may have seen the nodes since the status was written.
        """
        waiting = [entry for entry in self._status.nodes if entry.drain is None]
        await each(waiting, lambda entry: self._date_conditions(entry, unwatched))
        await each(self._status.nodes, lambda entry: self._read_drain(entry, last_phases))

    async def act(self, standings: dict[str, Standing]) -> list[float]:
        """Does what is due, and writes the status. Returns the times at which more will be."""
        self._standings = standings
        times = [await self._advance(entry) for entry in list(self._status.nodes)]
        await self._write_status()
        if breaker.is_open(self.policy) and not self._was_open:
            message = self._status.message or ""
            self._context.events.report(self._reference, TOO_MANY_UNHEALTHY, message, warning=True)
        return [at for at in times if at is not None]

    async def _date_conditions(self, entry: UnhealthyNode, unwatched: bool) -> None:
        """Dates each new signal by its condition's last transition, and any that may have had a break.

        A signal that was watched keeps its time, since some agents move a condition's with each new message.
        """
        spec, now = self.policy.spec, self._context.clock.now()
        signals = [
            s for s in entry.signals if unwatched or (entry.name, s.trigger, s.since) not in self._stored
        ]
        if signals and any(trigger.condition for trigger in spec.triggers):
            times = triggers.condition_times(spec, await self._api.find(NODE, entry.name))
            for signal in signals:
                if (
                    since := times.get(signal.trigger, epoch(signal.since))
                ) <= now:  # else its clock is wrong
                    signal.since = timestamp(since)

    async def _read_drain(self, entry: UnhealthyNode, last_phases: Mapping[str, Phase]) -> None:
        if (drain := entry.drain) is None or drain.ended_at:
            return
        live = await self._api.find(NODE_DRAIN, drain.name)
        if live and drain.uid in (None, live["metadata"]["uid"]):
            phase = dig(live, "status", "phase")
            _note_created(entry, drain, live)
            drain.phase = Phase(phase) if phase else None
        elif drain.uid:  # deleted, which cancels it unless it had finished
            drain.phase = last_phases.get(drain.uid, Phase.FAILED)
        if drain.phase in (*FINAL_PHASES, Phase.PREVIEWED):
            drain.ended_at = timestamp(self._context.clock.now())

    async def _advance(self, entry: UnhealthyNode) -> float | None:
        """Takes the node's next step if that is due, and else returns when it will be."""
        slot, now = self._context.ledger.slots.get(entry.name), self._context.clock.now()
        if slot is None or triggers.matching(self.policy.spec, slot.node) != [
            s.trigger for s in entry.signals
        ]:
            return None  # it has changed during this round, which has enqueued the next
        if (due := decision.next_step(self.policy, entry, self._standings[entry.name])) is None:
            return None
        if (at := max(due.at, self._paused_until)) > now:
            return at
        try:
            match due.step:
                case Step.DRAIN:
                    await self._drain(entry)
                case Step.CANCEL:
                    await self._cancel(entry)
                case Step.UNCORDON:
                    await self._uncordon(entry)
                case Step.FORGET:
                    self._status.nodes.remove(entry)
        except ApiError as error:  # the other nodes go on
            if error.temporary:
                raise
            self._problem = f"Cannot {due.step.name.lower()} {entry.name}: {error.one_line}"
            self._context.events.report_once(self._reference, "Denied", self._problem)
            return now + _AFTER_DENIAL
        return None

    async def _drain(self, entry: UnhealthyNode) -> None:
        options, earlier, attempt = self.policy.spec.drain, entry.drain, decision.next_attempt(entry)
        if earlier and earlier.uid and earlier.attempt > 1:  # or a node that stays blocked piles them up
            await self._api.delete(NODE_DRAIN, earlier.name, uid=earlier.uid)
        if (drain := earlier) is None or drain.uid:
            name = f"repair-{entry.name[:40].rstrip('.-')}-{secrets.token_hex(4)}"
            drain = entry.drain = RepairDrain(name=name, attempt=attempt)
        drain.is_preview = options.dry_run or None
        await self._write_status()  # the name comes first, so that a crash or a lost reply makes no second
        if self._writer.gone:
            return
        trigger = triggers.first_to_last(self.policy.spec, entry)[1]
        spec = {**options.to_json(), "nodeNames": [entry.name], "reason": (options.reason or trigger)[:256]}
        if attempt > 1:  # the node is closed already, and a person's uncordon is to stop the drain
            spec["cordon"] = Cordon.EXTERNAL.value
        metadata = {"name": drain.name, "ownerReferences": [{**self._reference, "controller": True}]}
        _note_created(entry, drain, await self._api.create(NODE_DRAIN, {"metadata": metadata, "spec": spec}))
        self._report(
            entry, "RepairStarted", f"{entry.name} has the {trigger}. Created NodeDrain {drain.name}"
        )

    async def _cancel(self, entry: UnhealthyNode) -> None:
        """Deletes the drain of a node that is healthy again. Left alone, it would cordon and empty that."""
        if drain := entry.drain:
            drain.called_off = True
            await self._api.delete(NODE_DRAIN, drain.name, uid=drain.uid)

    async def _uncordon(self, entry: UnhealthyNode) -> None:
        """Lifts the policy's own cordon. A node that somebody else keeps closed stays listed."""
        if await release_node(self._api, entry.name, entry.cordoned_by or "", uncordon=True):
            after = self.policy.spec.uncordon_after
            self._report(entry, "Uncordoned", f"{entry.name} has been healthy for {after}, and is uncordoned")
            self._status.nodes.remove(entry)
        entry.cordoned_by = None

    def _report(self, entry: UnhealthyNode, reason: str, message: str) -> None:
        self._context.events.report(self._reference, reason, message)
        on_node = f"{message} (RepairPolicy {self.policy.metadata.name})"
        self._context.events.post(reference(NODE, entry.name, entry.uid), reason, on_node)

    async def _write_status(self) -> None:
        self._status.message = self._problem or decision.summary(self.policy, self._standings)
        self._status.observed_generation = self.policy.metadata.generation
        await self._writer.write(self._status.to_json())


def _note_created(entry: UnhealthyNode, drain: RepairDrain, live: Json) -> None:
    if drain.uid is None:
        drain.uid = live["metadata"]["uid"]
        if dig(live, "spec", "cordon") != Cordon.EXTERNAL and not drain.is_preview:
            entry.cordoned_by = drain.uid
