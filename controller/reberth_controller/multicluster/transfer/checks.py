"""The checks that a transfer must pass before it changes anything."""

from collections.abc import Iterable

from reberth.api import names
from reberth.api.job_transfer import DECIDED, CloneStatus, JobTransfer, Mode, TransferPhase
from reberth.api.kinds import JOB
from reberth.api.member_cluster import LOCAL
from reberth.api.moves import Blocker
from reberth.kube.client.api import Json
from reberth.model.decode import pod_from_json
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.tokens import accepts_tokens, tokens_of
from reberth_controller.multicluster.transfer.job_client import JobClient, JobState
from reberth_controller.multicluster.transfer.original import annotation, suspended_for
from reberth_controller.multicluster.transfer.record import TransferRecord

_LONGEST_NAME = 63
_NOT_IN_FLIGHT = (None, TransferPhase.PENDING, *DECIDED)


def why_it_stays(state: JobState) -> Blocker | None:
    """Returns why the Job may not be sent to another cluster, such as that it has started, or None."""
    title = "The Job {namespace}/{name}".format_map(state.job["metadata"])
    if suspended_for(state.job):
        if where := annotation(state.job, names.RUNS_ON_ANNOTATION):
            return Blocker(reason="AlreadyTransferred", message=f"{title} has gone to {where} already.")
        other = annotation(state.job, names.TRANSFER_ANNOTATION)
        return Blocker(reason="AnotherTransfer", message=f"{title} is being sent by the JobTransfer {other}.")
    blocker = jobs.why_it_stays(state.job, map(pod_from_json, state.pods))
    if blocker is None and state.has_had_a_node:
        return Blocker(reason="AlreadyStarted", message=f"{title} has started, and stays where it is.")
    return blocker


async def why_not_allowed(record: TransferRecord, original: JobClient, clone: JobClient) -> Blocker | None:
    """Returns a blocker unless both members exist and allow the namespace. Run it first, to leak nothing."""
    if why := why_not_a_source(original.member, original.cluster, record.namespace):
        return why
    if (target := clone.member) is None:
        source = "" if original.cluster == LOCAL else f" --from {original.cluster}"
        command = f"reberth transfer {record.spec.job} -n {record.namespace}{source}"
        return _cluster_not_found(clone.cluster, f"`{command}` lists the choices.")
    if not record.status.own_token:
        if target.spec.allows(record.namespace):
            return None
        tokens = await tokens_of(record.context, record.namespace)
        return not_listed(target, record.namespace, accepts_tokens(target, tokens))
    if target.accepts_tokens:
        return None
    message = f"The MemberCluster {target.name} no longer takes a namespace's own token. Ask its admin."
    return Blocker(reason="NamespaceNotAllowed", message=message)


def why_not_a_source(member: Member | None, cluster: str, namespace: str) -> Blocker | None:
    """Returns a blocker unless the namespace's Jobs may be taken from the member. No token allows that."""
    if member is None:
        return _cluster_not_found(cluster, "Ask an admin for the name of the Job's cluster.")
    return None if cluster == LOCAL or member.spec.allows(namespace) else not_listed(member, namespace, False)


def not_listed(member: Member, namespace: str, token_would_do: bool) -> Blocker:
    message = f"The MemberCluster {member.name} does not list {namespace} in spec.namespaces."
    way_out = (
        "Ask its admin, or add the namespace's own token for it." if token_would_do else "Ask its admin."
    )
    return Blocker(reason="NamespaceNotAllowed", message=f"{message} {way_out}")


def job_not_found(namespace: str, name: str, cluster: str) -> Blocker:
    return Blocker(reason="JobNotFound", message=f"There is no Job {namespace}/{name} in {cluster}.")


def being_sent_by(other: JobTransfer) -> Blocker:
    message = f"The JobTransfer {other.metadata.name} is sending this Job already."
    return Blocker(reason="AnotherTransfer", message=message)


def _cluster_not_found(cluster: str, way_out: str) -> Blocker:
    return Blocker(reason="ClusterNotFound", message=f"There is no MemberCluster {cluster}. {way_out}")


def conflicting_transfer(record: TransferRecord, transfers: Iterable[JobTransfer]) -> Blocker | None:
    """Returns a blocker if the Job is being sent already, unless both compete in different clusters."""
    spec, place = record.spec, (record.spec.from_cluster, record.namespace, record.spec.job)
    for other in (other for other in transfers if other.status.phase not in _NOT_IN_FLIGHT):
        together = spec.mode == other.spec.mode == Mode.COMPETE and spec.to_cluster != other.spec.to_cluster
        namesake = place == (other.spec.from_cluster, other.metadata.namespace, other.spec.job)
        uid = other.status.job_uid  # an unreadable transfer may have none
        if (uid == record.status.job_uid if uid else namesake) and not together:
            return being_sent_by(other)
    return None


async def name_clone(
    record: TransferRecord, clone: JobClient, body: Json, transfers: Iterable[JobTransfer]
) -> CloneStatus | Blocker:
    """Names the clone after its Job, with a suffix if taken. Then a Job with a subdomain gets a blocker."""
    namespace, name = body["metadata"]["namespace"], record.spec.job
    async with clone.client() as api:
        taken = await api.exists(JOB, name, namespace)
    others = (t.status for t in transfers if t.spec.to_cluster == clone.cluster)
    clones = (other.clone for other in others if other.clone and other.phase not in _NOT_IN_FLIGHT)
    if taken or any((other.namespace, other.name) == (namespace, name) for other in clones):
        if why := if_name_is_taken(clone.cluster, body, name):
            return why
        name = f"{name[: _LONGEST_NAME - 12].rstrip('.-')}-{record.uid[:5]}"
    return CloneStatus(namespace=namespace, name=name)


def if_name_is_taken(cluster: str, clone: Json, name: str) -> Blocker | None:
    """Returns the blocker that applies if another Job has the name, or None if the clone can take another."""
    if not dig(clone, "spec", "template", "spec", "subdomain"):
        return None
    namespace = clone["metadata"]["namespace"]
    message = f"{cluster} has a Job {namespace}/{name}, and the pods' host names need that name."
    return Blocker(reason="NameTaken", message=f"{message} Delete that Job, or rename this one.")
