"""Checks that ResourceQuotas admit each replacement: after its old pod has gone, or in a surge beside it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.decode import pod_from_json
from reberth.model.objects import Json, dig
from reberth.model.pod import PodInfo
from reberth.model.resources import describe
from reberth.planner.eligibility.admission.denials import or_give_up
from reberth.planner.eligibility.admission.manifests import running_manifest
from reberth.planner.eligibility.admission.quota_usage import (
    covers,
    device_usage,
    hard_limits,
    shown,
    standing,
    unstated,
    usage_of,
)
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.surge import OR_EVICT_FIRST
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.creation import exceeded_quota
from reberth.workloads.owners import chain_of, source_of, workloads_of


class _Charge(NamedTuple):
    """What a move's old pod, and its replacement, count under one key of a quota."""

    move: PlannedMove
    old: int
    new: int


def review_quotas(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    """Blocks the moves that a ResourceQuota rules out, and sequences surges that it cannot admit at once."""
    by_namespace = defaultdict(list)
    for move in (move for move in moves if move.evicts):
        by_namespace[move.pod.namespace].append(move)
    blockers: dict[tuple[str | None, str | None], Blocker] = {}
    for namespace, group in by_namespace.items():
        for _, quota in sorted(context.snapshot.objects.all("ResourceQuota", namespace).items()):
            for found in _QuotaReview(quota, group, context).blockers():
                blockers.setdefault((found.namespace, found.pod), found)
    context.blockers += blockers.values()


class _QuotaReview:
    """Sets one namespace's moves against one of its ResourceQuotas."""

    def __init__(self, quota: Json, moves: Sequence[PlannedMove], context: ReviewContext) -> None:
        self._quota, self._name, self._moves, self._context = quota, quota["metadata"]["name"], moves, context
        self._objects, self._namespace = context.snapshot.objects, moves[0].pod.namespace
        self._neighbours = context.snapshot.ledger.pods_in(self._namespace).values()
        self._usages: dict[Hashable, dict[str, int]] = {}

    def blockers(self) -> Iterator[Blocker]:
        charges, hard = defaultdict(list), hard_limits(self._quota)
        known: dict[Hashable, tuple[dict[str, int], str | None]] = {}
        for move in self._moves:
            if move.replacement is None:
                continue
            if (alike := (source_of(move.pod), *move.replacement.requests.items())) not in known:
                known[alike] = self._of_replacement(move.pod, move.replacement)
            (new, lacking), old = known[alike], self._of_running(move.pod)
            if lacking:
                cause = f"ResourceQuota {self._name} demands {lacking}"
                own = (new.without_injected() for new in self._context.new_pods(move.pod))
                way_out = "Set that in the template, or give the namespace a LimitRange with a default."
                if not any(unstated(self._quota, spec) for spec in own):
                    way_out = "That container is injected, so give the namespace a LimitRange with a default."
                yield self._blocker(move, f"{cause}. {way_out}")
            for key in hard.keys() & {*old, *new}:
                charges[key].append(_Charge(move, old.get(key, 0), new.get(key, 0)))
        for key, charged in sorted(charges.items()):
            yield from self._evicted_first(key, [charge for charge in charged if not charge.move.surge])
            yield from self._surges(key, [charge for charge in charged if charge.move.surge and charge.new])

    def _evicted_first(self, key: str, charges: list[_Charge]) -> Iterator[Blocker]:
        _, hard, used = self._standing(key)
        growth = sum(max(new - min(old, used), 0) for _, old, new in charges)
        if used + growth <= hard:
            if full := [move for move, _, new in charges if new and used + new > hard]:
                self._warn_of_rivals(full)
            return
        level = used - self._given_back(key)
        enough = level + growth
        # Those that shrink come first: what they give back is there for the others.
        for move, old, new in sorted(charges, key=lambda charge: charge.new - charge.old):
            others = max(level - old, 0)
            if not new or others + new <= hard:
                level = others + new
                continue
            yield self._blocker(
                move,
                f"ResourceQuota {self._name} allows {shown(key, hard)} of {key}, other pods would still use "
                f"{shown(key, others)}, and its replacement needs {shown(key, new)}. "
                f"Raise the quota to {shown(key, max(enough, others + new))}, or remove other pods.",
            )

    def _surges(self, key: str, charges: list[_Charge]) -> Iterator[Blocker]:
        resource, hard, used = self._standing(key)
        for move, _, new in charges:
            if used + new > hard:
                message = (
                    f"needs {describe(resource, new)} more of ResourceQuota {self._name} while its "
                    f"replacement starts, and {key} is at {shown(key, used)} of {shown(key, hard)}. "
                    f"Raise the quota{'.' if used > hard else f', {OR_EVICT_FIRST}'}"
                )
                yield blocker(move.pod, Reason.SURGE_QUOTA, message)
        if charges and used + sum(charge.new for charge in charges) > hard:
            self._context.queues.append([charge.move for charge in charges])

    def _warn_of_rivals(self, moves: list[PlannedMove]) -> None:
        """Warns if the quota is full and has refused another workload, which may take what a move frees."""
        own = {str(workload) for move in moves for workload in workloads_of(move.pod)}
        for event in self._objects.all("Event", self._namespace).values():
            rival = f"{dig(event, 'involvedObject', 'kind')}/{dig(event, 'involvedObject', 'name')}"
            refused = exceeded_quota(event.get("message") or "")
            if refused and refused.name == self._name and rival not in own:
                self._context.warnings.append(
                    f"ResourceQuota {self._namespace}/{self._name} is full, and has refused a pod of "
                    f"{rival.replace('/', ' ')}, which may take a moved pod's share. Raise the quota."
                )
                return

    def _standing(self, key: str) -> tuple[str, int, int]:
        resource, hard, used = standing(self._quota, key)
        if dig(self._quota, "status", "used", key) is None:  # a new quota, or one written by hand
            used = sum(self._of_running(pod).get(key, 0) for pod in self._neighbours if not pod.finished)
        return resource, hard, used

    def _given_back(self, key: str) -> int:
        """Returns how much is used by pods that are leaving, and that nothing will create again."""
        deleted = [move.pod for move in self._moves if move.action == Action.EVICT and not move.pod.owner]
        ending = [pod for pod in self._neighbours if pod.terminating and not self._is_owed(pod)]
        return sum(self._of_running(pod).get(key, 0) for pod in deleted + ending if not pod.finished)

    def _is_owed(self, pod: PodInfo) -> bool:
        """True if the pod's controller is known to want another in its place."""
        for own in chain_of(pod, self._objects)[:1]:
            if own.adapter and own.body and not dig(own.body, "metadata", "deletionTimestamp"):
                live = [
                    p for p in self._neighbours if p.owner == pod.owner and not (p.terminating or p.finished)
                ]
                return own.adapter.owes_pod(own.body, live, pod.name)
        return False

    def _usage_of(self, pod: PodInfo, spec: Json) -> dict[str, int]:
        return usage_of(pod, spec) | device_usage(pod, self._context.snapshot.ledger.dra)

    def _of_running(self, pod: PodInfo) -> dict[str, int]:
        if (alike := (source_of(pod), pod.has_extended_claim, *pod.requests.items())) not in self._usages:
            spec = dig(running_manifest(pod, self._objects), "spec")
            spec = spec or next((new.spec for new in self._context.new_pods(pod)), {})
            self._usages[alike] = self._usage_of(pod, spec) if covers(self._quota, pod, spec) else {}
        return self._usages[alike]

    def _of_replacement(self, pod: PodInfo, expected: PodInfo) -> tuple[dict[str, int], str | None]:
        """Returns the most that the replacement may be charged, and anything demanded that it lacks."""
        most: dict[str, int] = {}
        lacking = None
        # Without the running pod's manifest, only its total shows what admission added.
        floor = {} if running_manifest(pod, self._objects) else expected.own_requests
        for spec in [new.spec for new in self._context.new_pods(pod)] or [{}]:
            stated = pod_from_json({"spec": spec}).requests
            new = replace(
                expected.without_devices(),
                requests={**stated, **{k: n for k, n in floor.items() if n > stated.get(k, 0)}},
            )
            if covers(self._quota, new, spec):
                most |= {key: n for key, n in self._usage_of(new, spec).items() if n > most.get(key, 0)}
                lacking = lacking or unstated(self._quota, spec)
        return most, lacking

    def _blocker(self, move: PlannedMove, why: str) -> Blocker:
        message = f"would not be replaced: {why}{or_give_up(move, self._context)}"
        return blocker(move.pod, Reason.REPLACEMENT_QUOTA, message)
