"""Reconciles all DefragPolicies in rounds. Each round reads them live, so a restart needs no recovery."""

import asyncio
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from reberth.api import names
from reberth.api.base import Resource, paused_until
from reberth.api.defrag import Defrag, DefragSpec, PodReference
from reberth.api.defrag_policy import ACTIVE, DefragPolicy
from reberth.api.kinds import DEFRAG, DEFRAG_POLICY, Kind
from reberth.api.moves import FINAL_PHASES
from reberth.kube.cache.cluster import Entry, may_unblock
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError
from reberth.kube.client.events import reference
from reberth.kube.gather import movable_namespaces
from reberth.model.objects import controller_of, dig
from reberth.model.wording import counted
from reberth.planner.eligibility.consent import movable_among
from reberth.planner.result import Plan
from reberth_controller.controllers.defrag.goal import DefragGoal
from reberth_controller.controllers.defrag_policy import cooldowns
from reberth_controller.controllers.defrag_policy.decision import (
    DEFRAGMENTING,
    FailedAttempt,
    PlanAttempt,
    PolicyInputs,
    PolicyState,
    decide,
)
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.finished import list_briefly
from reberth_controller.runtime.reconciler import Reconciler, read_or_report
from reberth_controller.runtime.status import StatusWriter

R = TypeVar("R", bound=Resource)

_TICK, _SHORTEST_PAUSE = 5.0, 0.25


class DefragPolicyReconciler(Reconciler):
    """Reconciles all DefragPolicies under one key: they share cooldowns and run one Defrag at a time."""

    kinds = (DEFRAG_POLICY, DEFRAG)

    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self._coordinator, self._context = coordinator, coordinator.context
        self._has_policies = False
        self._changes = 0
        self._failed: dict[tuple[str, int], dict[str, FailedAttempt]] = {}  # by UID and generation, then pod

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        if kind == DEFRAG_POLICY or self._has_policies:  # with no policy, it makes no request
            self.enqueue()

    async def run(self) -> None:
        with self._context.cache.subscribed(self._count_change):
            await super().run()

    async def reconcile(self, key: str) -> float | None:
        began = self._context.clock.monotonic()
        try:
            await self._round()
        except Exception:
            await self._pause(began)
            raise
        await self._pause(began)
        return _TICK if self._has_policies else None

    async def _pause(self, began: float) -> None:
        """Sleeps as long as the round took, since planning competes with the webhook for the interpreter."""
        await asyncio.sleep(max(_SHORTEST_PAUSE, self._context.clock.monotonic() - began))

    def _count_change(self, old: Entry, new: Entry) -> None:
        if self._has_policies and may_unblock(old, new):
            self._changes += 1

    async def _round(self) -> None:
        context, api, ledger = self._context, self._context.api, self._context.ledger
        policies = list(self._read(DefragPolicy, await api.list(DEFRAG_POLICY)))
        self._has_policies = bool(policies)
        earlier, self._failed = self._failed, {}
        for key in (_key(policy) for policy, _ in policies):
            self._failed[key] = {uid: a for uid, a in earlier.get(key, {}).items() if uid in ledger.waiting}
        if not policies:
            return
        await context.cache.until(lambda: context.cache.fresh, None)
        movable = movable_among(await movable_namespaces(api))
        defrags = list(self._read(Defrag, await list_briefly(api, DEFRAG)))
        now = self._context.clock.now()
        for policy, _ in policies:
            policy.status.recent = cooldowns.recent_defrags(policy, _own(policy, defrags), ledger, now)
        live = (d for d, _ in defrags if d.status.phase not in FINAL_PHASES and not d.spec.dry_run)
        common = PolicyInputs(
            context.ledger,
            now,
            version=(self._changes, frozenset(movable.items())),
            in_cooldown=cooldowns.in_cooldown((policy for policy, _ in policies), now),
            unfinished=next((defrag.metadata.name for defrag in live), None),
            operator_namespace=context.settings.namespace,
        )
        errors = []
        for policy, body in policies:
            failed = self._failed[_key(policy)]
            inputs = replace(common, paused_until=paused_until(body), failed_attempts=failed)
            decision = decide(policy, inputs)
            if isinstance(decision, PlanAttempt):
                self.enqueue()
                if created := await self._attempt(policy, body, decision, inputs):
                    common = replace(common, unfinished=created)
                decision = decide(policy, inputs)
            try:
                await self._write_status(policy, body, decision, now)
                for defrag in cooldowns.to_prune(policy, _own(policy, defrags)):  # the status has their moves
                    await api.delete(DEFRAG, defrag.metadata.name, uid=defrag.metadata.uid)
            except ApiError as error:  # the other policies go on
                errors.append(error)
        if errors:
            raise errors[0]

    async def _attempt(
        self, policy: DefragPolicy, body: Json, attempt: PlanAttempt, inputs: PolicyInputs
    ) -> str | None:
        """Plans room for the pod, and creates a Defrag if moves help. Returns its name, or notes why not."""
        context, pod, failed_attempts = self._context, attempt.pod, self._failed[_key(policy)]

        def give_up(reason: str, message: str, basis: object = attempt.basis) -> None:
            found = FailedAttempt(PolicyState(reason, message), basis, self._context.clock.now())
            failed_attempts[pod.uid] = found.after(failed_attempts.get(pod.uid))

        wanted = _defrag(policy, attempt, inputs.in_cooldown)
        try:
            # The holds that are tried as dry runs need an owner's UID.
            trial = {**wanted, "metadata": {**wanted["metadata"], "uid": policy.metadata.uid}}
            answer = await DefragGoal(self._coordinator, Operation(context, Defrag, trial)).preview()
            if not isinstance(answer, Plan):
                resting = counted(len(inputs.in_cooldown), "workload")
                limits = f"{attempt.max_moves} allowed, {resting} resting"
                why = " ".join(map(str, answer.blockers[:2]))  # the cause, and a pod that has to stay
                give_up("NoMoveHelps", f"No moves make room for {attempt.title} ({limits}): {why}")
            elif not answer.moves:
                give_up(
                    "NoMoveNeeded", f"{attempt.title} fits as things are. See its Events and its scheduler."
                )
            elif await self._still_stands(policy, body, inputs):
                defrag = Defrag.model_validate(await context.api.create(DEFRAG, wanted))
                moves = [planned.to_status() for planned in answer.moves]
                policy.status.recent.append(cooldowns.summarise(defrag, moves, context.ledger))
                message = f"Created Defrag {defrag.metadata.name} for {attempt.title}"
                context.events.report(_reference(policy), "DefragCreated", message)
                return defrag.metadata.name
        except ApiError as error:
            # An error that may pass has no basis, so the pod's turn comes again after a short delay.
            reason, basis = ("ApiErrors", None) if error.temporary else ("Denied", attempt.basis)
            give_up(reason, f"Cannot make room for {attempt.title}: {error}", basis)
        return None

    async def _still_stands(self, policy: DefragPolicy, body: Json, inputs: PolicyInputs) -> bool:
        """True unless the policy was edited, paused or deleted while it planned, or its window closed."""
        live = await self._context.api.find(DEFRAG_POLICY, policy.metadata.name)
        unchanged = dig(live, "metadata", "resourceVersion") == body["metadata"]["resourceVersion"]
        later = replace(inputs, now=self._context.clock.now())
        return unchanged and isinstance(decide(policy, later), PlanAttempt)

    async def _write_status(
        self, policy: DefragPolicy, body: Json, state: PolicyState | PlanAttempt, now: float
    ) -> None:
        status, meta = policy.status, policy.metadata
        status.moves_in_last_hour = cooldowns.moves_in_last_hour(policy, now)
        if isinstance(state, PolicyState):
            active = state.reason == DEFRAGMENTING
            status.set_condition(ACTIVE, active, *state, generation=meta.generation, now=now)
            status.message, status.observed_generation = state.message, meta.generation
        await StatusWriter(self._context.api, DEFRAG_POLICY, body).write(status.to_json())

    def _read(self, model: type[R], bodies: Iterable[Json]) -> Iterator[tuple[R, Json]]:
        for body in bodies:
            if resource := read_or_report(self._context.events, model, body):
                yield resource, body


def _key(policy: DefragPolicy) -> tuple[str, int]:
    return policy.metadata.uid, policy.metadata.generation


def _own(policy: DefragPolicy, defrags: Iterable[tuple[Defrag, Json]]) -> list[Defrag]:
    uid = policy.metadata.uid
    return [defrag for defrag, body in defrags if (owner := controller_of(body)) and owner.uid == uid]


def _reference(policy: DefragPolicy) -> Json:
    return reference(DEFRAG_POLICY, policy.metadata.name, policy.metadata.uid)


def _defrag(policy: DefragPolicy, attempt: PlanAttempt, in_cooldown: Iterable[str]) -> Json:
    pod = PodReference(namespace=attempt.pod.namespace, name=attempt.pod.name)
    spec = DefragSpec(
        make_room_for=pod,
        max_moves=attempt.max_moves,
        delete_empty_dir_data=policy.spec.delete_empty_dir_data,
        timeout=policy.spec.timeout,
        gangs=policy.spec.gangs,
        reason=f"{attempt.title} has waited for over {policy.spec.pending_for}"[-256:],
    )
    metadata = {
        "name": f"{policy.metadata.name[:52].rstrip('.-')}-{secrets.token_hex(5)}",
        "annotations": {names.RESTING_ANNOTATION: " ".join(sorted(in_cooldown))},
        "ownerReferences": [{**_reference(policy), "controller": True}],
    }
    return {"metadata": metadata, "spec": spec.to_json()}
