"""Makes one pass over the waiting Jobs, and sends each to the best member in which it would start."""

import asyncio
from collections.abc import Mapping

from reberth.api.base import seconds
from reberth.api.member_cluster import LOCAL
from reberth.api.moves import Blocker
from reberth_controller.multicluster.balance_policy.candidate import Candidate, OfferFacts
from reberth_controller.multicluster.balance_policy.choice import Choice, Rank
from reberth_controller.multicluster.balance_policy.creator import TransferCreator
from reberth_controller.multicluster.balance_policy.policy import ActiveCondition
from reberth_controller.multicluster.balance_policy.queue import JobQueue, QueuedJob
from reberth_controller.multicluster.balance_policy.targets import TargetCluster, wait_for

MOST_ASKS = 20  # of one member in one cycle


class BalanceCycle:
    def __init__(
        self, queue: JobQueue, targets: Mapping[str, TargetCluster], creator: TransferCreator
    ) -> None:
        self._queue, self._targets, self._creator = queue, targets, creator

    async def run(self) -> None:
        uids = {queued.uid for queued in self._queue.jobs}
        for target in self._targets.values():
            target.begin_cycle(uids)
        for queued in self._queue.jobs:
            if not queued.history.has_enough_clones(queued.policy.spec):
                if why := self._why_not_now(queued) or await self._try_targets(queued):
                    self._queue.skipped[queued.policy.name].append(why)
                await asyncio.sleep(0)

    def _why_not_now(self, queued: QueuedJob) -> ActiveCondition | None:
        spec, source, had = queued.policy.spec, queued.source.name, len(queued.history.transfers)
        if source != LOCAL and not queued.source.spec.allows(queued.facts.namespace):
            add = f"Add {queued.facts.namespace} to that MemberCluster's namespaces."
            return ActiveCondition("NamespaceNotAllowed", f"{queued} may not be taken from {source}. {add}")
        if had >= (most := spec.max_transfers_per_job):
            message = f"The JobTransfers of {queued} come to {had}; maxTransfersPerJob is {most}."
            return ActiveCondition("TransferLimitReached", message)
        unsent = self._queue.unsent[source]
        if (count := len(unsent) + (queued.uid not in unsent)) < (least := spec.min_waiting_jobs):
            message = f"The Jobs that wait in {source} come to {count}; minWaitingJobs is {least}."
            return ActiveCondition("NotCongested", message)
        return self._creator.recent_error(queued)

    async def _try_targets(self, queued: QueuedJob) -> ActiveCondition | None:
        """Sends the Job to the best allowed member in which it would start, or returns why none took it."""
        excluded = {queued.source.name, *(transfer.spec.to_cluster for transfer in queued.history.undecided)}
        allowed = (self._targets.keys() & (queued.policy.spec.to_clusters or self._targets)) - excluded
        targets = [self._targets[name] for name in sorted(allowed)]
        answers = {target: self._known_answer(queued, target) for target in targets}
        unasked = [target for target in targets if answers[target] is None]
        if any(target.asks >= MOST_ASKS for target in unasked):
            return ActiveCondition("Asking", f"The members have yet to be asked about {queued}.")
        for target in unasked:
            target.asks += 1
            target.start(target.ask(queued.source, queued.job))
        await wait_for(unasked)
        verdicts = {t.member.name: self._rank(queued, t, answers[t]) for t in targets}
        for rank in sorted(verdict for verdict in verdicts.values() if isinstance(verdict, Rank)):
            if await self._send(queued, self._targets[rank.name]):
                self._queue.unsent[queued.source.name].discard(queued.uid)
                return None
            if error := self._creator.recent_error(queued):
                return error
            verdicts[rank.name] = self._rank(queued, self._targets[rank.name])
        return None if queued.history.undecided else _why_no_target(queued, verdicts)

    def _known_answer(self, queued: QueuedJob, target: TargetCluster) -> OfferFacts | Blocker | None:
        """Returns why the Job cannot go there, or its cached cost and speed, or None if that is not known."""
        member, job, wait = target.member, queued.facts, queued.policy.spec.pending_for
        if not member.spec.allows(job.namespace):
            return Blocker(reason="NamespaceNotAllowed", message=f"Its namespaces lack {job.namespace}.")
        if problem := member.problem:
            return Blocker(reason="NoAnswer", message=f"{problem.message.rstrip('.')}.")
        if any(self._queue.now < at + seconds(wait) for at in queued.history.failures_in(member.name)):
            return Blocker(reason="Resting", message=f"A transfer there failed less than {wait} ago.")
        if job.gpus > target.facts.free_gpus and not member.spec.node_shapes:
            return Blocker(reason="NoRoom", message=f"The Job needs more GPUs than are free: {job.gpus}.")
        return target.cached_answer(queued.uid)

    def _rank(
        self, queued: QueuedJob, target: TargetCluster, answer: OfferFacts | Blocker | None = None
    ) -> Rank | Blocker:
        """Returns the target's sort key for the Job, or a blocker, by `answer` or else its last fit check."""
        if isinstance(answer := answer or target.last_answer(queued.uid), Blocker):
            return answer
        assert isinstance(queued.policy.choice, Choice)
        candidate = Candidate(queued.facts, self._targets[queued.source.name].facts, target.facts, answer)
        return queued.policy.choice.rank(candidate, len(queued.history.failures_in(target.member.name)))

    async def _send(self, queued: QueuedJob, target: TargetCluster) -> bool:
        """Creates the JobTransfer. True if that is done, or a slow member is still being checked for it."""
        work = self._creator.send(
            queued, target, lambda new: isinstance(self._rank(queued, target, new), Rank)
        )
        task = target.start(work)
        await wait_for([target])
        target.forget_facts()
        return not task.done() or task.result()


def _why_no_target(queued: QueuedJob, verdicts: Mapping[str, Rank | Blocker]) -> ActiveCondition:
    blockers = {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, Blocker)}
    if len(blockers) < len(verdicts):
        return ActiveCondition("Asking", f"{queued} or its policy changed while the members were asked.")
    failed = any(blocker.reason == "ExpressionFailed" for blocker in blockers.values())
    causes = " ".join(f"{name}: {blocker.message}" for name, blocker in blockers.items())
    message = f"No member takes {queued}. {causes or 'There is no other. Create a MemberCluster.'}"
    return ActiveCondition("ExpressionFailed" if failed else "NoCluster", message)
