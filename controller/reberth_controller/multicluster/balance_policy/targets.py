"""Checks whether Jobs would start in members, with caching and time limits, so a slow one delays no other."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from typing import Any, NamedTuple

from reberth.api.member_cluster import MemberClusterSpec
from reberth.api.moves import Blocker
from reberth.kube.client.errors import KubeError
from reberth.model.objects import Json
from reberth.planner.transfer.jobs import gpus_of
from reberth_controller.multicluster.balance_policy.candidate import ClusterFacts, OfferFacts
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.tokens import token_for
from reberth_controller.multicluster.transfer.offer import Offer, offer
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_WAIT_SECONDS = 3.0  # for a member in one cycle; a later answer is used by the next
LONGEST_OFFER = 60.0
_SHORTEST_LIFETIME, _LONGEST_LIFETIME = 5.0, 300.0  # of a cached answer
_LATE = Blocker(reason="NoAnswer", message="It has not answered yet.")


class _Answer(NamedTuple):
    reply: OfferFacts | Blocker
    spec: MemberClusterSpec
    free_gpus: int
    at: float
    lifetime: float


class TargetCluster:
    """Checks whether Jobs would start in one member, one at a time in a task, and caches the answers."""

    def __init__(self, context: Context, member: Member, tasks: asyncio.TaskGroup) -> None:
        self._context, self._clock, self.member, self._tasks = context, context.clock, member, tasks
        self._answers: dict[str, _Answer] = {}  # by the Job's UID
        self._facts: ClusterFacts | None = None
        self.task: asyncio.Task[bool] | None = None
        self.asks = 0  # in this cycle
        self.slow = False  # in its last task
        self.late = False  # for one Job, and so skipped for the rest of the cycle, or they would overtake it

    @property
    def facts(self) -> ClusterFacts:
        if self._facts is None:
            member, waiting = self.member, len(self.member.cache.waiting_jobs())
            self._facts = ClusterFacts(member.name, member.labels, self._free_gpus(), waiting)
        return self._facts

    def forget_facts(self) -> None:
        self._facts = None

    def begin_cycle(self, queued_uids: set[str]) -> None:
        self._answers = {uid: answer for uid, answer in self._answers.items() if uid in queued_uids}
        self._facts, self.asks, self.late = None, 0, bool(self.task and not self.task.done())

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[bool]:
        self.task = self._tasks.create_task(self._timed(work))
        return self.task

    def cached_answer(self, job_uid: str) -> OfferFacts | Blocker | None:
        """Returns the Job's last fit check here, or None if it has expired. Freed GPUs expire a refusal."""
        if self.late or (last := self._answers.get(job_uid)) is None:
            return _LATE if self.late else None
        age, free_gpus = self._clock.monotonic() - last.at, self.facts.free_gpus
        if age > last.lifetime or last.spec != self.member.spec:
            return None
        if isinstance(last.reply, Blocker):
            return last.reply if free_gpus <= last.free_gpus else None
        return last.reply if free_gpus == last.free_gpus or age < _SHORTEST_LIFETIME else None

    def last_answer(self, job_uid: str) -> OfferFacts | Blocker:
        return _LATE if self.late or job_uid not in self._answers else self._answers[job_uid].reply

    async def ask(self, source: Member, job: Json) -> Offer | None:
        """Returns what the member would run for the Job, or None. Caches the answer, longer each time."""
        member, uid = self.member, job["metadata"]["uid"]
        spec, free_gpus, last = member.spec, self._free_gpus(), self._answers.get(uid)
        lifetime = min(2 * last.lifetime, _LONGEST_LIFETIME) if last else _SHORTEST_LIFETIME
        try:
            async with asyncio.timeout(LONGEST_OFFER):
                namespace = job["metadata"]["namespace"]
                listed = spec.allows(namespace)  # a token opens no member to a policy
                token = await token_for(self._context, member, namespace) if listed else None
                answer = await offer(self._context, source, member, job, token=token)
        except (KubeError, TimeoutError) as error:
            cause, lifetime = str(error) or f"it took over {LONGEST_OFFER:.0f} s", _SHORTEST_LIFETIME
            answer = Blocker(reason="NoAnswer", message=f"It made no offer: {cause}.")
        except Exception:  # one odd Job must not keep those behind it waiting
            log.exception("An offer of %s broke off", member.name)
            answer = Blocker(reason="NoAnswer", message="It made no offer. See the controller's log.")
        reply = answer.facts if isinstance(answer, Offer) else answer
        self._answers[uid] = _Answer(reply, spec, free_gpus, self._clock.monotonic(), lifetime)
        return answer if isinstance(answer, Offer) else None

    def _free_gpus(self) -> int:
        free = sum(self.member.cache.free_gpus().values())
        for incoming in self.member.incoming.values():
            bound = (pod for pod in self.member.cache.pods_of(incoming.clone_uid) if pod.node)
            free -= max(0, gpus_of(incoming.pods) - gpus_of(bound))
        return free

    async def _timed(self, work: Coroutine[Any, Any, object]) -> bool:
        began = self._clock.monotonic()
        try:
            return bool(await work)
        except Exception:  # the other members go on
            log.exception("Balancing to %s broke off", self.member.name)
            return False
        finally:
            self.slow = self._clock.monotonic() - began > _WAIT_SECONDS


async def wait_for(targets: Sequence[TargetCluster]) -> None:
    """Waits briefly for the targets' fit checks, but not slow targets', and marks the unfinished as late."""
    if tasks := [target.task for target in targets if target.task and not target.slow]:
        await asyncio.wait(tasks, timeout=_WAIT_SECONDS)
    for target in targets:
        target.late = bool(target.task and not target.task.done())
