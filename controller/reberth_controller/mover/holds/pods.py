"""Builds and deletes holds: idle pods that every scheduler counts, and that the kubelet admits."""

import hashlib
from collections.abc import Iterable, Sequence

from reberth.actions.gate import is_gated
from reberth.actions.hold_claims import delete_hold
from reberth.api import names
from reberth.api.gangs import Stop
from reberth.api.kinds import NODE, POD
from reberth.api.moves import Move
from reberth.kube.client.api import Json
from reberth.kube.client.events import reference
from reberth.kube.client.parallel import each
from reberth.model.decode import pod_from_json
from reberth.model.dra.accounting import CLASS_RESOURCE
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, STORAGE, Resources, to_quantity
from reberth_controller.mover.hold_index import by_container
from reberth_controller.mover.holds.devices import claims_to_hold
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.settings import Settings

_MOST_WORKLOADS = 200
_NO_DISRUPTION = {
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}


def hold_name(operation: Operation, move: Move, requests: Resources) -> str:
    """Returns the hold's name. It is deterministic, so a retry after a lost reply creates no second hold."""
    identity = f"{operation.uid} {move.uid} {move.target_node} {sorted(requests.items())}"
    return f"hold-{move.pod[:40].rstrip('.-')}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def hold_pod(settings: Settings, operation: Operation, move: Move, new: PodInfo) -> Json:
    """Returns the hold that keeps room on the move's target for `new`, the expected replacement."""
    name = hold_name(operation, move, new.requests)
    slot = operation.ledger.slots.get(move.target_node or "")

    def is_claimed(resource: str) -> bool:
        return slot is not None and (resource.startswith(CLASS_RESOURCE) or slot.node.is_dynamic(resource))

    containers = [{k: n for k, n in part.items() if not is_claimed(k)} for part in by_container(new)]
    pod = _bound_pod(settings, operation, name, move.target_node, containers)
    pod["metadata"]["annotations"] = {
        **_NO_DISRUPTION,
        names.HOLD_FOR_ANNOTATION: move.workload_ref.key,
        names.HOLD_POD_ANNOTATION: move.uid,
    }
    if claims := claims_to_hold(operation.ledger, new, move.target_node):
        pod["metadata"]["annotations"][names.HOLD_CLAIMS_ANNOTATION] = str(len(claims))
    if move.gang:
        # A stopped gang needs its room also if the operation is deleted by force. The node owns such a hold,
        # since `kubectl drain` refuses a node that has a pod with no controller.
        owners = [reference(NODE, slot.node.name, slot.node.uid)] if slot else []
        pod["metadata"]["ownerReferences"] = [{**owner, "controller": True} for owner in owners]
    if others := _other_workloads(operation, move):
        pod["metadata"]["annotations"][names.HOLD_FOR_GANG_ANNOTATION] = " ".join(others)
    return pod


def _other_workloads(operation: Operation, move: Move) -> list[str]:
    """Returns the keys of the other workloads of the move's gang, whose members may have no hold yet.

    Evicted members come first: a suspended one gets no replacement before its room is held.
    """
    if move.gang is None or move.in_place:
        return []
    members = (m for m in operation.status.moves if m.gang == move.gang and m.namespace == move.namespace)
    keys = dict.fromkeys(m.workload_ref.key for m in sorted(members, key=lambda m: m.stop == Stop.SUSPEND))
    return [key for key in keys if key != move.workload_ref.key][:_MOST_WORKLOADS]


def keep_off_pod(settings: Settings, operation: Operation, node: str) -> Json:
    """Returns a hold of no size, whose label keeps holds that ask for a new node off its own."""
    identity = hashlib.sha256(f"{operation.uid} {node}".encode()).hexdigest()[:12]
    pod = _bound_pod(settings, operation, f"keep-off-{node[:40].rstrip('.-')}-{identity}", node, [{}])
    pod["metadata"]["labels"][names.KEEP_OFF_LABEL] = "true"
    return pod


def _bound_pod(
    settings: Settings, operation: Operation, name: str, node: str | None, containers: Sequence[Resources]
) -> Json:
    pod = idle_pod(settings, *map(_resources, containers))
    pod["metadata"]["name"] = name
    pod["metadata"]["labels"][names.HOLD_LABEL] = operation.uid
    pod["metadata"]["ownerReferences"] = [{**operation.reference, "controller": True}]
    pod["spec"] |= {"nodeName": node, "tolerations": [{"operator": "Exists"}]}
    return pod


def _resources(requests: Resources) -> Json:
    quantities = {name: to_quantity(name, amount) for name, amount in requests.items() if name != PODS}
    # Devices and huge pages need a limit. On the others, a tiny one would keep the hold from starting.
    limits = {name: amount for name, amount in quantities.items() if name not in (CPU, MEMORY, STORAGE)}
    return {"requests": quantities, "limits": limits}


def idle_pod(settings: Settings, *containers: Json) -> Json:
    """Returns a pod that does nothing, with containers of these resources, under restricted Pod Security."""
    labels = {"app.kubernetes.io/managed-by": "reberth", **dict(settings.hold_labels)}
    return {
        "metadata": {"namespace": settings.namespace, "labels": labels},
        "spec": {
            "imagePullSecrets": [{"name": name} for name in settings.hold_pull_secrets],
            "priorityClassName": names.HOLD_PRIORITY_CLASS,
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": 65535,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [
                {
                    "name": f"hold-{number}" if number else "hold",
                    "image": settings.hold_image,
                    "resources": resources,
                    # The root stays writable: NVIDIA's CDI hooks write to it, which crun before 1.26 refuses.
                    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
                }
                for number, resources in enumerate(containers)
            ],
        },
    }


async def webhook_knows(context: Context, hold: PodInfo) -> bool:
    """True if the webhook answers and has seen this hold, going by whether it gates a dry-run pod."""
    probe = idle_pod(context.settings, {})
    probe["metadata"]["generateName"] = "probe-"
    probe["metadata"]["labels"][names.PROBE_LABEL] = hold.uid
    return is_gated(await context.api.create(POD, probe, dry_run=True))


async def release(context: Context, holds: Iterable[PodInfo]) -> None:
    """Deletes holds with no grace period, so that a successor is admitted at once. Updates the ledger."""

    async def delete(hold: PodInfo) -> None:
        was_known = hold.uid in context.ledger.pods
        await delete_hold(context.api, hold)
        if not was_known or hold.uid in context.ledger.pods:  # else the watch has shown it go
            await context.cache.confirm_pod(hold.namespace, hold.name, hold.uid)

    await each(holds, delete)


async def release_all(context: Context, operation: Operation) -> None:
    """Deletes all of the operation's holds, by a live list: the ledger may lack one that was just created."""
    namespace = context.settings.namespace
    holds = await context.api.list(POD, namespace, labels={names.HOLD_LABEL: operation.uid})
    await release(context, map(pod_from_json, holds))
