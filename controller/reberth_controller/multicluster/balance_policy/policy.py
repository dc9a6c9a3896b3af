"""Reads a BalancePolicy: which Jobs it selects, whether it is active, and what its status says."""

from collections.abc import Sequence
from typing import NamedTuple

from reberth.api.balance_policy import ACTIVE, BalancePolicy
from reberth.api.base import paused_until, timestamp
from reberth.model.objects import Json
from reberth.model.wording import and_more
from reberth.planner.request import selector_of
from reberth_controller.multicluster.balance_policy.choice import Choice

TRANSFERRING = "Transferring"
_REASONS_BY_URGENCY = (
    "UnknownMember",
    "SourceUnreachable",
    "NamespaceMissing",
    "CannotCreate",
    "ExpressionFailed",
    "NoCluster",
    "Asking",
    "NamespaceNotAllowed",
    "TransferLimitReached",
    "NotCongested",
    "OtherPolicy",
    "JobStays",
)
_LONGEST_MESSAGE = 1024


class ActiveCondition(NamedTuple):
    """The reason and the message of a policy's condition Active."""

    reason: str
    message: str


class Policy:
    def __init__(self, body: Json) -> None:
        self.body = body
        resource = BalancePolicy.model_validate(body)
        self.name, self.uid, self.spec = resource.metadata.name, resource.metadata.uid, resource.spec
        self.generation = resource.metadata.generation
        self._status = resource.status
        self._selector = selector_of(self.spec.job_selector)
        self.choice: Choice | ActiveCondition
        try:
            self.choice = Choice(self.spec)
        except ValueError as error:
            self.choice = ActiveCondition("InvalidExpression", f"Its {error}")

    def selects(self, source: str, job: Json) -> bool:
        spec, meta = self.spec, job["metadata"]
        return (
            source in spec.from_clusters
            and (spec.namespaces is None or meta["namespace"] in spec.namespaces)
            and (self._selector is None or self._selector.matches(meta.get("labels") or {}))
        )

    def why_inactive(self, now: float) -> ActiveCondition | None:
        if isinstance(self.choice, ActiveCondition):
            return self.choice
        if self.spec.suspend or "deletionTimestamp" in self.body["metadata"]:
            message = "It is suspended" if self.spec.suspend else "It is being deleted"
            return ActiveCondition("Suspended", message)
        if now < (until := paused_until(self.body)):
            return ActiveCondition("Paused", f"`reberth cleanup` has paused it until {timestamp(until)}")
        return None

    def status(self, in_flight: int, skipped: Sequence[ActiveCondition], now: float) -> Json:
        """Returns the status to store. `skipped` says why Jobs were not sent, in the queue's order."""
        status = self._status
        reason, status.message = self.why_inactive(now) or self._summarise(in_flight, skipped)
        active = reason == TRANSFERRING
        status.set_condition(ACTIVE, active, reason, status.message, generation=self.generation, now=now)
        return status.to_json()

    def _summarise(self, in_flight: int, skipped: Sequence[ActiveCondition]) -> ActiveCondition:
        reason, message = "NoJobWaiting", ""
        if skipped:
            reason, message = min(skipped, key=lambda why: _REASONS_BY_URGENCY.index(why.reason))
            message = message[:_LONGEST_MESSAGE] + and_more(len(skipped))
        if in_flight:
            sending = f"{in_flight} {'Job is' if in_flight == 1 else 'Jobs are'} being sent."
            return ActiveCondition(TRANSFERRING, f"{sending} {message}" if skipped else sending)
        idle = f"No GPU Job that it selects has waited for {self.spec.pending_for}"
        return ActiveCondition(reason, message or idle)
