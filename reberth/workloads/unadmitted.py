"""Reads Kueue's Workloads that wait for admission. Their jobs have no pods yet, or only gated ones."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from reberth.model.annotations import KUEUE_GROUP, KUEUE_WORKLOAD
from reberth.model.decode import pod_from_json
from reberth.model.objects import Json, Objects, count_at, dig
from reberth.model.pod import PodInfo
from reberth.workloads.named_owners import known_kind

GROUP = "kueue.x-k8s.io"
_LONGEST_QUOTE = 400
_NAMED_AFTER_JOB = re.compile(r"([a-z]+)-(.+?)(?:-[0-9a-f]{5})?")


@dataclass(frozen=True)
class Unadmitted:
    namespace: str
    names: tuple[tuple[str, str], ...]
    """The kinds and names that it goes by: its job's first, and last its own."""
    pod_sets: tuple[tuple[PodInfo, int], ...]
    """Each of its templates, with the number of its pods."""
    pod_uids: frozenset[str]
    """The pods that own it."""
    quote: str
    """Kueue's own words, if it has given any."""
    active: bool
    has_quota: bool
    lacks_room: bool
    """True if topology-aware scheduling has found no nodes for it. Otherwise Kueue looks at no node."""

    @property
    def title(self) -> str:
        kind, name = self.names[0]
        return f"{kind} {self.namespace}/{name}"

    def holds_back(self, pod: PodInfo) -> bool:
        """True for one of its pods that exists already, and is gated, as in a group of plain pods."""
        marks = (pod.labels.get(key) or pod.annotations.get(key) for key in (KUEUE_GROUP, KUEUE_WORKLOAD))
        is_own = pod.uid in self.pod_uids or (pod.namespace == self.namespace and self.names[-1][1] in marks)
        return bool(pod.gates) and is_own

    @property
    def cause(self) -> str:
        """The rest of a sentence that starts with its title."""
        return f'is not admitted by Kueue: "{self.quote}".' if self.quote else "is not admitted by Kueue yet."

    @property
    def outlook(self) -> str:
        """Whether moving pods would help, and what would."""
        if not self.active:
            return f"Room would not help: set spec.active to true on the Workload {self.names[-1][1]}."
        if self.has_quota:
            return (
                "It has its quota, so room would not help. Try again once its admission checks have passed."
            )
        if self.lacks_room:
            return (
                "Room would help, but none can be kept for it, since Kueue picks its nodes and passes over "
                "fenced ones. Use freeNodes, with a nodeSelector for one topology domain."
            )
        return "Kueue admits by quota, so room would not help. Raise the quota, or wait until it is admitted."


def unadmitted_in(objects: Objects, namespace: str) -> list[Unadmitted]:
    return unadmitted(objects.all("Workload", namespace).values())


def unadmitted(workloads: Iterable[Json]) -> list[Unadmitted]:
    """Returns those of Kueue's Workloads that are neither admitted nor finished, oldest first."""
    own = (one for one in workloads if str(one.get("apiVersion")).startswith(f"{GROUP}/"))
    in_order = sorted(own, key=lambda one: dig(one, "metadata", "creationTimestamp", default=""))
    return [found for one in in_order if (found := _read(one))]


def _read(workload: Json) -> Unadmitted | None:
    meta = workload["metadata"]
    conditions = {one.get("type"): one for one in dig(workload, "status", "conditions", default=())}
    true = {kind for kind, one in conditions.items() if one.get("status") == "True"}
    has_quota = "QuotaReserved" in true or bool(dig(workload, "status", "admission"))
    checks = [c for c in dig(workload, "status", "admissionChecks", default=()) if c.get("state") != "Ready"]
    waits = not has_quota or checks or "Admitted" in conditions
    if true & {"Admitted", "Finished"} or meta.get("deletionTimestamp") or not waits:
        return None
    refusal = conditions.get("Admitted" if has_quota else "QuotaReserved") or {}
    said = [
        f"check {c.get('name')} is {c.get('state')}: {c.get('message') or ''}" for c in checks if has_quota
    ]
    quote = " ".join((said or [refusal.get("message") or ""])[0].split()).rstrip(".:")
    owners = meta.get("ownerReferences") or ()
    jobs = [(one.get("kind", ""), one.get("name", "")) for one in owners if one.get("kind") != "Pod"]
    pod_sets = dig(workload, "spec", "podSets", default=())
    return Unadmitted(
        namespace=meta.get("namespace", ""),
        names=(*(jobs or _job_by_name(workload)), ("Workload", meta["name"])),
        pod_sets=tuple(
            (pod_from_json(one.get("template") or {}), count_at(one, "count", default=1)) for one in pod_sets
        ),
        pod_uids=frozenset(one.get("uid", "") for one in owners if one.get("kind") == "Pod"),
        quote=quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}...",
        active=dig(workload, "spec", "active", default=True),
        has_quota=has_quota,
        lacks_room=refusal.get("reason") == "TopologyPlacementFailed"
        or ("topology" in quote and " to fit " in quote),
    )


def _job_by_name(workload: Json) -> list[tuple[str, str]]:
    """Returns the job of a Workload that has no owner reference. Kueue names it KIND-NAME-HASH."""
    meta = workload["metadata"]
    found = _NAMED_AFTER_JOB.fullmatch(meta["name"]) if dig(meta, "labels", f"{GROUP}/job-uid") else None
    return [(kind, found[2])] if found and (kind := known_kind(found[1])) else []
