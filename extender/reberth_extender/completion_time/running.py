"""Estimates when the running pods that stated a duration will end."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf

from reberth.api.base import epoch
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.scoring.completion import next_recheck, remaining
from reberth.placement.speeds import duration_at, expected_duration
from reberth_extender.completion_time.forecast import Occupant
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models.profiles import Profiles


@dataclass(slots=True)
class _Run:
    pod: PodInfo
    node: str
    since: float
    stated: float
    expected: float | None = None
    """Its duration on its node's model of GPU, computed when first needed."""


class RunningPods:
    def __init__(self, ledger: Ledger, profiles: Profiles, events: PodEvents) -> None:
        self._ledger, self._profiles, self._events = ledger, profiles, events
        self._runs: dict[str, _Run] = {}

    def note(self, pod: PodInfo, now: float) -> bool:
        """Records a pod's latest state. Returns True if its earlier estimate no longer holds."""
        old = self._runs.pop(pod.uid, None)
        has_gpus = any(map(pod.requests.get, self._ledger.gpu_resources))
        with suppress(ValueError):
            if has_gpus and pod.node and not pod.finished and (stated := expected_duration(pod)):
                since = old.since if old else now
                # The kubelet's time is rounded down to the second, so ours is the better if they agree.
                if pod.started and not 0 <= since - (started := epoch(pod.started)) < 1:
                    since = started
                self._runs[pod.uid] = _Run(pod, pod.node, since, stated)
                return old is not None and old.stated != stated
        return old is not None

    def forget(self, uid: str) -> None:
        self._runs.pop(uid, None)

    def speeds_changed(self) -> None:
        for run in self._runs.values():
            run.expected = None

    def node_changed(self, name: str) -> None:
        for uid in self._ledger.pods_on(name):
            if run := self._runs.get(uid):
                run.expected = None

    def occupants(self, now: float) -> Iterator[Occupant]:
        for run in self._runs.values():
            left = remaining(self._expected(run), max(now - run.since, 0))
            if left == inf:
                message = "It has run for three times its expected duration. No pod waits for its GPUs now."
                self._events.post_once(run.pod, "DurationExceeded", message)
            yield Occupant(run.pod, run.node, left, counted=True)

    def next_recheck(self, now: float) -> float:
        rechecks = (next_recheck(self._expected(run), now - run.since) for run in self._runs.values())
        return now + min(rechecks, default=inf)

    def _expected(self, run: _Run) -> float:
        if run.expected is None:
            slot, profile = self._ledger.slots.get(run.node), self._profiles.of(run.pod)
            speed = profile.guess_on(self._ledger.model_of(slot.node)) if slot and profile else 1.0
            run.expected = duration_at(run.stated, speed or 1.0)
        return run.expected
