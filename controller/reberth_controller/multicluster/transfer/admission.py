"""The checks before a transfer touches anything."""

from collections.abc import Callable, Iterable

from reberth.api import names
from reberth.api.job_transfer import DECIDED, Clone, JobTransfer, Mode, TransferPhase
from reberth.api.member_cluster import LOCAL
from reberth.api.moves import Blocker
from reberth.kube.client.kinds import JOB
from reberth.model.decode import pod_from_json
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.member.member import Expected
from reberth_controller.multicluster.transfer.offer import Offer, offer
from reberth_controller.multicluster.transfer.original import annotation, suspended_for
from reberth_controller.multicluster.transfer.record import TransferRecord
from reberth_controller.multicluster.transfer.side import Look, Side
from reberth_controller.runtime.context import Context

_LONGEST_NAME = 63


def why_it_stays(look: Look) -> Blocker | None:
    title = "The Job {namespace}/{name}".format_map(look.job["metadata"])
    if suspended_for(look.job):
        if where := annotation(look.job, names.RUNS_ON_ANNOTATION):
            return Blocker(reason="AlreadyTransferred", message=f"{title} has gone to {where} already.")
        other = annotation(look.job, names.TRANSFER_ANNOTATION)
        return Blocker(reason="AnotherTransfer", message=f"{title} is being sent by the JobTransfer {other}.")
    blocker = jobs.why_it_stays(look.job, map(pod_from_json, look.pods))
    if blocker is None and look.has_had_a_node:
        return Blocker(reason="AlreadyStarted", message=f"{title} has started, and stays where it is.")
    return blocker


class Admission:
    def __init__(
        self,
        cluster: Context,
        record: TransferRecord,
        source: Side,
        target: Side,
        everyone: Callable[[], Iterable[JobTransfer]],
    ) -> None:
        self._cluster, self._record, self._everyone = cluster, record, everyone
        self._source, self._target = source, target

    def permission(self) -> Blocker | None:
        """Comes first, so that a user learns nothing of a cluster that is closed to them."""
        namespace = self._record.namespace
        for side in (self._source, self._target):
            if (member := side.known) is None:
                message = f"There is no MemberCluster {side.name}. See `kubectl get memberclusters`."
                return Blocker(reason="ClusterNotFound", message=message)
            if not (member.spec.allows(namespace) or (side is self._source and side.name == LOCAL)):
                message = f"The MemberCluster {side.name} does not list {namespace} in spec.namespaces."
                return Blocker(reason="NamespaceNotAllowed", message=f"{message} Ask its admin.")
        return None

    async def offer(self, look: Look) -> Offer | Blocker:
        """An offer is counted among the target's transfers in flight."""
        uid = self._record.uid
        with self._target.talking() as target:
            async with target.admission:
                answer = await offer(self._cluster, look.member, target, look.job, transfer_uid=uid)
                if isinstance(answer, Offer):
                    target.expected[uid] = Expected(answer.pods)
        return answer

    async def name_clone(self, found: Offer) -> Clone | Blocker:
        """The original's name where it is free. Pods with a subdomain find each other by it."""
        namespace, name = found.clone["metadata"]["namespace"], self._record.spec.job
        with self._target.talking() as target:
            taken = await target.api.exists(JOB, name, namespace)
        wanted = Clone(namespace=namespace, name=name)
        taken |= any(_place(o) == (self._target.name, namespace, name) for o in self._at_work())
        if taken and dig(found.clone, "spec", "template", "spec", "subdomain"):
            message = (
                f"{self._target.name} has a Job {namespace}/{name}, and the pods' host names need that name."
            )
            return Blocker(reason="NameTaken", message=f"{message} Delete that Job, or rename this one.")
        if taken:
            wanted.name = f"{name[: _LONGEST_NAME - 12].rstrip('.-')}-{self._record.uid[:5]}"
        return wanted

    def rival(self) -> Blocker | None:
        """Only competing clones, each in a cluster of its own, can be in flight together."""
        spec, job_uid = self._record.spec, self._record.status.job_uid
        for other in self._at_work():
            together = (
                spec.mode == other.spec.mode == Mode.COMPETE and spec.to_cluster != other.spec.to_cluster
            )
            if other.status.job_uid == job_uid and not together:
                message = f"The JobTransfer {other.metadata.name} is sending this Job already."
                return Blocker(reason="AnotherTransfer", message=message)
        return None

    def _at_work(self) -> list[JobTransfer]:
        idle = (None, TransferPhase.PENDING, *DECIDED)
        return [other for other in self._everyone() if other.status.phase not in idle]


def _place(transfer: JobTransfer) -> tuple[str, str, str] | None:
    clone = transfer.status.clone
    return (transfer.spec.to_cluster, clone.namespace, clone.name) if clone else None
