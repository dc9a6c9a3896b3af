"""Runs one round of one RepairPolicy: creates its NodeDrains, lifts their cordons, and writes its status."""

import secrets
from collections.abc import Mapping, Set

from reberth.actions.cordon import release_node
from reberth.api.base import paused_until, timestamp
from reberth.api.kinds import NODE, NODE_DRAIN, REPAIR_POLICY
from reberth.api.moves import FINAL_PHASES, Phase
from reberth.api.repair_policy import REPAIR_ALLOWED, TOO_MANY_UNHEALTHY, RepairPolicy, UnhealthyNode
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError
from reberth.kube.client.events import reference
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth_controller.controllers.repair_policy import decision, triggers
from reberth_controller.controllers.repair_policy.decision import Step
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.status import StatusWriter

_AFTER_DENIAL, _WHILE_CANCELLING = 30.0, 1.0


class RepairRound:
    def __init__(self, context: Context, policy: RepairPolicy, body: Json) -> None:
        self._context, self._api, self.policy, self._status = context, context.api, policy, policy.status
        self._writer = StatusWriter(context.api, REPAIR_POLICY, body)
        self._reference = reference(REPAIR_POLICY, policy.metadata.name, policy.metadata.uid)
        self._paused_until = paused_until(body)
        self._stored = {
            (entry.name, s.trigger, s.since) for entry in self._status.nodes for s in entry.signals
        }
        self._was_open = self.breaker_is_open
        self._problem = ""

    @property
    def breaker_is_open(self) -> bool:
        breaker = self._status.condition(REPAIR_ALLOWED)
        return breaker is not None and breaker.status == "False"

    async def act(
        self, unhealthy: Set[str], taken: Set[str], last_phases: Mapping[str, Phase]
    ) -> list[float]:
        """Does what is due, and writes the status. Returns the times at which more will be.

        `unhealthy` are the nodes that any policy's trigger matches, and `taken` other policies' drained ones.
        """
        status = self._status
        await each([e for e in status.nodes if self._has_new_signal(e)], self._date_conditions)
        await each([e for e in status.nodes if e.drain], lambda e: self._read_drain(e, last_phases))
        times = [await self._advance(entry, unhealthy, taken) for entry in list(status.nodes)]
        await self._write_status()
        if self.breaker_is_open and not self._was_open:
            self._context.events.report(
                self._reference, TOO_MANY_UNHEALTHY, status.message or "", warning=True
            )
        return [at for at in times if at is not None]

    async def _advance(self, entry: UnhealthyNode, unhealthy: Set[str], taken: Set[str]) -> float | None:
        slot, now = self._context.ledger.slots.get(entry.name), self._context.clock.now()
        if slot is None or (due := decision.next_step(self.policy, entry, slot.node)) is None:
            return None
        if (at := max(due.at, self._paused_until)) > now:
            return at
        try:
            if due.step == Step.FORGET:
                self._status.nodes.remove(entry)
            elif due.step == Step.DRAIN and entry.name not in taken:
                return await self._drain(entry)
            elif due.step == Step.UNCORDON and entry.name not in unhealthy:
                return await self._uncordon(entry)
        except ApiError as error:  # the other nodes go on
            if error.temporary:
                raise
            self._problem = f"Cannot {due.step.name.lower()} {entry.name}: {error.one_line}"
            self._context.events.report_once(self._reference, "Denied", self._problem)
            return now + _AFTER_DENIAL
        return None

    def _has_new_signal(self, entry: UnhealthyNode) -> bool:
        return entry.drain is None and any(
            (entry.name, signal.trigger, signal.since) not in self._stored for signal in entry.signals
        )

    async def _date_conditions(self, entry: UnhealthyNode) -> None:
        """Sets each condition's signal to the time that the node gives, which also shows a break."""
        if any(trigger.condition for trigger in self.policy.spec.triggers):
            times = triggers.condition_times(self.policy.spec, await self._api.find(NODE, entry.name))
            for signal in (signal for signal in entry.signals if signal.trigger in times):
                # A time to come is a wrong clock's, and the time of the first sight then stands.
                if times[signal.trigger] <= self._context.clock.now():
                    signal.since = timestamp(times[signal.trigger])

    async def _read_drain(self, entry: UnhealthyNode, last_phases: Mapping[str, Phase]) -> None:
        if entry.drain_phase in FINAL_PHASES:
            return
        drain = await self._api.find(NODE_DRAIN, entry.drain or "")
        if drain and entry.drain_uid in (None, drain["metadata"]["uid"]):
            phase = dig(drain, "status", "phase")
            entry.drain_uid, entry.drain_phase = drain["metadata"]["uid"], Phase(phase) if phase else None
        elif entry.drain_uid:  # deleted, which cancels it unless it had finished
            entry.drain_phase = last_phases.get(entry.drain_uid, Phase.FAILED)

    async def _drain(self, entry: UnhealthyNode) -> float | None:
        await self._date_conditions(entry)
        due, trigger = triggers.first_to_last(self.policy.spec, entry) or (0.0, "")
        if due > self._context.clock.now():
            return due
        # The name is stored first, so that a crash or a lost reply leads to no second drain.
        entry.drain = entry.drain or f"repair-{entry.name[:40].rstrip('.-')}-{secrets.token_hex(4)}"
        await self._write_status()
        if self._writer.gone:
            return None
        options = self.policy.spec.drain
        body = {
            "metadata": {"name": entry.drain, "ownerReferences": [{**self._reference, "controller": True}]},
            "spec": {
                **options.to_json(),
                "nodeNames": [entry.name],
                "reason": (options.reason or trigger)[:256],
            },
        }
        entry.drain_uid = (await self._api.create(NODE_DRAIN, body))["metadata"]["uid"]
        self._report(
            entry, "RepairStarted", f"{entry.name} has the {trigger}. Created NodeDrain {entry.drain}"
        )
        return None

    async def _uncordon(self, entry: UnhealthyNode) -> float | None:
        """Lifts the drain's own cordon. A drain that runs is cancelled first, or it would cordon again."""
        if entry.drain_uid and not decision.has_ended(entry):
            await self._api.delete(NODE_DRAIN, entry.drain or "", uid=entry.drain_uid)
            return self._context.clock.now() + _WHILE_CANCELLING
        if entry.drain_uid and await release_node(self._api, entry.name, entry.drain_uid, uncordon=True):
            after = self.policy.spec.uncordon_after
            self._report(entry, "Uncordoned", f"{entry.name} has been healthy for {after}, and is uncordoned")
        self._status.nodes.remove(entry)
        return 0.0  # the count has changed

    def _report(self, entry: UnhealthyNode, reason: str, message: str) -> None:
        self._context.events.report(self._reference, reason, message)
        on_node = f"{message} (RepairPolicy {self.policy.metadata.name})"
        self._context.events.post(reference(NODE, entry.name, entry.uid), reason, on_node)

    async def _write_status(self) -> None:
        self._status.message = self._problem or decision.summary(self.policy)
        self._status.observed_generation = self.policy.metadata.generation
        await self._writer.write(self._status.to_json())
