"""Queues the Jobs that have waited long enough, by priority and age, and notes why others are skipped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from reberth.api.base import epoch, seconds
from reberth.api.job_transfer import DECIDED, JobTransfer
from reberth.model.objects import Json
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.balance_policy.candidate import JobFacts
from reberth_controller.multicluster.balance_policy.history import Histories, History
from reberth_controller.multicluster.balance_policy.policy import ActiveCondition, Policy
from reberth_controller.multicluster.member.member import Member


@dataclass(frozen=True)
class QueuedJob:
    uid: str
    policy: Policy
    source: Member
    job: Json
    facts: JobFacts
    history: History

    def __str__(self) -> str:
        return f"{self.facts.namespace}/{self.facts.name}"


class JobQueue:
    def __init__(
        self, policies: Sequence[Policy], members: Mapping[str, Member], histories: Histories, now: float
    ) -> None:
        """Queues the members' waiting Jobs, each under the first policy by name that selects it. Even a
        suspended or broken one counts: a slip in a strict policy must not hand its Jobs to a lax one."""
        self._policies, self._members, self.now = sorted(policies, key=lambda p: p.name), members, now
        self.skipped: defaultdict[str, list[ActiveCondition]] = defaultdict(list)  # by policy
        self.jobs: list[QueuedJob] = []
        self.unsent: dict[str, set[str]] = {}  # by source, the UIDs of the waiting Jobs not being sent
        self._waiting: dict[tuple[str, str, str], Json] = {}  # by source, namespace and name
        for policy in self._policies:
            self._check_members(policy)
        for name in sorted({name for policy in policies for name in policy.spec.from_clusters}):
            if (source := members.get(name)) and not source.problem:
                self.unsent[name] = set()
                for job in source.cache.waiting_jobs():
                    meta, history = job["metadata"], histories.of(name, job)
                    self._waiting[name, meta["namespace"], meta["name"]] = job
                    if not history.undecided:
                        self.unsent[name].add(meta["uid"])
                    self._add(source, job, history)
        self.jobs.sort(key=lambda job: (-job.facts.priority, -job.facts.waited, str(job)))

    def in_flight(self, transfers: Iterable[JobTransfer]) -> Counter[str]:
        """Returns, by policy, how many of its Jobs are being sent."""
        owners = {}
        for transfer in transfers:
            source, uid = self._members.get(transfer.spec.from_cluster), transfer.status.job_uid
            if source and transfer.status.phase not in DECIDED:
                key = source.name, transfer.metadata.namespace, transfer.spec.job
                job = source.cache.jobs.get(uid) if uid else self._waiting.get(key)
                if job and (selecting := self._selecting(source, job)):
                    owners[key] = selecting[0].name
        return Counter(owners.values())

    def _selecting(self, source: Member, job: Json) -> list[Policy]:
        return [policy for policy in self._policies if policy.selects(source.name, job)]

    def _check_members(self, policy: Policy) -> None:
        notes, spec = self.skipped[policy.name], policy.spec
        for name in dict.fromkeys([*spec.from_clusters, *(spec.to_clusters or ())]):
            if (member := self._members.get(name)) is None:
                notes.append(ActiveCondition("UnknownMember", f"There is no MemberCluster {name}."))
            elif name in spec.from_clusters and member.problem:
                message = f"Cannot see the Jobs of {name}: {member.problem}"
                notes.append(ActiveCondition("SourceUnreachable", message))

    def _add(self, source: Member, job: Json, history: History) -> None:
        if not (selecting := self._selecting(source, job)):
            return
        (policy, *others), meta = selecting, job["metadata"]
        for other in others:
            message = f"{meta['namespace']}/{meta['name']} is left to {policy.name}, which is first by name."
            self.skipped[other.name].append(ActiveCondition("OtherPolicy", message))
        waited = self.now - epoch(jobs.waiting_since(job))
        if policy.why_inactive(self.now) or waited < seconds(policy.spec.pending_for):
            return
        pods = source.cache.pods_of(meta["uid"])
        if blocker := jobs.why_it_stays(job, pods):
            self.skipped[policy.name].append(ActiveCondition("JobStays", blocker.message))
            return
        facts = JobFacts(
            name=meta["name"],
            namespace=meta["namespace"],
            labels=meta.get("labels") or {},
            gpus=jobs.gpus_per_pod(job) * jobs.parallel_pods(job),
            pods=jobs.parallel_pods(job),
            priority=max((pod.priority for pod in pods), default=0),
            waited=timedelta(seconds=waited),
        )
        self.jobs.append(QueuedJob(meta["uid"], policy, source, job, facts, history))
