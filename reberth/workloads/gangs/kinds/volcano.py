"""Volcano's Job. It has no suspend field, and counts a retry for a resume, so its pods are evicted."""

from collections.abc import Sequence

from reberth.api.kinds import Kind
from reberth.api.reasons import Reason
from reberth.model.objects import Json, Objects, count_at, dig, items_at
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.kinds.base import GangKind, Member, Obstacle

_EVENTS = ("PodEvicted", "*")
_HARMLESS = (None, "SyncJob")


class VolcanoJob(GangKind):
    kind, keeps_pod_names = Kind("batch.volcano.sh/v1alpha1", "Job", "jobs"), True

    def gang_name(self, link: OwnerLink) -> str | None:
        return f"VolcanoJob/{link.owner.name}"  # Kubernetes' own Job may have the same name

    def size(self, body: Json, objects: Objects) -> int:
        wanted = sum(count_at(task, "replicas") for task in items_at(body, "spec", "tasks"))
        return wanted - count_at(body, "status", "succeeded")

    def obstacle(self, body: Json) -> Obstacle | None:
        parts = (dig(task, "partitionPolicy") for task in items_at(body, "spec", "tasks"))
        for topology in (dig(part, "networkTopology") for part in (dig(body, "spec"), *parts)):
            if topology and dig(topology, "mode", default="hard") == "hard":
                cause = "Volcano keeps it within a HyperNode (networkTopology), and Reberth reads none"
                return Obstacle(Reason.NOT_MODELLED, cause, "Create it again with networkTopology.mode: soft")
        return None

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        for task in items_at(link.body, "spec", "tasks") or [{}]:
            policies = (*items_at(task, "policies"), *items_at(link.body, "spec", "policies"))
            action = next((policy.get("action") for policy in policies if _is_for_evictions(policy)), None)
            if action not in _HARMLESS:
                counts = "counts against its maxRetry" if str(action).startswith("Restart") else "ends it"
                cause = f"the policies of {link} answer PodEvicted with {action}, which {counts}"
                remedy = "Create it again with that policy for the event PodFailed alone, not PodEvicted or *"
                return Obstacle(Reason.JOB_WOULD_FAIL, cause, remedy)
        return None

    def starts_in_stages(self, body: Json) -> bool:
        return any(task.get("dependsOn") for task in items_at(body, "spec", "tasks"))


def _is_for_evictions(policy: Json) -> bool:
    events = policy.get("events")
    return any(
        event in _EVENTS for event in (policy.get("event"), *(events if isinstance(events, list) else ()))
    )
