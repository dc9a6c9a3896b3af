"""Finds what keeps a clone's pods from starting on any node, or Reberth from knowing whether they would.

Each message reads on from "would not start there: " or, for `NotModelled`, "might not start there: ".
"""

from collections.abc import Sequence

from reberth.api.moves import Blocker
from reberth.model.pod import PodInfo
from reberth.placement.rules.volumes.claims import Claims
from reberth.placement.snapshot import Snapshot

NOT_MODELLED = "NotModelled"
INDEX_LABEL = "batch.kubernetes.io/job-completion-index"
MOST_PODS = 1000
"""The most parallel pods to plan for: greedy searches are not cut short, and some take quadratic time."""


def not_modelled(what: str) -> Blocker:
    return Blocker(reason=NOT_MODELLED, message=f"{what}. Create the Job there by hand.")


def spec_blocker(pod: PodInfo) -> Blocker | None:
    """Returns a blocker if the pod's spec cannot be planned for. It is asked before and after admission."""
    if pod.node:
        message = f"its pods name the node {pod.node}. Use a node selector in place of nodeName."
        return Blocker(reason="NamesANode", message=message)
    if pod.gates:
        message = f"its pods would wait behind the scheduling gate {pod.gates[0]}. Choose another cluster."
        return Blocker(reason="Gated", message=message)
    if pod.resource_claims:
        return not_modelled("its pods have a DRA resource claim, which a transfer does not model")
    if pod.gpu_share:
        return not_modelled(f"its pods ask for a share of a GPU ({pod.gpu_share}), which cannot be counted")
    selectors = [term.selector for term in pod.affinity + pod.anti_affinity]
    selectors += [spread.selector for spread in pod.spread]
    keys = {need.key for selector in selectors if selector for need in selector.requirements}
    if INDEX_LABEL in keys.union(*(spread.match_label_keys for spread in pod.spread)):
        return not_modelled("its pods' affinity or spread depends on their completion index")
    return None


def volume_blocker(
    snapshot: Snapshot, pods: Sequence[PodInfo], expected: Sequence[PodInfo]
) -> Blocker | None:
    pod, claims = pods[0], Claims(snapshot.objects)
    for claim in claims.of(pod):
        if claim.unusable:
            message = f"its pods use {claim.label}, which {claim.unusable}. Provide the storage there."
            return Blocker(reason="VolumeBinding", message=message)
    others = {other.uid: other for other in (*snapshot.ledger.pods_in(pod.namespace).values(), *expected)}
    live = [other for other in others.values() if other.namespace == pod.namespace and not other.finished]
    for name in pod.volumes.claims:
        claim = claims.named(pod.namespace, name)
        sharers = len(pods) + sum(name in other.volumes.claims for other in live)
        if claim.disk and claim.modes == ("ReadWriteOnce",) and sharers > 1:
            # kube-scheduler would let them part, and one would wait for ever for the disk to attach.
            return not_modelled(f"{sharers} pods would share the ReadWriteOnce claim {name}")
    why = snapshot.unmodelled(pod)
    return not_modelled(f"a pod {why.message}") if why else None
