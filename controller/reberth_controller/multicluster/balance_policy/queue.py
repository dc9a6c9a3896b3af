"""The Jobs that have waited long enough, in the order of their turns, and why others have none."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

from reberth.api.base import epoch, seconds
from reberth.api.job_transfer import DECIDED, JobTransfer
from reberth.model.objects import Json
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.balance_policy.candidate import JobFacts
from reberth_controller.multicluster.balance_policy.history import Histories
from reberth_controller.multicluster.balance_policy.policy import Policy, Standing
from reberth_controller.multicluster.balance_policy.sender import Waiting
from reberth_controller.multicluster.member.member import Member


class Queue:
    def __init__(self, policies: Sequence[Policy], members: Mapping[str, Member], now: float) -> None:
        """A Job is the first policy's that selects it, even if that one is suspended or broken: a slip in a
        strict policy must not hand its Jobs to a lax one."""
        self._policies, self._members, self._now = sorted(policies, key=lambda p: p.name), members, now
        self.passed_over: defaultdict[str, list[Standing]] = defaultdict(list)  # by policy
        self.turns: list[Waiting] = []
        self._waiting: dict[str, list[Json]] = {}  # by source
        for policy in self._policies:
            self._check_members(policy)
        for name in sorted({name for policy in policies for name in policy.spec.from_clusters}):
            if (source := members.get(name)) and not source.problem:
                self._waiting[name] = source.waiting_jobs()
                for job in self._waiting[name]:
                    self._add(source, job)
        self.turns.sort(key=lambda turn: (-turn.facts.priority, -turn.facts.waited, str(turn)))

    def unsent(self, histories: Histories) -> dict[str, set[str]]:
        """By source: the UIDs of its waiting Jobs that are not being sent."""
        return {
            source: {job["metadata"]["uid"] for job in found if not histories.of(source, job).undecided}
            for source, found in self._waiting.items()
        }

    def in_flight(self, transfers: Sequence[JobTransfer]) -> Counter[str]:
        """By policy: how many of its Jobs are being sent."""
        owners = {}
        for transfer in transfers:
            source, uid = self._members.get(transfer.spec.from_cluster), transfer.status.job_uid
            if source and transfer.status.phase not in DECIDED:
                key = source.name, transfer.metadata.namespace, transfer.spec.job
                job = source.jobs.get(uid) if uid else self._find(*key)
                if job and (selecting := self._selecting(source, job)):
                    owners[key] = selecting[0].name
        return Counter(owners.values())

    def _find(self, source: str, namespace: str, name: str) -> Json | None:
        found = self._waiting.get(source, ())
        return next(
            (j for j in found if (j["metadata"]["namespace"], j["metadata"]["name"]) == (namespace, name)),
            None,
        )

    def _selecting(self, source: Member, job: Json) -> list[Policy]:
        return [policy for policy in self._policies if policy.selects(source.name, job)]

    def _check_members(self, policy: Policy) -> None:
        notes, spec = self.passed_over[policy.name], policy.spec
        for name in dict.fromkeys([*spec.from_clusters, *(spec.to_clusters or ())]):
            if (member := self._members.get(name)) is None:
                notes.append(Standing("UnknownMember", f"There is no MemberCluster {name}."))
            elif name in spec.from_clusters and (problem := member.problem):
                notes.append(Standing("SourceUnreachable", f"Cannot see the Jobs of {name}: {problem}"))

    def _add(self, source: Member, job: Json) -> None:
        if not (selecting := self._selecting(source, job)):
            return
        (policy, *others), meta = selecting, job["metadata"]
        for other in others:
            message = f"{meta['namespace']}/{meta['name']} is left to {policy.name}, which is first by name."
            self.passed_over[other.name].append(Standing("OtherPolicy", message))
        waited = self._now - epoch(jobs.waiting_since(job))
        if policy.barred(self._now) or waited < seconds(policy.spec.pending_for):
            return
        pods = source.pods_of(meta["uid"])
        if blocker := jobs.why_it_stays(job, pods):
            self.passed_over[policy.name].append(Standing("JobStays", blocker.message))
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
        self.turns.append(Waiting(policy, source, job, facts))
