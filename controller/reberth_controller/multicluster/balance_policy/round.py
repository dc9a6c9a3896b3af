"""One pass over the queue: each Job in turn goes to the best member that says it will start there."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping

from reberth.api.base import seconds
from reberth.api.member_cluster import LOCAL
from reberth.api.moves import Blocker
from reberth_controller.multicluster.balance_policy.candidate import Candidate, ClusterFacts, OfferFacts
from reberth_controller.multicluster.balance_policy.choice import Choice, Rank
from reberth_controller.multicluster.balance_policy.history import Histories, History
from reberth_controller.multicluster.balance_policy.policy import Standing
from reberth_controller.multicluster.balance_policy.queue import Queue
from reberth_controller.multicluster.balance_policy.sender import Sender, Waiting
from reberth_controller.multicluster.balance_policy.targets import Target
from reberth_controller.multicluster.transfer.transfers import Transfers

MOST_ASKS = 20
"""Of one member in one round."""
_LATE = Blocker(reason="NoAnswer", message="It has not answered yet.")


class Round:
    def __init__(
        self, queue: Queue, targets: Mapping[str, Target], sender: Sender, transfers: Transfers
    ) -> None:
        self._queue, self._targets, self._sender = queue, targets, sender
        self._histories = Histories(transfers.all())
        self._unsent = queue.unsent(self._histories)
        self._facts: dict[str, ClusterFacts] = {}
        self._asks: Counter[str] = Counter()
        # A member that misses one Job's turn sits out the rest, or a later Job would get ahead of that one.
        self._late = {name for name, target in targets.items() if target.busy}

    async def run(self) -> None:
        for waiting in self._queue.turns:
            history = self._histories.of(waiting.source.name, waiting.job)
            if history.is_taken(waiting.policy.spec):
                continue
            if why := self._held_back(waiting, history) or await self._take_turn(waiting, history):
                self._queue.passed_over[waiting.policy.name].append(why)
            await asyncio.sleep(0)

    def _held_back(self, waiting: Waiting, history: History) -> Standing | None:
        spec, source, had = waiting.policy.spec, waiting.source, len(history.transfers)
        if source.name != LOCAL and not source.spec.allows(waiting.facts.namespace):
            add = f"Add {waiting.facts.namespace} to that MemberCluster's namespaces."
            return Standing("NamespaceNotAllowed", f"{waiting} may not be taken from {source.name}. {add}")
        if had >= spec.max_transfers_per_job:
            limit = f"maxTransfersPerJob is {spec.max_transfers_per_job}"
            return Standing("TransferLimitReached", f"The JobTransfers of {waiting} come to {had}; {limit}.")
        unsent = self._unsent[source.name]
        if (count := len(unsent) + (waiting.uid not in unsent)) < spec.min_waiting_jobs:
            limit = f"minWaitingJobs is {spec.min_waiting_jobs}"
            return Standing("NotCongested", f"The Jobs that wait in {source.name} come to {count}; {limit}.")
        return self._sender.recent_error(waiting)

    async def _take_turn(self, waiting: Waiting, history: History) -> Standing | None:
        excluded = {waiting.source.name, *(transfer.spec.to_cluster for transfer in history.undecided)}
        allowed = waiting.policy.spec.to_clusters or self._targets
        targets = {
            name: self._targets[name] for name in allowed if name in self._targets and name not in excluded
        }
        answers = {name: self._known(waiting, history, target) for name, target in targets.items()}
        unasked = [name for name, answer in answers.items() if answer is None]
        if any(self._asks[name] >= MOST_ASKS for name in unasked):
            return Standing("Asking", f"The members have yet to be asked about {waiting}.")
        self._asks.update(unasked)
        for name in unasked:
            targets[name].start(targets[name].ask(waiting.source, waiting.job))
        await self._wait(unasked)
        verdicts = {
            name: self._rank(waiting, history, name, answer or self._latest(waiting, name))
            for name, answer in answers.items()
        }
        for rank in sorted(verdict for verdict in verdicts.values() if isinstance(verdict, Rank)):
            if await self._send(waiting, history, rank.name):
                return None
            if error := self._sender.recent_error(waiting):
                return error
            verdicts[rank.name] = self._rank(waiting, history, rank.name, self._latest(waiting, rank.name))
        return None if history.undecided else _nowhere(waiting, verdicts)

    def _known(self, waiting: Waiting, history: History, target: Target) -> OfferFacts | Blocker | None:
        """What can be said without a request."""
        member, job, wait = target.member, waiting.facts, waiting.policy.spec.pending_for
        if not member.spec.allows(job.namespace):
            return Blocker(reason="NamespaceNotAllowed", message=f"Its namespaces lack {job.namespace}.")
        if problem := member.problem:
            return Blocker(reason="NoAnswer", message=f"{problem.rstrip('.')}.")
        if any(time.time() < at + seconds(wait) for at in history.failures_in(member.name)):
            return Blocker(reason="Resting", message=f"A transfer there failed less than {wait} ago.")
        free_gpus = self._facts_of(member.name).free_gpus
        if job.gpus > free_gpus and not member.spec.node_shapes:
            return Blocker(reason="NoRoom", message=f"The Job needs more GPUs than are free: {job.gpus}.")
        return _LATE if member.name in self._late else target.answer(waiting.uid, free_gpus)

    def _latest(self, waiting: Waiting, name: str) -> OfferFacts | Blocker:
        return _LATE if name in self._late else self._targets[name].last_answer(waiting.uid) or _LATE

    def _rank(
        self, waiting: Waiting, history: History, name: str, said: OfferFacts | Blocker
    ) -> Rank | Blocker:
        if isinstance(said, Blocker):
            return said
        assert isinstance(waiting.policy.choice, Choice)
        candidate = Candidate(waiting.facts, self._facts_of(waiting.source.name), self._facts_of(name), said)
        return waiting.policy.choice.rank(candidate, len(history.failures_in(name)))

    async def _send(self, waiting: Waiting, history: History, name: str) -> bool:
        """True also while a slow member has yet to confirm its offer."""
        target = self._targets[name]
        before = target.sent

        def accepts(said: OfferFacts) -> bool:
            return isinstance(self._rank(waiting, history, name, said), Rank)

        target.start(self._sender.send(waiting, history, target, accepts))
        await self._wait([name])
        self._facts.pop(name, None)
        if sent := target.busy or target.sent > before:
            self._unsent[waiting.source.name].discard(waiting.uid)
        return sent

    async def _wait(self, names: list[str]) -> None:
        await Target.wait(self._targets[name] for name in names)
        self._late.update(name for name in names if self._targets[name].busy)

    def _facts_of(self, name: str) -> ClusterFacts:
        if name not in self._facts:
            self._facts[name] = self._targets[name].facts()
        return self._facts[name]


def _nowhere(waiting: Waiting, verdicts: Mapping[str, Rank | Blocker]) -> Standing:
    blockers = {name: verdict for name, verdict in sorted(verdicts.items()) if isinstance(verdict, Blocker)}
    if len(blockers) < len(verdicts):
        return Standing("Asking", f"{waiting} or its policy changed while the members were asked.")
    failed = any(blocker.reason == "ExpressionFailed" for blocker in blockers.values())
    causes = " ".join(f"{name}: {blocker.message}" for name, blocker in blockers.items())
    message = f"No member takes {waiting}. {causes or 'There is no other. Create a MemberCluster.'}"
    return Standing("ExpressionFailed" if failed else "NoCluster", message)
