"""Creates a JobTransfer for a queued Job, after checking again that it is still wanted."""

from collections.abc import Callable

from reberth.api import names
from reberth.api.job_transfer import DECIDED, JobTransferSpec
from reberth.api.kinds import BALANCE_POLICY, JOB_TRANSFER
from reberth.kube.client.errors import Conflict, KubeError, NotFound
from reberth.kube.client.events import reference
from reberth.model.objects import Json, dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.balance_policy.candidate import OfferFacts
from reberth_controller.multicluster.balance_policy.history import Histories
from reberth_controller.multicluster.balance_policy.policy import ActiveCondition, Policy
from reberth_controller.multicluster.balance_policy.queue import QueuedJob
from reberth_controller.multicluster.balance_policy.targets import TargetCluster
from reberth_controller.multicluster.member.member import IncomingPods
from reberth_controller.multicluster.transfer.reconciler import TransferReconciler
from reberth_controller.runtime.context import Context

_AFTER_AN_ERROR = 5.0


class TransferCreator:
    def __init__(self, context: Context, transfers: TransferReconciler) -> None:
        self._context, self._clock, self._transfers = context, context.clock, transfers
        self._errors: dict[str, tuple[ActiveCondition, float]] = {}  # by the Job's UID, or by its namespace

    def recent_error(self, queued: QueuedJob) -> ActiveCondition | None:
        """Returns why a JobTransfer for this Job or its namespace could not be created just now."""
        errors = filter(None, map(self._errors.get, (queued.facts.namespace, queued.uid)))
        return next((why for why, until in errors if self._clock.monotonic() < until), None)

    async def send(
        self, queued: QueuedJob, target: TargetCluster, accepts: Callable[[OfferFacts], bool]
    ) -> bool:
        """Creates the Job's JobTransfer if, checked under the target's lock, it still fits. True if done."""
        member, name = target.member, queued.history.next_name()
        async with member.admission:
            found = await target.ask(queued.source, queued.job)
            try:
                if not (found and accepts(found.facts) and await self._is_still_wanted(queued, name)):
                    return False
                created = await self._context.api.create(JOB_TRANSFER, _body(queued, name, member.name))
            except KubeError as error:
                self._remember_error(queued, error)
                return False
            self._transfers.observe(JOB_TRANSFER, created, deleted=False)  # the watch may be slower
            uid = created["metadata"]["uid"]
            if self._transfers.by_uid[uid].status.phase not in DECIDED:
                member.incoming.setdefault(uid, IncomingPods(found.pods))
        about = reference(BALANCE_POLICY, queued.policy.name, queued.policy.uid)
        message = f"Created {JOB_TRANSFER.kind} {name} to send {queued} to {member.name}"
        self._context.events.report(about, "TransferCreated", message)
        return True

    async def _is_still_wanted(self, queued: QueuedJob, name: str) -> bool:
        """True unless the policy was edited or paused, or the Job started or sent, since the cycle began."""
        policy, source = queued.policy, queued.source
        body = await self._context.api.find(BALANCE_POLICY, policy.name)
        job, meta = source.cache.jobs.get(queued.uid), dig(body, "metadata", default={})
        if not (body and job) or (meta["uid"], meta["generation"]) != (policy.uid, policy.generation):
            return False
        pods = source.cache.pods_of(queued.uid)
        if Policy(body).why_inactive(self._clock.now()) or jobs.why_it_stays(job, pods):
            return False
        return Histories(self._transfers.by_uid.values()).of(source.name, job).next_name() == name

    def _remember_error(self, queued: QueuedJob, error: KubeError) -> None:
        key, namespace = queued.uid, queued.facts.namespace
        why = ActiveCondition("CannotCreate", f"Cannot create a JobTransfer for {queued}: {error}")
        if isinstance(error, NotFound) and error.message.startswith("namespaces "):
            lacks = f"{queued} waits in {queued.source.name}, but this cluster has no namespace {namespace}"
            why = ActiveCondition("NamespaceMissing", f"{lacks} for its JobTransfer. Create it.")
            key = namespace
        elif isinstance(error, Conflict):  # created after all, and the watch is about to show it
            why = ActiveCondition("Asking", f"The JobTransfer for {queued} exists already.")
        now = self._clock.monotonic()
        self._errors = {known: old for known, old in self._errors.items() if now < old[1]}
        self._errors[key] = why, now + _AFTER_AN_ERROR


def _body(queued: QueuedJob, name: str, target: str) -> Json:
    policy = queued.policy
    spec = JobTransferSpec(
        job=queued.facts.name,
        from_cluster=queued.source.name,
        to_cluster=target,
        mode=policy.spec.mode,
        start_timeout=policy.spec.start_timeout,
    )
    annotations = {names.POLICY_ANNOTATION: policy.name}
    metadata = {"name": name, "namespace": queued.facts.namespace, "annotations": annotations}
    return {"metadata": metadata, "spec": spec.to_json()}
