"""Finds the pods that a Defrag is for, when it names an owner or one member of a gang."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.planner.request import PlanRequest
from reberth.planner.waiting_gang.expected import expected_members
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.named_owners import is_kind, owners_named_by
from reberth.workloads.owners import chain_of


@dataclass(frozen=True)
class WaitingGang:
    """Pods that get room all together or not at all."""

    title: str
    bound: tuple[PodInfo, ...]
    waiting: tuple[PodInfo, ...]
    expected: tuple[PodInfo, ...] = ()
    """Stand-ins for the members that are yet to be created."""
    gangs: tuple[tuple[Gang, tuple[PodInfo, ...]], ...] = ()
    """The gangs among them, each with its members and stand-ins. A LeaderWorkerSet has one for each group."""

    @property
    def unplaced(self) -> list[PodInfo]:
        return [*self.waiting, *self.expected]

    @property
    def is_starting(self) -> bool:
        """True if every member that exists is bound, and some are not Ready. Followers may wait for that."""
        return not self.waiting and not all(pod.ready for pod in self.bound)

    def demand(self, ledger: Ledger) -> str:
        """Returns what it needs room for, such as `4 pods (32 GPUs)`."""
        gpus = sum(ledger.gpus(pod.requests) for pod in self.unplaced)
        return f"{counted(len(self.unplaced), 'pod')} ({counted(gpus, 'GPU')})"


def pods_to_read(request: PlanRequest, ledger: Ledger, objects: Objects) -> list[PodInfo]:
    """Returns the pods whose owners and volumes must be read to find and place those that the room is for.

    `objects` has what was read so far. Some gangs show only in their owners, so ask again after reading.
    """
    if not request.room_for:
        return []
    namespace, _, name = request.room_for.partition("/")
    pods = [pod for pod in ledger.pods_in(namespace).values() if not pod.finished]
    if request.room_for_kind:
        return pods
    named = [pod for pod in pods if pod.name == name]
    gang = GangIndex(ledger, objects).of(named[0]) if named else None
    return list(gang.members) if gang and gang.members else named


def find_waiting_gang(
    request: PlanRequest, ledger: Ledger, objects: Objects, index: GangIndex
) -> WaitingGang | None:
    """Returns the pods of the request's owner, or its pod's gang. None for a lone pod, or for none."""
    namespace, _, name = (request.room_for or "").partition("/")
    live = [pod for pod in ledger.pods_in(namespace).values() if not (pod.terminating or pod.finished)]
    if not (kind := request.room_for_kind):
        gang = next((index.of(pod) for pod in live if pod.name == name), None)
        return of_gang(gang, ledger, objects, index) if gang else None
    owned, title = [], ""
    for pod in live:
        if found := _kind_of_owner(pod, kind, name, objects, index):
            owned.append(pod)
            title = f"{found} {namespace}/{name}"
    gangs = {gang.key: gang for pod in owned if (gang := index.of(pod))}
    lone = [pod for pod in owned if index.of(pod) is None]
    return _joined(title, list(gangs.values()), lone, ledger, objects, index) if owned else None


def of_gang(gang: Gang, ledger: Ledger, objects: Objects, index: GangIndex) -> WaitingGang:
    return _joined(gang.title, [gang], [], ledger, objects, index)


def _joined(
    title: str,
    gangs: Sequence[Gang],
    lone: Sequence[PodInfo],
    ledger: Ledger,
    objects: Objects,
    index: GangIndex,
) -> WaitingGang:
    pods, expected, whole = list(lone), [], []
    for gang in gangs:
        more = expected_members(gang, ledger, objects, index)
        pods += gang.members
        expected += more
        whole.append((gang, (*gang.members, *more)))
    pods.sort(key=lambda pod: pod.name)
    bound, waiting = [pod for pod in pods if pod.node], [pod for pod in pods if not pod.node]
    return WaitingGang(title, tuple(bound), tuple(waiting), tuple(expected), tuple(whole))


def _kind_of_owner(pod: PodInfo, kind: str, name: str, objects: Objects, index: GangIndex) -> str | None:
    """Returns the kind as Kubernetes spells it, if the pod belongs to this owner at any level."""
    owners = [*owners_named_by(pod), *((link.owner.kind, link.owner.name) for link in chain_of(pod, objects))]
    if gang := index.of(pod):
        own_kind, _, own_name = gang.name.partition("/")
        owners += [(own_kind, own_name), *((owner.kind, owner.name) for owner in gang.owners)]
    return next((found for found, called in owners if called == name and is_kind(kind, found)), None)
