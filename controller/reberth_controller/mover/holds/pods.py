"""Builds and deletes holds: idle pods that every scheduler counts, and that the kubelet admits."""

import hashlib
from collections.abc import Iterable

from reberth.actions.gate import is_gated
from reberth.api import names
from reberth.api.kinds import POD
from reberth.api.moves import Move
from reberth.kube.client.api import Json
from reberth.kube.client.parallel import each
from reberth.model.decode import pod_from_json
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, STORAGE, Resources, to_quantity
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.settings import Settings

_NO_DISRUPTION = {
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}


def hold_name(operation: Operation, move: Move, requests: Resources) -> str:
    """Returns the hold's name. It is deterministic, so a retry after a lost reply creates no second hold."""
    identity = f"{operation.uid} {move.uid} {move.target_node} {sorted(requests.items())}"
    return f"hold-{move.pod[:40].rstrip('.-')}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def hold_pod(settings: Settings, operation: Operation, move: Move, requests: Resources) -> Json:
    quantities = {name: to_quantity(name, amount) for name, amount in requests.items() if name != PODS}
    # Devices and huge pages need a limit. On the others, a tiny one would keep the hold from starting.
    limits = {name: amount for name, amount in quantities.items() if name not in (CPU, MEMORY, STORAGE)}
    pod = idle_pod(settings, {"requests": quantities, "limits": limits})
    pod["metadata"]["name"] = hold_name(operation, move, requests)
    pod["metadata"]["labels"][names.HOLD_LABEL] = operation.uid
    pod["metadata"]["ownerReferences"] = [{**operation.reference, "controller": True}]
    pod["metadata"]["annotations"] = {
        **_NO_DISRUPTION,
        names.HOLD_FOR_ANNOTATION: move.workload_ref.key,
        names.HOLD_POD_ANNOTATION: move.uid,
    }
    pod["spec"] |= {"nodeName": move.target_node, "tolerations": [{"operator": "Exists"}]}
    return pod


def idle_pod(settings: Settings, resources: Json) -> Json:
    """Returns a pod that does nothing, and meets the restricted Pod Security level."""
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
                    "name": "hold",
                    "image": settings.hold_image,
                    "resources": resources,
                    "securityContext": {
                        "allowPrivilegeEscalation": False,
                        "readOnlyRootFilesystem": True,
                        "capabilities": {"drop": ["ALL"]},
                    },
                }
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
        await context.api.delete(POD, hold.name, hold.namespace, uid=hold.uid, grace=0)
        await context.cache.confirm_pod(hold.namespace, hold.name, hold.uid)

    await each(holds, delete)


async def release_all(context: Context, operation: Operation) -> None:
    """Deletes all of the operation's holds, by a live list: the ledger may lack one that was just created."""
    namespace = context.settings.namespace
    holds = await context.api.list(POD, namespace, labels={names.HOLD_LABEL: operation.uid})
    await release(context, map(pod_from_json, holds))
