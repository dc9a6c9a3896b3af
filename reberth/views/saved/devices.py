"""Counts the DRA objects of saved files in their ledger, if the files have enough of them."""

from collections.abc import Collection, Sequence

from reberth.api import kinds
from reberth.model.dra.objects import Claim, DraObject, Template
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo

SAVE_DRA = (
    "kubectl get -A -o json "
    "deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates >> cluster.json"
)


def with_devices(
    ledger: Ledger, found: Sequence[DraObject], saved: Collection[str], notes: list[str]
) -> Ledger:
    """Returns a ledger that counts the objects too, and adds to `notes`. `saved` are the files' kinds."""
    claiming = [pod for pod in ledger.pods.values() if pod.resource_claims and not pod.finished]
    users = [*claiming, *(pod for pod in ledger.pods.values() if pod.has_extended_claim and not pod.finished)]
    if not (users or kinds.RESOURCE_SLICE.kind in saved):
        nodes = (
            slot.node for slot in ledger.slots.values() if not any(map(ledger.is_gpu, slot.node.allocatable))
        )
        if node := next((node for node in nodes if ledger.model_of(node)), None):
            notes.append(
                f"{node.name} has a GPU model, but no GPUs. If DRA serves them, add its objects: {SAVE_DRA}"
            )
        return ledger
    counted = Ledger()
    for obj in found:
        counted.put_dra(obj)
    needed = [kinds.RESOURCE_SLICE, kinds.DEVICE_CLASS, *[kinds.RESOURCE_CLAIM] * any(p.node for p in users)]
    lacking = [kind.plural for kind in needed if kind.kind not in saved]
    if lack := (lacking and f"no {lacking[0]} of resource.k8s.io/v1") or _lacking_claim(counted, claiming):
        ledger.dra.unread = f"the file has {lack}"
        notes.append(f"The file has {lack}, so no DRA device is counted. Add them: {SAVE_DRA}")
        return ledger
    if kinds.RESOURCE_CLAIM_TEMPLATE.kind not in saved and _add_templates(counted, claiming):
        assumed = "assumed that each asks for what its claims do"
        notes.append(f"The file has no ResourceClaimTemplates; {assumed}. Add them: {SAVE_DRA}")
    for slot in ledger.slots.values():
        counted.put_node(slot.node)
    for pod in ledger.pods.values():
        counted.put_pod(pod)
    return counted


def _lacking_claim(ledger: Ledger, pods: Sequence[PodInfo]) -> str | None:
    """Names a running pod of which nothing tells what it has claimed. Its devices would look free."""
    claims = ledger.dra.claims
    unknown = (
        p for p in pods if p.node and not all(claims.spec_of(p.namespace, e) for e in p.resource_claims)
    )
    return next((f"no ResourceClaim for {pod.key}" for pod in unknown), None)


def _add_templates(ledger: Ledger, pods: Sequence[PodInfo]) -> bool:
    """Makes up each template from a claim that was generated from it. Returns True if there was any."""
    claims = ledger.dra.claims
    generated: dict[tuple[str, str], Claim] = {
        (pod.namespace, entry.template): claim
        for pod in pods
        for entry in pod.resource_claims
        if entry.template and (claim := claims.named(pod.namespace, entry))
    }
    for (namespace, name), claim in generated.items():
        ledger.put_dra(Template(f"{namespace}/{name}", namespace, name, claim.spec))
    return bool(generated)
