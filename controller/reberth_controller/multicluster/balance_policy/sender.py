"""Creates a JobTransfer, if all that led to it still holds."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from reberth.api import names
from reberth.api.job_transfer import DECIDED, JobTransferSpec
from reberth.kube.client.errors import Conflict, KubeError, NotFound
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import BALANCE_POLICY, JOB_TRANSFER
from reberth.model.objects import Json
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.balance_policy.candidate import JobFacts, OfferFacts
from reberth_controller.multicluster.balance_policy.history import Histories, History
from reberth_controller.multicluster.balance_policy.policy import Policy, Standing
from reberth_controller.multicluster.balance_policy.targets import Target, offer_facts
from reberth_controller.multicluster.member.member import Expected, Member
from reberth_controller.multicluster.transfer.transfers import Transfers
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_AFTER_AN_ERROR = 5.0


@dataclass(frozen=True)
class Waiting:
    """A Job whose turn has come."""

    policy: Policy
    source: Member
    job: Json
    facts: JobFacts

    @property
    def uid(self) -> str:
        return str(self.job["metadata"]["uid"])

    def __str__(self) -> str:
        return f"{self.facts.namespace}/{self.facts.name}"


class Sender:
    def __init__(self, cluster: Context, transfers: Transfers) -> None:
        self._cluster, self._transfers = cluster, transfers
        self._errors: dict[str, tuple[Standing, float]] = {}  # by the Job's UID, or by its namespace

    def recent_error(self, waiting: Waiting) -> Standing | None:
        why, until = self._errors.get(waiting.facts.namespace) or self._errors.get(waiting.uid) or (None, 0)
        return why if time.monotonic() < until else None

    def forget_old_errors(self) -> None:
        self._errors = {key: error for key, error in self._errors.items() if time.monotonic() < error[1]}

    async def send(
        self, waiting: Waiting, history: History, target: Target, accepts: Callable[[OfferFacts], bool]
    ) -> None:
        member, name = target.member, history.next_name()
        async with member.admission:
            found = await target.ask(waiting.source, waiting.job)
            try:
                if not (found and accepts(offer_facts(found)) and await self._still_stands(waiting, name)):
                    return
                created = await self._transfers.create(_body(waiting, name, member.name))
            except KubeError as error:
                self._note(waiting, error)
                return
            if created.status.phase not in DECIDED:
                member.expected.setdefault(created.metadata.uid, Expected(found.pods))
        target.sent += 1
        policy = waiting.policy
        message = f"Created {JOB_TRANSFER.kind} {name} to send {waiting} to {member.name}"
        log.info(message, extra={"resource": f"{BALANCE_POLICY.kind} {policy.name}"})
        self._cluster.events.post(
            reference(BALANCE_POLICY, policy.name, policy.uid), "TransferCreated", message
        )

    async def _still_stands(self, waiting: Waiting, name: str) -> bool:
        """While members were asked, the policy may have been edited or paused, or the Job started or sent."""
        policy, source = waiting.policy, waiting.source
        body = await self._cluster.api.find(BALANCE_POLICY, policy.name)
        live, job = body and Policy(body), source.jobs.get(waiting.uid)
        if not live or not job or (live.uid, live.generation) != (policy.uid, policy.generation):
            return False
        if live.barred(time.time()) or jobs.why_it_stays(job, source.pods_of(waiting.uid)):
            return False
        return Histories(self._transfers.all()).of(source.name, job).next_name() == name

    def _note(self, waiting: Waiting, error: KubeError) -> None:
        key, namespace = waiting.uid, waiting.facts.namespace
        why = Standing("CannotCreate", f"Cannot create a JobTransfer for {waiting}: {error}")
        if isinstance(error, NotFound) and error.message.startswith("namespaces "):
            lacks = f"{waiting} waits in {waiting.source.name}, but this cluster has no namespace {namespace}"
            key, why = namespace, Standing("NamespaceMissing", f"{lacks} for its JobTransfer. Create it.")
        elif isinstance(error, Conflict):  # created after all, and the watch is about to show it
            why = Standing("Asking", f"The JobTransfer for {waiting} exists already.")
        self._errors[key] = why, time.monotonic() + _AFTER_AN_ERROR


def _body(waiting: Waiting, name: str, target: str) -> Json:
    policy = waiting.policy
    spec = JobTransferSpec(
        job=waiting.facts.name,
        from_cluster=waiting.source.name,
        to_cluster=target,
        mode=policy.spec.mode,
        start_timeout=policy.spec.start_timeout,
    )
    annotations = {names.POLICY_ANNOTATION: policy.name}
    metadata = {"name": name, "namespace": waiting.facts.namespace, "annotations": annotations}
    return {"metadata": metadata, "spec": spec.to_json()}
