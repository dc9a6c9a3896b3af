"""Finds what a pod asks for that the fit rules cannot judge, such as a DRA ResourceClaim."""

from reberth.model.pod import PodInfo
from reberth.placement.rules.fit import Misfit
from reberth.placement.rules.volumes.claims import Claims, ClaimUsers


def unmodelled(pod: PodInfo, claims: Claims, users: ClaimUsers) -> Misfit | None:
    if pod.device_claims:
        return Misfit("DynamicResources", "has a DRA resource claim, and room cannot be held for one")
    for disk in pod.volumes.inline_disks:
        return Misfit("VolumeRestrictions", f"mounts the {disk.source} disk {disk.name} without a claim")
    for claim in claims.of(pod):
        if claim.unknown and not claim.unusable:
            return Misfit("VolumeBinding", f"uses {claim.label}, which {claim.unknown}")
    for name in pod.volumes.claims:
        # kube-scheduler would let the sharers part, and one would wait for ever for the disk to attach.
        claim = claims.named(pod.namespace, name)
        if claim.disk and claim.modes == ("ReadWriteOnce",):
            sharers = sorted(user.name for user in users.of(pod.namespace, name) if not user.terminating)
            if len(sharers) > 1:
                return Misfit(
                    "VolumeRestrictions",
                    f"uses the ReadWriteOnce claim {name}, which ties {len(sharers)} pods to one node "
                    f"({', '.join(sharers[:3])})",
                )
    return None
