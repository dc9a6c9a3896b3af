"""Tries each kind of write as a dry run, so that a policy's denial comes before anything is touched."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.cleanup.writes import evict, set_fence
from reberth.kube.client.errors import ApiError, Conflict, NotFound, TooManyRequests
from reberth.kube.client.kinds import POD
from reberth.kube.client.parallel import each
from reberth.planner.result import PlannedMove, blocker
from reberth_controller.mover.bare_pods.store import try_recreating
from reberth_controller.mover.detach import detach
from reberth_controller.mover.gates import let_through
from reberth_controller.mover.holds.pods import hold_pod, workload_of
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context

Trial = Callable[[], Awaitable[object]]

_TOKEN = "dry-run"
_ALLOW_OWNERS = "Set the chart's value drain.allowOwnerChanges to true, or use moveStrategy: EvictFirst."


async def preflight(context: Context, record: Record, steps: Sequence[PlannedMove]) -> list[Blocker]:
    """One trial for each workload, size of hold and target: policies seldom tell their pods apart."""
    api = context.api
    trials: dict[object, tuple[PlannedMove, str, Trial]] = {}
    for step in steps:
        move = step.to_status()
        workload = workload_of(move)
        if step.action not in (Action.WAIT, Action.SKIP) and not step.pod.terminating:
            trials["evict", workload] = step, "its eviction", partial(evict, api, move, dry_run=True)
        if step.surge:
            trials["detach", workload] = step, "detaching it", partial(detach, api, move, dry_run=True)
        if step.action == Action.RECREATE:
            trials["create", workload] = (
                step,
                "creating it again",
                partial(try_recreating, context, record, move),
            )
        if step.replacement and step.target:
            hold = hold_pod(context.settings, record, move, step.replacement.requests)
            size = tuple(step.replacement.requests.items())
            trials["hold", size] = step, "its hold", partial(api.create, POD, hold, dry_run=True)
            fence = partial(set_fence, api, step.target, _TOKEN, dry_run=True)
            trials["fence", step.target] = step, f"the fence on {step.target}", fence
            patch = partial(let_through, api, step.pod, _TOKEN, dry_run=True)
            trials["patch", workload] = step, "the toleration that its replacement needs", patch

    async def attempt(trial: tuple[PlannedMove, str, Trial]) -> Blocker | None:
        step, what, write = trial
        if (why := await denial(write)) is None:
            return None
        way_out = _ALLOW_OWNERS if "cannot set an ownerRef" in why else "Allow that for Reberth."
        return blocker(step.pod, Reason.DENIED, f"cannot move: {what} was denied: {why}. {way_out}")

    return [found for found in await each(trials.values(), attempt) if found]


async def denial(write: Trial) -> str | None:
    """A reply that may pass is not a denial. A budget's is ignored; a broken policy webhook's is raised."""
    try:
        await write()
    except (Conflict, NotFound, TooManyRequests):
        return None
    except ApiError as error:
        if error.temporary:
            raise
        return " ".join(error.message.split()).rstrip(".")
    return None
