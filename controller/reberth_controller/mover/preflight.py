"""Dry-runs each kind of write in a plan, so that RBAC or admission denies it before anything changes."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from msgspec.structs import replace

from reberth.actions.detach import detach
from reberth.actions.evict import evict, is_webhook_denial
from reberth.actions.fence import Guard, let_through, set_fence
from reberth.actions.hold_claims import allocate, counting, create_claim
from reberth.actions.suspend import suspend, suspendable_owners
from reberth.api.gangs import Stop
from reberth.api.kinds import POD
from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.kube.client.errors import ApiError, Conflict, NotFound, TooManyRequests
from reberth.kube.client.parallel import each
from reberth.model.decode import pod_from_json
from reberth.model.objects import Json
from reberth.planner.result import PlannedMove, blocker
from reberth_controller.mover.bare_pods.store import try_recreating
from reberth_controller.mover.denials import ALLOW, way_out_of_eviction, way_out_of_suspension
from reberth_controller.mover.holds.devices import claims_to_hold, class_for_hold
from reberth_controller.mover.holds.pods import hold_pod
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context

Trial = Callable[[], Awaitable[object]]

_TOKEN = "dry-run"
_EVICTION, _SUSPENDING = "its eviction", "suspending"
_ALLOW_OWNERS = "Set the chart's value drain.allowOwnerChanges to true, or use moveStrategy: EvictFirst."


async def preflight(context: Context, operation: Operation, moves: Sequence[PlannedMove]) -> list[Blocker]:
    """Dry-runs the moves' writes, once per workload, hold size or node. Returns a blocker for each denial."""
    api = context.api
    trials: dict[object, tuple[PlannedMove, str, Trial]] = {}
    for planned in moves:
        move = planned.to_status()
        workload = move.workload_ref
        for owner in suspendable_owners(move.namespace, planned.gang.owners if planned.gang else ()):
            suspension = partial(suspend, api, owner, operation.uid, dry_run=True)
            trials["suspend", owner] = planned, f"{_SUSPENDING} {owner.kind.kind} {owner.name}", suspension
        if planned.evicts and move.stop != Stop.SUSPEND:
            eviction = partial(_try_evicting, context, operation, planned)
            trials["evict", workload, planned.retry_eviction] = planned, _EVICTION, eviction
        if planned.surge:
            trials["detach", workload] = planned, "detaching it", partial(detach, api, move, dry_run=True)
        if planned.action == Action.RECREATE:
            creation = partial(try_recreating, context, operation, move)
            trials["create", workload] = planned, "creating it again", creation
        if planned.replacement and planned.target:
            hold = hold_pod(context.settings, operation, move, planned.replacement)
            claims = claims_to_hold(context.ledger, planned.replacement, planned.target)
            size = tuple(planned.replacement.requests.items()), len(claims)
            trials["hold", size] = planned, "its hold", partial(api.create, POD, hold, dry_run=True)
            for device_class in set(map(class_for_hold, claims)):
                claiming = partial(_try_claiming, context, hold, device_class)
                trials["claim", device_class] = planned, "the ResourceClaim of its hold", claiming
            fence = partial(set_fence, api, planned.target, Guard(_TOKEN, context.clock.now()), dry_run=True)
            trials["fence", planned.target] = planned, f"the fence on {planned.target}", fence
            patch = partial(let_through, api, planned.pod, [_TOKEN], dry_run=True)
            trials["patch", workload] = planned, "the toleration that its replacement needs", patch

    async def attempt(trial: tuple[PlannedMove, str, Trial]) -> Blocker | None:
        planned, what, write = trial
        if (why := await denial(write)) is None:
            return None
        way_out = _ALLOW_OWNERS if "cannot set an ownerRef" in why else ALLOW
        if what == _EVICTION:
            way_out = way_out_of_eviction(operation, planned.pod.node, why)
        elif what.startswith(_SUSPENDING):
            way_out = way_out_of_suspension(why)
        return blocker(planned.pod, Reason.DENIED, f"cannot move: {what} was denied: {why}. {way_out}")

    return [found for found in await each(trials.values(), attempt) if found]


async def _try_claiming(context: Context, manifest: Json, device_class: str) -> None:
    hold = replace(pod_from_json(manifest), uid=_TOKEN)
    await create_claim(context.api, hold, hold.name, counting(device_class, 1), dry_run=True)
    await allocate(context.api, hold, hold.name, [], dry_run=True)


async def _try_evicting(context: Context, operation: Operation, planned: PlannedMove) -> None:
    """Dry-runs an eviction. A webhook that says "not now" passes, as its operator acts only on a real one."""
    pod = planned.pod
    try:
        await evict(context.api, pod.namespace, pod.name, pod.uid, dry_run=True)
    except ApiError as error:
        if not (is_webhook_denial(error.message) and (error.temporary or planned.retry_eviction)):
            raise
        why = error.one_line.rstrip(".")
        operation.warn("Risk", f"{pod.key} can go only once its operator lets it: {why}.")


async def denial(write: Trial) -> str | None:
    """Runs the write, and returns the message if it is denied. 404, 409 and 429 are not; a 5xx is raised."""
    try:
        await write()
    except (Conflict, NotFound, TooManyRequests):
        return None
    except ApiError as error:
        if error.temporary:
            raise
        return error.one_line.rstrip(".")
    return None
