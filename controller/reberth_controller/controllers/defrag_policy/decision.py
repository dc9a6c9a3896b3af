"""Which pod a policy should plan for next, or why none."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reberth.api import names
from reberth.api.base import epoch, seconds, timestamp
from reberth.api.defrag_policy import DefragPolicy, DefragPolicySpec
from reberth.api.moves import Phase
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.model.resources import is_gpu
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.request import selector_of
from reberth_controller.controllers.defrag_policy.cooldowns import is_within, moves_in_last_hour
from reberth_controller.controllers.defrag_policy.window import is_open

DEFRAGMENTING = "Defragmenting"
MOST_RESTING = 700
"""So many of the longest names fit in a Defrag's annotation."""
AFTER_FAILURE = 900
_SHORTEST_REST, _LONGEST_REST = 10.0, 300.0
_UNWATCHED = 1800.0
"""Budgets, owners and claims can change unseen, so no answer stands for longer."""


@dataclass(frozen=True)
class Standing:
    """The reason and the message of a policy's condition."""

    reason: str
    message: str


@dataclass(frozen=True)
class Attempt:
    pod: PodInfo
    max_moves: int
    basis: object
    """Equal for two attempts if nothing that is watched, and bears on the plan, has changed in between."""


@dataclass(frozen=True)
class Fruitless:
    """An attempt that led to no Defrag."""

    why: Standing
    basis: object
    at: float
    rest: float = _SHORTEST_REST

    def stands(self, basis: object, now: float) -> bool:
        return now < self.at + (_UNWATCHED if basis == self.basis else self.rest)

    def after(self, earlier: "Fruitless | None") -> "Fruitless":
        """A busy cluster always changes. The growing rest lets the pods further back have their turn."""
        rest = min(2 * earlier.rest, _LONGEST_REST) if earlier else self.rest
        return Fruitless(self.why, self.basis, self.at, rest)


@dataclass(frozen=True)
class Situation:
    ledger: Ledger
    now: float
    version: object = None
    """Changes whenever a pod, a node or a namespace's consent does."""
    resting: frozenset[str] = frozenset()
    unfinished: str | None = None
    """The name of a Defrag, anybody's, that has not ended."""
    paused_until: float = 0.0
    fruitless: Mapping[str, Fruitless] = field(default_factory=dict)
    """By the pod's UID."""
    operator_namespace: str = names.DEFAULT_NAMESPACE


def decide(policy: DefragPolicy, situation: Situation) -> Attempt | Standing:
    spec, now = policy.spec, situation.now
    if barred := _barred(policy, situation):
        return barred
    allowed = min(spec.max_moves, spec.max_moves_per_hour - moves_in_last_hour(policy, now))
    basis = situation.version, situation.resting, allowed
    failed = {
        past.pod: past
        for past in policy.status.recent
        if past.phase != Phase.SUCCEEDED and is_within(past, AFTER_FAILURE, now)
    }
    passed_over = []
    for pod in overdue(spec, situation):
        if past := failed.get(pod.key):
            again = f"It is tried again {AFTER_FAILURE // 60} minutes after that."
            passed_over.append(Standing("BackingOff", f"Defrag {past.name} did not place {pod.key}. {again}"))
        elif (earlier := situation.fruitless.get(pod.uid)) and earlier.stands(basis, now):
            passed_over.append(earlier.why)
        else:
            return Attempt(pod, allowed, basis)
    if not passed_over:
        return Standing("NoPodWaiting", f"No GPU pod that it selects has waited for {spec.pending_for}")
    first, more = passed_over[0], len(passed_over) - 1
    return Standing(first.reason, f"{first.message} (and {more} more)") if more else first


def overdue(spec: DefragPolicySpec, situation: Situation) -> list[PodInfo]:
    """Highest priority first, then oldest. A gated pod wants no room yet, and a nominated one has some."""
    selector, latest = selector_of(spec.pod_selector), situation.now - seconds(spec.pending_for)
    pods = (
        pod
        for pod in situation.ledger.waiting.values()
        if not (pod.gates or pod.nominated or pod.terminating or is_hold(pod, situation.operator_namespace))
        and any(map(is_gpu, pod.requests))
        and (spec.namespaces is None or pod.namespace in spec.namespaces)
        and (selector is None or selector.matches(pod.labels))
        and epoch(pod.created) <= latest
    )
    return sorted(pods, key=lambda pod: (-pod.priority, pod.created, pod.key))


def _barred(policy: DefragPolicy, situation: Situation) -> Standing | None:
    spec, now = policy.spec, situation.now
    if past := next((past for past in policy.status.recent if past.finished_at is None), None):
        return Standing(DEFRAGMENTING, f"Defrag {past.name} is making room for {past.pod}")
    if spec.suspend or policy.metadata.deletion_timestamp:
        return Standing("Suspended", "It is suspended" if spec.suspend else "It is being deleted")
    if now < situation.paused_until:
        return Standing(
            "Paused", f"`reberth cleanup` has paused it until {timestamp(situation.paused_until)}"
        )
    if window := spec.window:
        try:
            if not is_open(window, now):
                days = f"on {', '.join(window.days)}" if window.days else "every day"
                return Standing("OutsideWindow", f"It opens at {window.start} {window.time_zone}, {days}")
        except (LookupError, ValueError, OSError):
            message = f"There is no time zone {window.time_zone}. Use an IANA name, such as Europe/Berlin."
            return Standing("UnknownTimeZone", message)
    if (made := moves_in_last_hour(policy, now)) >= spec.max_moves_per_hour:
        message = f"Its moves in the last hour come to {made}; maxMovesPerHour is {spec.max_moves_per_hour}"
        return Standing("HourlyLimitReached", message)
    if len(situation.resting) > MOST_RESTING:
        message = f"{len(situation.resting)} workloads rest; the most is {MOST_RESTING}. Lower workloadRest."
        return Standing("TooManyResting", message)
    if situation.unfinished:
        return Standing("Queued", f"Defrag {situation.unfinished} has not ended")
    return None
