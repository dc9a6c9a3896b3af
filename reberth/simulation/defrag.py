"""Best fit, with the real planner making room for each pod that fits nowhere. Moves take no time."""

from functools import partial
from itertools import count

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.defrag import plan_defrag
from reberth.planner.request import MovePolicy, PlanRequest
from reberth.planner.result import Plan
from reberth.simulation.cluster import NAMESPACE, OWNER
from reberth.simulation.policies import POLICIES, PlacementPolicy, Rescue

_CLOCK_READS = 300
"""How often the planner may read its clock. Unlike seconds, this gives every machine the same figures."""

_NAMED = {"name": OWNER.name, "namespace": NAMESPACE}
_PARENT = {"apiVersion": "apps/v1", "kind": "Deployment", "name": OWNER.name, "controller": True}
_OBJECTS = Objects(
    [
        {"kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": {names.MOVABLE_LABEL: "true"}}},
        # With no template to go by, a replacement asks for just what its pod does.
        {"kind": "Deployment", "metadata": _NAMED, "spec": {}},
        {"kind": OWNER.kind, "metadata": {**_NAMED, "ownerReferences": [_PARENT]}, "spec": {}},
    ]
)


def defragmenting(max_moves: int) -> PlacementPolicy:
    return PlacementPolicy(f"defrag-{max_moves}", POLICIES["best-fit"].start, partial(_rescue, max_moves))


def _rescue(max_moves: int, ledger: Ledger, pod: PodInfo) -> Rescue | None:
    if any(
        sum(free * len(nodes) for free, nodes in ledger.by_free(gpu).items()) < pod.requests.get(gpu, 0)
        for gpu in ledger.gpu_resources
    ):
        return None  # The planner would say the same, after a snapshot.
    snapshot, reads = Snapshot(ledger, _OBJECTS), count()
    snapshot.put(pod)
    request = PlanRequest(room_for=pod.key, policy=MovePolicy(max_extra_moves=max_moves))
    answer = plan_defrag(snapshot, request, lambda: next(reads) >= _CLOCK_READS)
    if not isinstance(answer, Plan):
        return None
    return Rescue([(move.pod.uid, move.target or "") for move in answer.moves], answer.cleared[0])
