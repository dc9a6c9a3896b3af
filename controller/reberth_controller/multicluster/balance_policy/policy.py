"""A BalancePolicy, ready for use: which Jobs are its own, and what its status says."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.api import names
from reberth.api.balance_policy import ACTIVE, BalancePolicy
from reberth.api.base import epoch, timestamp
from reberth.model.objects import Json, dig
from reberth.planner.request import selector_of
from reberth_controller.multicluster.balance_policy.choice import Choice

TRANSFERRING = "Transferring"
_TOLD_FIRST = (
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


@dataclass(frozen=True)
class Standing:
    """The reason and the message of a policy's condition."""

    reason: str
    message: str


class Policy:
    def __init__(self, body: Json) -> None:
        """Raises ValidationError."""
        self.body = body
        resource = BalancePolicy.model_validate(body)
        self.name, self.uid, self.spec = resource.metadata.name, resource.metadata.uid, resource.spec
        self.generation = resource.metadata.generation
        self._status = resource.status
        self._selector = selector_of(self.spec.job_selector)
        self.choice: Choice | Standing
        try:
            self.choice = Choice(self.spec)
        except ValueError as error:
            self.choice = Standing("InvalidExpression", f"Its {error}")

    def selects(self, source: str, job: Json) -> bool:
        spec, meta = self.spec, job["metadata"]
        return (
            source in spec.from_clusters
            and (spec.namespaces is None or meta["namespace"] in spec.namespaces)
            and (self._selector is None or self._selector.matches(meta.get("labels") or {}))
        )

    def barred(self, now: float) -> Standing | None:
        if isinstance(self.choice, Standing):
            return self.choice
        if self.spec.suspend or "deletionTimestamp" in self.body["metadata"]:
            return Standing("Suspended", "It is suspended" if self.spec.suspend else "It is being deleted")
        if now < (until := _paused_until(self.body)):
            return Standing("Paused", f"`reberth cleanup` has paused it until {timestamp(until)}")
        return None

    def standing(self, in_flight: int, passed_over: Sequence[Standing], now: float) -> Standing:
        """`passed_over` says why Jobs were not sent, in the order of their turns."""
        if barred := self.barred(now):
            return barred
        sending = f"{in_flight} {'Job is' if in_flight == 1 else 'Jobs are'} being sent."
        if not passed_over:
            idle = Standing(
                "NoJobWaiting", f"No GPU Job that it selects has waited for {self.spec.pending_for}"
            )
            return Standing(TRANSFERRING, sending) if in_flight else idle
        first = min(passed_over, key=lambda why: _TOLD_FIRST.index(why.reason))
        more = f" (and {len(passed_over) - 1} more)" if len(passed_over) > 1 else ""
        message = first.message[:_LONGEST_MESSAGE] + more
        return (
            Standing(TRANSFERRING, f"{sending} {message}") if in_flight else Standing(first.reason, message)
        )

    def status(self, standing: Standing, now: float) -> Json:
        status, reason, message = self._status, standing.reason, standing.message
        status.message = message
        status.set_condition(
            ACTIVE, reason == TRANSFERRING, reason, message, generation=self.generation, now=now
        )
        return status.to_json()


def _paused_until(body: Json) -> float:
    try:
        return epoch(dig(body, "metadata", "annotations", names.PAUSED_UNTIL_ANNOTATION, default=""))
    except ValueError:
        return 0.0
