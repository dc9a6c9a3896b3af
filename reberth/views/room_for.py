"""Tells what `reberth defrag --for WORD/NAME` means, where WORD could be a namespace or a kind."""

from reberth.api.defrag import PodReference
from reberth.model.wording import listed
from reberth.views import Failure
from reberth.views.source import Reading
from reberth.workloads.named_owners import is_kind, known_kind, owners_named_by
from reberth.workloads.unadmitted import unadmitted


async def meaning_of(given: PodReference, reading: Reading) -> PodReference:
    """Returns the pod if it exists, else the owner: of the context's namespace, or the only one with it."""
    ledger, name, kind = reading.ledger, given.name, known_kind(given.namespace) or given.namespace
    in_namespace = ledger.pods_in(given.namespace).values()
    if any(pod.name == name for pod in in_namespace):
        return given
    exact, likely = set[str](), set[str]()
    for pod in (pod for pod in ledger.pods.values() if not pod.finished):
        for own, called in ("Pod", pod.name), *owners_named_by(pod):
            if called == name and is_kind(kind, own):
                exact.add(pod.namespace)
            elif own != "Pod" and (called == name or called.startswith(f"{name}-")):
                likely.add(pod.namespace)  # a TrainJob or a RayJob names its child after itself
    for queued in (
        () if reading.namespace in exact else unadmitted(await reading.reader.kueue_workloads(None))
    ):
        if any(called == name and is_kind(kind, own) for own, called in queued.names):
            exact.add(queued.namespace)
    if in_namespace and not exact:
        return given
    found = sorted(exact or likely)
    if reading.namespace not in found and found[1:]:
        raise Failure(
            f"--for: {kind} {name} could be that of {listed(found[:5])}. Give its namespace with -n."
        )
    namespace = found[0] if len(found) == 1 else reading.namespace
    return PodReference(kind=kind, namespace=namespace, name=name)
