"""Holds: idle pods that keep room on a target. Every scheduler counts them, and the kubelet admits them."""

import hashlib
from collections.abc import Iterable

from reberth.api import names
from reberth.api.moves import Move
from reberth.kube.client.api import Json
from reberth.kube.client.kinds import POD
from reberth.kube.client.parallel import each
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, STORAGE, Resources, to_quantity
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.settings import Settings

_NO_DISRUPTION = {
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}


def workload_of(move: Move) -> str:
    return move.workload_ref.key


def hold_name(record: Record, move: Move, requests: Resources) -> str:
    """The same for the same room, so that a repeat after a crash or a lost reply cannot hold it twice."""
    identity = f"{record.uid} {move.uid} {move.target_node} {sorted(requests.items())}"
    return f"hold-{move.pod[:40].rstrip('.-')}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def hold_pod(settings: Settings, record: Record, move: Move, requests: Resources) -> Json:
    quantities = {name: to_quantity(name, amount) for name, amount in requests.items() if name != PODS}
    # Devices and huge pages need a limit. On the others, a tiny one would keep the hold from starting.
    limits = {name: amount for name, amount in quantities.items() if name not in (CPU, MEMORY, STORAGE)}
    pod = idle_pod(settings, {"requests": quantities, "limits": limits})
    pod["metadata"]["name"] = hold_name(record, move, requests)
    pod["metadata"]["labels"][names.HOLD_LABEL] = record.uid
    pod["metadata"]["ownerReferences"] = [{**record.reference, "controller": True}]
    pod["metadata"]["annotations"] = {
        **_NO_DISRUPTION,
        names.HOLD_FOR_ANNOTATION: workload_of(move),
        names.HOLD_POD_ANNOTATION: move.uid,
    }
    pod["spec"] |= {"nodeName": move.target_node, "tolerations": [{"operator": "Exists"}]}
    return pod


def idle_pod(settings: Settings, resources: Json) -> Json:
    """Meets the restricted Pod Security level."""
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


async def release(context: Context, holds: Iterable[PodInfo]) -> None:
    """With no grace, after which a kubelet admits a successor at once. The ledger knows when this returns."""

    async def delete(hold: PodInfo) -> None:
        await context.api.delete(POD, hold.name, hold.namespace, uid=hold.uid, grace=0)
        await context.cache.confirm_pod(hold.namespace, hold.name, hold.uid)

    await each(holds, delete)


async def release_all(context: Context, record: Record) -> None:
    """Asks the API server, since a hold whose creation was never answered may not be in the ledger yet."""
    namespace = context.settings.namespace
    holds = await context.api.list(POD, namespace, labels={names.HOLD_LABEL: record.uid})
    await release(
        context,
        (
            PodInfo(uid=meta["uid"], name=meta["name"], namespace=namespace, requests={})
            for meta in (hold["metadata"] for hold in holds)
        ),
    )
