"""Decides which pod or gang a DefragPolicy should plan for next, or why none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reberth.api import names
from reberth.api.base import epoch, seconds, timestamp
from reberth.api.defrag_policy import DefragPolicy, DefragPolicySpec
from reberth.api.moves import Phase
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.wording import and_more
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.request import selector_of
from reberth.workloads.gangs.index import GangIndex
from reberth_controller.controllers.defrag_policy.cooldowns import is_within, moves_in_last_hour

DEFRAGMENTING = "Defragmenting"
MOST_IN_COOLDOWN = 700
"""So many of the longest names fit in a Defrag's annotation."""
AFTER_FAILURE = 900
_SHORTEST_DELAY, _LONGEST_DELAY = 10.0, 300.0
_UNWATCHED = 1800.0
"""Seconds until a failed attempt is retried with no change seen: only pods and nodes are watched."""


class PolicyState(NamedTuple):
    """The reason and the message of a DefragPolicy's condition Active: what it does, or why it is idle."""

    reason: str
    message: str


@dataclass(frozen=True)
class PlanAttempt:
    pod: PodInfo
    max_moves: int
    title: str
    """What messages call the pod, or its gang if it has one."""
    basis: object
    """Equal for two attempts if nothing that is watched, and bears on the plan, has changed in between."""


@dataclass(frozen=True)
class FailedAttempt:
    """Records why and when planning for a pod led to no Defrag, and how long to wait before a retry."""

    why: PolicyState
    basis: object
    at: float
    delay: float = _SHORTEST_DELAY

    def stands(self, basis: object, now: float) -> bool:
        return now < self.at + (_UNWATCHED if basis == self.basis else self.delay)

    def after(self, earlier: "FailedAttempt | None") -> "FailedAttempt":
        """Returns this attempt with twice the earlier one's delay, so that other pods get their turn."""
        delay = min(2 * earlier.delay, _LONGEST_DELAY) if earlier else self.delay
        return FailedAttempt(self.why, self.basis, self.at, delay)


@dataclass(frozen=True)
class PolicyInputs:
    ledger: Ledger
    now: float
    version: object = None
    """Changes whenever a pod, a node or a namespace's consent does."""
    in_cooldown: frozenset[str] = frozenset()
    unfinished: str | None = None
    """The name of a Defrag, anybody's, that has not ended."""
    paused_until: float = 0.0
    failed_attempts: Mapping[str, FailedAttempt] = field(default_factory=dict)
    """By the pod's UID."""
    operator_namespace: str = names.DEFAULT_NAMESPACE


def decide(policy: DefragPolicy, inputs: PolicyInputs) -> PlanAttempt | PolicyState:
    spec, now = policy.spec, inputs.now
    if barred := _barred(policy, inputs):
        return barred
    allowed = min(spec.max_moves, spec.max_moves_per_hour - moves_in_last_hour(policy, now))
    basis = inputs.version, inputs.in_cooldown, allowed
    lately = (past for past in policy.status.recent if is_within(past, AFTER_FAILURE, now))
    failed = {past.pod: past for past in lately if past.phase != Phase.SUCCEEDED}
    passed_over = []
    for pod, title, members in _by_gang(overdue(spec, inputs), inputs.ledger):
        if past := next((failed[member.key] for member in members if member.key in failed), None):
            again = f"It is tried again {AFTER_FAILURE // 60} minutes after that."
            message = f"Defrag {past.name} did not place {title}. {again}"
            passed_over.append(PolicyState("BackingOff", message))
        elif (earlier := inputs.failed_attempts.get(pod.uid)) and earlier.stands(basis, now):
            passed_over.append(earlier.why)
        else:
            return PlanAttempt(pod, allowed, title, basis)
    if not passed_over:
        return PolicyState("NoPodWaiting", f"No GPU pod that it selects has waited for {spec.pending_for}")
    first, more = passed_over[0], and_more(len(passed_over))
    return PolicyState(first.reason, f"{first.message}{more}") if more else first


def overdue(spec: DefragPolicySpec, inputs: PolicyInputs) -> list[PodInfo]:
    """Returns the policy's GPU pods pending too long, by priority and age, bar gated or nominated ones."""
    selector, latest = selector_of(spec.pod_selector), inputs.now - seconds(spec.pending_for)
    pods = (
        pod
        for pod in inputs.ledger.waiting.values()
        if not (pod.gates or pod.nominated or pod.terminating or is_hold(pod, inputs.operator_namespace))
        and inputs.ledger.wants_gpus(pod)
        and (spec.namespaces is None or pod.namespace in spec.namespaces)
        and (selector is None or selector.matches(pod.labels))
        and epoch(pod.created) <= latest
    )
    return sorted(pods, key=lambda pod: (-pod.priority, pod.created, pod.key))


def _by_gang(pods: Sequence[PodInfo], ledger: Ledger) -> Iterator[tuple[PodInfo, str, Sequence[PodInfo]]]:
    """Yields each lone pod and the first of each gang, with its title and members. A gang waits as one."""
    if not pods:
        return
    index, seen = GangIndex(ledger, Objects()), set()
    for pod in pods:
        if (gang := index.of(pod)) is None:
            yield pod, pod.key, [pod]
        elif gang.key not in seen:
            seen.add(gang.key)
            if not any(member.gates or (member.nominated and not member.node) for member in gang.members):
                yield pod, gang.title, gang.members


def _barred(policy: DefragPolicy, inputs: PolicyInputs) -> PolicyState | None:
    spec, now = policy.spec, inputs.now
    if past := next((past for past in policy.status.recent if past.finished_at is None), None):
        return PolicyState(DEFRAGMENTING, f"Defrag {past.name} is making room for {past.pod}")
    if spec.suspend or policy.metadata.deletion_timestamp:
        return PolicyState("Suspended", "It is suspended" if spec.suspend else "It is being deleted")
    if now < inputs.paused_until:
        until = timestamp(inputs.paused_until)
        return PolicyState("Paused", f"`reberth cleanup` has paused it until {until}")
    if closed := spec.window and spec.window.why_closed(now):
        return PolicyState(*closed)
    if (made := moves_in_last_hour(policy, now)) >= spec.max_moves_per_hour:
        message = f"Its moves in the last hour come to {made}; maxMovesPerHour is {spec.max_moves_per_hour}"
        return PolicyState("HourlyLimitReached", message)
    if (count := len(inputs.in_cooldown)) > MOST_IN_COOLDOWN:
        message = f"{count} workloads rest; the most is {MOST_IN_COOLDOWN}. Lower workloadRest."
        return PolicyState("TooManyResting", message)
    if inputs.unfinished:
        return PolicyState("Queued", f"Defrag {inputs.unfinished} has not ended")
    return None
