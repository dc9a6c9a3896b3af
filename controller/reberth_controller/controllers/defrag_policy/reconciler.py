"""Carries out every policy, in rounds. Each round starts from a live read, so a restart is like any other."""

import asyncio
import logging
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn, TypeVar

from pydantic import ValidationError

from reberth.api import names
from reberth.api.base import Condition, Resource, epoch, timestamp
from reberth.api.defrag import Defrag, DefragSpec, PodReference
from reberth.api.defrag_policy import ACTIVE, DefragPolicy
from reberth.api.moves import FINAL_PHASES
from reberth.kube.cache.cluster import Entry
from reberth.kube.client.api import Json
from reberth.kube.client.edit import replace_status
from reberth.kube.client.errors import ApiError, KubeError
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import DEFRAG, DEFRAG_POLICY, Kind
from reberth.kube.gather import movable_namespaces
from reberth.kube.retry import Backoff
from reberth.model.objects import controller_of, dig
from reberth.planner.result import Infeasible
from reberth_controller.controllers.defrag.run import DefragRun
from reberth_controller.controllers.defrag_policy import cooldowns
from reberth_controller.controllers.defrag_policy.decision import (
    DEFRAGMENTING,
    Attempt,
    Fruitless,
    Situation,
    Standing,
    decide,
)
from reberth_controller.controllers.nodedrain.requeue import may_unblock
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Resource)

_TICK, _SHORTEST_PAUSE = 5.0, 0.25


class Keeper:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._due = asyncio.Event()
        self._has_policies = False
        self._changes = 0
        self._fruitless: dict[tuple[str, int], dict[str, Fruitless]] = {}  # by UID and generation, then pod

    def notice(self, kind: Kind) -> None:
        """With no policy in the cluster, it makes no request."""
        if kind == DEFRAG_POLICY or (kind == DEFRAG and self._has_policies):
            self._due.set()

    async def run(self) -> NoReturn:
        unsubscribe, backoff = self._context.cache.subscribe(self._count_change), Backoff()
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TICK if self._has_policies else None):
                        await self._due.wait()
                self._due.clear()
                began = time.monotonic()
                try:
                    await self._round()
                    backoff.reset()
                except Exception as error:  # drains must go on whatever becomes of a policy
                    if not isinstance(error, KubeError):
                        log.exception("A round of the policies broke off")
                    self._due.set()
                    await backoff.wait("DefragPolicies", error)
                # Planning competes with the webhook for the interpreter, so it gets half the time at most.
                await asyncio.sleep(max(_SHORTEST_PAUSE, time.monotonic() - began))
        finally:
            unsubscribe()

    def _count_change(self, old: Entry, new: Entry) -> None:
        if self._has_policies and may_unblock(old, new):
            self._changes += 1

    async def _round(self) -> None:
        context, api = self._context, self._context.api
        policies = list(_read(DefragPolicy, await api.list(DEFRAG_POLICY)))
        self._has_policies = bool(policies)
        self._fruitless = {
            _key(policy): {
                uid: found
                for uid, found in self._fruitless.get(_key(policy), {}).items()
                if uid in context.ledger.waiting
            }
            for policy, _ in policies
        }
        if not policies:
            return
        await context.cache.until(lambda: context.cache.fresh, None)
        movable = await movable_namespaces(api)
        defrags = list(_read(Defrag, await api.list(DEFRAG)))
        now = time.time()
        for policy, _ in policies:
            policy.status.recent = cooldowns.remember(policy, _own(policy, defrags), context.ledger, now)
        live = (d for d, _ in defrags if d.status.phase not in FINAL_PHASES and not d.spec.dry_run)
        common = Situation(
            context.ledger,
            now,
            version=(self._changes, frozenset(movable)),
            resting=cooldowns.resting((policy for policy, _ in policies), now),
            unfinished=next((defrag.metadata.name for defrag in live), None),
            operator_namespace=context.settings.namespace,
        )
        for policy, body in policies:
            situation = replace(
                common, paused_until=_paused_until(body), fruitless=self._fruitless[_key(policy)]
            )
            decision = decide(policy, situation)
            if isinstance(decision, Attempt):
                self._due.set()
                if created := await self._attempt(policy, body, decision, situation):
                    common = replace(common, unfinished=created)
                decision = decide(policy, situation)
            # Pruned only once the status has what they moved.
            await self._write_status(policy, body, decision if isinstance(decision, Standing) else None, now)
            for defrag in cooldowns.to_prune(policy, _own(policy, defrags)):
                await api.delete(DEFRAG, defrag.metadata.name, uid=defrag.metadata.uid)

    async def _attempt(
        self, policy: DefragPolicy, body: Json, attempt: Attempt, situation: Situation
    ) -> str | None:
        """Plans just as the Defrag would. Returns its name if it was worth creating."""
        context, pod, fruitless = self._context, attempt.pod, self._fruitless[_key(policy)]

        def give_up(reason: str, message: str, basis: object = attempt.basis) -> None:
            found = Fruitless(Standing(reason, message), basis, time.time())
            fruitless[pod.uid] = found.after(fruitless.get(pod.uid))

        wanted = _defrag(policy, attempt, situation.resting)
        try:
            # The holds that are tried as dry runs need an owner's UID.
            trial = {**wanted, "metadata": {**wanted["metadata"], "uid": policy.metadata.uid}}
            answer = await DefragRun(context, trial).plan()
            if isinstance(answer, Infeasible):
                limits = f"{attempt.max_moves} allowed, {len(situation.resting)} workloads resting"
                give_up("NoMoveHelps", f"No moves make room for {pod.key} ({limits}): {answer.blockers[0]}")
            elif not answer.moves:
                give_up("NoMoveNeeded", f"{pod.key} fits as things are. See its Events and its scheduler.")
            elif await self._still_stands(policy, body, situation):
                defrag = Defrag.model_validate(await context.api.create(DEFRAG, wanted))
                moves = [step.to_status() for step in answer.moves]
                policy.status.recent.append(cooldowns.note(defrag, moves, context.ledger))
                message = f"Created Defrag {defrag.metadata.name} for {pod.key}"
                log.info(message, extra={"resource": f"{DEFRAG_POLICY.kind} {policy.metadata.name}"})
                context.events.post(_reference(policy), "DefragCreated", message)
                return defrag.metadata.name
        except ApiError as error:
            # An error that may pass has no basis, so the pod's turn comes again after a short rest.
            reason, basis = ("ApiErrors", None) if error.temporary else ("Denied", attempt.basis)
            give_up(reason, f"Cannot make room for {pod.key}: {error}", basis)
        return None

    async def _still_stands(self, policy: DefragPolicy, body: Json, situation: Situation) -> bool:
        """While it planned, the policy may have been edited, paused or deleted, or its window closed."""
        live = await self._context.api.find(DEFRAG_POLICY, policy.metadata.name)
        unchanged = dig(live, "metadata", "resourceVersion") == body["metadata"]["resourceVersion"]
        return unchanged and isinstance(decide(policy, replace(situation, now=time.time())), Attempt)

    async def _write_status(
        self, policy: DefragPolicy, body: Json, standing: Standing | None, now: float
    ) -> None:
        status, meta = policy.status, policy.metadata
        status.moves_in_last_hour = cooldowns.moves_in_last_hour(policy, now)
        if standing:
            active = standing.reason == DEFRAGMENTING
            same = (old for old in status.conditions if (old.status == "True") == active)
            condition = Condition(
                type=ACTIVE,
                status="True" if active else "False",
                reason=standing.reason,
                message=standing.message,
                observed_generation=meta.generation,
                last_transition_time=next((old.last_transition_time for old in same), timestamp(now)),
            )
            status.conditions, status.message = [condition], standing.message
            status.observed_generation = meta.generation
        if (written := status.to_json()) != body.get("status"):
            await replace_status(self._context.api, DEFRAG_POLICY, meta.name, meta.uid, written)


def _read(model: type[R], bodies: Iterable[Json]) -> Iterator[tuple[R, Json]]:
    for body in bodies:
        try:
            yield model.model_validate(body), body
        except ValidationError as error:
            title = f"{model.__name__} {body['metadata']['name']}"
            log.error("Cannot read %s. Is its CRD newer? %s", title, error, extra={"resource": title})


def _key(policy: DefragPolicy) -> tuple[str, int]:
    return policy.metadata.uid, policy.metadata.generation


def _own(policy: DefragPolicy, defrags: Iterable[tuple[Defrag, Json]]) -> list[Defrag]:
    uid = policy.metadata.uid
    return [defrag for defrag, body in defrags if (owner := controller_of(body)) and owner.uid == uid]


def _paused_until(body: Json) -> float:
    try:
        return epoch(dig(body, "metadata", "annotations", names.PAUSED_UNTIL_ANNOTATION, default=""))
    except ValueError:
        return 0.0


def _reference(policy: DefragPolicy) -> Json:
    return reference(DEFRAG_POLICY, policy.metadata.name, policy.metadata.uid)


def _defrag(policy: DefragPolicy, attempt: Attempt, resting: Iterable[str]) -> Json:
    pod = PodReference(namespace=attempt.pod.namespace, name=attempt.pod.name)
    spec = DefragSpec(
        make_room_for=pod,
        max_moves=attempt.max_moves,
        delete_empty_dir_data=policy.spec.delete_empty_dir_data,
        timeout=policy.spec.timeout,
    )
    metadata = {
        "name": f"{policy.metadata.name[:52].rstrip('.-')}-{secrets.token_hex(5)}",
        "annotations": {names.RESTING_ANNOTATION: " ".join(sorted(resting))},
        "ownerReferences": [{**_reference(policy), "controller": True}],
    }
    return {"metadata": metadata, "spec": spec.to_json()}
