"""Says what a plan would destroy for good, so that the page never shows that as a mere restart."""

from collections.abc import Iterator

from reberth.api.moves import Action
from reberth.api.node_rollout import NodeRolloutSpec
from reberth.api.nodedrain import NodeDrainOptions, UnmanagedPods, WhenBlocked
from reberth.model.objects import Json, items_at
from reberth.model.wording import counted, listed
from reberth.ui.specs import Spec

_MOST_NAMED = 4


def losses_of(spec: Spec, status: Json) -> Iterator[str]:
    """Yields a sentence for each way in which the spec, with this plan, destroys more than a restart does."""
    options = spec.drain if isinstance(spec, NodeRolloutSpec) else spec
    evicted = [move for move in items_at(status, "moves") if move["action"] == Action.EVICT]
    if bare := [f"{m['namespace']}/{m['pod']}" for m in evicted if not {"owner", "alreadyEnded"} & m.keys()]:
        pods = listed(bare) if len(bare) <= _MOST_NAMED else counted(len(bare), "pod")
        yield f"{pods} would be deleted for good: no controller creates such a pod again."
    if isinstance(options, NodeDrainOptions) and options.unmanaged_pods == UnmanagedPods.DELETE:
        yield "Every pod with no controller that is on the nodes by then is deleted (unmanagedPods: Delete)."
    if isinstance(options, NodeDrainOptions) and options.when_blocked == WhenBlocked.EVICT:
        yield "A pod for which there is no room is evicted all the same (whenBlocked: Evict)."
    if options.delete_empty_dir_data:
        yield "The pods that move lose the data in their emptyDir volumes (deleteEmptyDirData)."
