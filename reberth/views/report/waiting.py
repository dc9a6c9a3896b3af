"""Finds the waiting GPU pods and gangs that have room, all together: each takes its room from the rest."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from msgspec.structs import replace as changed

from reberth.model.pod import PodInfo
from reberth.placement.rules.misfit import shortfall
from reberth.placement.snapshot import Snapshot
from reberth.placement.waiting import waiting_gpu_pods
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.waiting_pod import why_not_scheduled
from reberth.planner.result import Plan
from reberth.planner.waiting_gang.members import WaitingGang, of_gang
from reberth.views.report.result import Start
from reberth.views.report.trials import Trial

_SECONDS_FOR_A_GANG = 0.25


class Queue:
    """The waiting pods and gangs in a scheduler's order: by priority, and then the oldest first."""

    def __init__(self, trial: Trial) -> None:
        """The trial's request is a Defrag's that allows no move."""
        self._trial, ledger = trial, trial.ledger
        self.units: dict[str, PodInfo | WaitingGang] = {}
        for pod in sorted(waiting_gpu_pods(ledger), key=lambda pod: -pod.priority):
            if (gang := trial.gangs.of(pod)) is None:
                self.units[f"Pod {pod.key}"] = pod
            elif gang.title not in self.units:
                self.units[gang.title] = of_gang(gang, ledger, trial.objects, trial.gangs)

    def starts(self, after: Plan | None) -> Iterator[Start]:
        """Yields those that have room once the plan is carried out. One that has none holds up no other."""
        if not self.units:
            return
        snapshot = self._trial.snapshot()
        snapshot.honour_nominations()
        for move in after.moves if after else ():
            snapshot.remove(move.pod.uid)
            if move.replacement and move.target:
                snapshot.put(changed(move.replacement, node=move.target))
        room = _Room(snapshot, self._trial)
        for name, unit in self.units.items():
            if pods := room.for_pod(unit) if isinstance(unit, PodInfo) else room.for_gang(unit):
                for pod in pods:
                    snapshot.put(pod)
                gpus = sum(snapshot.ledger.gpus(pod.requests) for pod in pods)
                yield Start(name, len(pods), gpus, tuple(sorted({pod.node or "" for pod in pods})))


class _Room:
    """Gives waiting pods nodes in a snapshot in which room only shrinks."""

    def __init__(self, snapshot: Snapshot, trial: Trial) -> None:
        self._snapshot, self._trial, self._targets = snapshot, trial, Targets(snapshot, trial.request)
        self._roomy: dict[Hashable, Sequence[int]] = {}

    def for_pod(self, pod: PodInfo) -> Sequence[PodInfo]:
        """Returns the pod on the node that has room for it and the fewest GPUs free, if any has."""
        snapshot, targets = self._snapshot, self._targets
        if pod.nominated:
            return [changed(pod, node=pod.nominated)]
        nodes = sorted(self._with_room(pod), key=lambda index: snapshot.ledger.gpus(targets.slot(index).free))
        if not nodes or why_not_scheduled(pod, snapshot, self._trial.request.now) or snapshot.unmodelled(pod):
            return []
        fitting = (name for index in nodes if not snapshot.misfit(pod, name := targets.names[index]))
        return [changed(pod, node=node)] if (node := next(fitting, None)) else []

    def for_gang(self, gang: WaitingGang) -> Sequence[PodInfo]:
        """Returns the gang's pods on the nodes that a Defrag with no move would give them, or none."""
        ledger = self._snapshot.ledger
        if all(pod.nominated for pod in gang.unplaced):
            return [changed(pod, node=pod.nominated) for pod in gang.unplaced]
        roomy = [self._with_room(pod) for pod in gang.unplaced if not pod.nominated]
        free = sum(ledger.gpus(self._targets.slot(index).free) for index in set[int]().union(*roomy))
        if not all(roomy) or free < sum(ledger.gpus(p.requests) for p in gang.unplaced if not p.nominated):
            return []
        request = replace(self._trial.request, room_for=gang.waiting[0].key, assume_consent=False)
        answer = replace(self._trial, ledger=ledger, request=request).plan(_SECONDS_FOR_A_GANG).answer
        return answer.arrivals if isinstance(answer, Plan) else []

    def _with_room(self, pod: PodInfo) -> Sequence[int]:
        allowed = self._targets.allowed(pod)
        kind = allowed, frozenset(pod.requests.items())
        nodes = self._roomy[kind] if kind in self._roomy else sorted(allowed)
        self._roomy[kind] = [i for i in nodes if not shortfall(pod.requests, self._targets.slot(i).free)]
        return self._roomy[kind]
