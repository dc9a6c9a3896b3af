"""Predicts the members that a gang has yet to create, such as followers that wait for their leader."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import Any

from msgspec.structs import replace

from reberth.model.decode import pod_from_json
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects, count_at, dig
from reberth.model.pod import EXPECTED, PodInfo, Toleration, Volumes
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.gangs.kinds.batch_job import pods_wanted
from reberth.workloads.gangs.outcome import outcome_of
from reberth.workloads.job import is_job
from reberth.workloads.named_owners import owners_named_by

_MOST_EXPECTED = 10_000
"""A gang's size is whatever its manifest says."""
_COUNT_FIELDS = ("replicas", "parallelism", "numOfHosts")


def expected_members(gang: Gang, ledger: Ledger, objects: Objects, index: GangIndex) -> list[PodInfo]:
    """Returns a stand-in for each pod that the gang lacks of its size. One that has succeeded is not owed."""
    if gang.size <= len(gang.members) or not gang.members:
        return []
    succeeded = (pod for pod in ledger.pods_in(gang.namespace).values() if pod.phase == "Succeeded")
    done = [pod for pod in succeeded if (own := index.of(pod)) and own.key == gang.key]
    missing = min(gang.size - len(gang.members) - _still_in_size(done, objects), _MOST_EXPECTED)
    models = islice(_models(gang, done, ledger, objects), max(missing, 0))
    return [_stand_in(model, f"{gang.key}/{number}") for number, model in enumerate(models)]


def _still_in_size(done: Sequence[PodInfo], objects: Objects) -> int:
    """Counts the succeeded pods that the gang's size includes. It leaves out those that a Job has counted."""
    total = 0
    for (owner, namespace), count in Counter((pod.owner, pod.namespace) for pod in done).items():
        job = objects.resolve(owner, namespace) if owner and is_job(owner) else None
        if not (job and outcome_of(job)):
            total += max(count - count_at(job, "status", "succeeded"), 0)
    return total


def _models(gang: Gang, done: Sequence[PodInfo], ledger: Ledger, objects: Objects) -> Iterator[PodInfo]:
    """Yields a pod like each missing one, going by its Job, else a template, else the largest member."""
    known = [*gang.members, *done]
    for pod in _owed_by_jobs(gang, objects):
        known.append(pod)
        yield pod
    yield from _owed_by_templates(gang, known, ledger, objects)
    yield from repeat(max(gang.members, key=lambda pod: ledger.gpus(pod.requests)))


def _owed_by_jobs(gang: Gang, objects: Objects) -> Iterator[PodInfo]:
    counts = Counter(pod.owner for pod in gang.members)
    for owner, pod in {pod.owner: pod for pod in gang.members}.items():
        if owner and is_job(owner) and (job := objects.resolve(owner, gang.namespace)):
            yield from repeat(pod, pods_wanted(job) - counts[owner])


def _owed_by_templates(
    gang: Gang, known: Sequence[PodInfo], ledger: Ledger, objects: Objects
) -> Iterator[PodInfo]:
    """Counts each known pod against the template that is most like it, and yields a pod for each one left."""
    first = gang.members[0]
    owners = [*((owner.kind, owner.name) for owner in gang.owners), *reversed([*owners_named_by(first)])]
    specs = (dig(objects.get(kind, name, gang.namespace), "spec") for kind, name in owners)
    found = next(filter(None, (list(_templates(spec, 1)) for spec in specs)), [])
    pods = (replace(pod_from_json(template), namespace=gang.namespace) for template, _ in found)
    templates, left = list(map(ledger.counted, pods)), [count for _, count in found]
    examples: dict[int, PodInfo] = {}
    for pod in known:
        if unfilled := [position for position, count in enumerate(left) if count > 0]:
            nearest = min(unfilled, key=lambda position: _distance(pod, templates[position], ledger))
            left[nearest] -= 1
            examples[nearest] = pod
    for position in sorted(range(len(left)), key=lambda one: -ledger.gpus(templates[one].requests)):
        model = examples.get(position) or _as_admitted(templates[position], first)
        yield from repeat(model, left[position])


def _templates(part: Any, count: int) -> Iterator[tuple[Json, int]]:
    """Yields each pod template in a part of an owner's spec, with how many pods are made from it."""
    if isinstance(part, list):
        for item in part:
            yield from _templates(item, count)
    elif isinstance(part, dict):
        if dig(part, "spec", "containers"):
            yield part, count
        elif group := part.get("leaderWorkerTemplate"):  # its replicas are gangs of their own
            yield from _templates(group.get("leaderTemplate") or group.get("workerTemplate"), 1)
            yield from _templates(group.get("workerTemplate"), (group.get("size") or 1) - 1)
        else:
            for field in _COUNT_FIELDS:
                count *= part[field] if isinstance(part.get(field), int) else 1
            yield from _templates(list(part.values()), count)


def _distance(pod: PodInfo, template: PodInfo, ledger: Ledger) -> tuple[int, int, int]:
    return (
        abs(ledger.gpus(pod.requests) - ledger.gpus(template.requests)),
        len(template.labels.items() - pod.labels.items()),
        len(template.requests.items() - pod.requests.items()),
    )


def _as_admitted(template: PodInfo, member: PodInfo) -> PodInfo:
    """Returns the template's pod with what admission and the owner have added to a member that exists."""
    # ExtendedResourceToleration gives a pod one for each device that it asks for.
    devices = (Toleration(name, "Exists", effect="NoSchedule") for name in template.requests if "/" in name)
    return replace(
        template,
        name=member.name,
        namespace=member.namespace,
        labels={**member.labels, **template.labels},
        priority=member.priority,
        scheduler=member.scheduler,
        tolerations=tuple(dict.fromkeys([*template.tolerations, *member.tolerations, *devices])),
    )


def _stand_in(model: PodInfo, key: str) -> PodInfo:
    # A member's claims may be its own, and say nothing of where another can go.
    return replace(
        model, uid=EXPECTED + key, node=None, nominated=None, gates=(), phase="Pending", volumes=Volumes()
    )
