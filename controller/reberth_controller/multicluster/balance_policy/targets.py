"""Asks members for offers, so that a slow one holds up no other and a long queue floods none."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from typing import Any

from reberth.api.member_cluster import MemberClusterSpec
from reberth.api.moves import Blocker
from reberth.kube.client.errors import KubeError
from reberth.model.objects import Json
from reberth.model.pod import PodInfo
from reberth.model.resources import is_gpu
from reberth_controller.multicluster.balance_policy.candidate import ClusterFacts, OfferFacts
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.transfer.offer import Offer, offer
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

PATIENCE = 3.0
"""How long a round waits for a member. An answer that comes later is used by the next round."""
LONGEST_OFFER = 60.0
_SHORTEST_REST, _LONGEST_REST = 5.0, 300.0


@dataclass(frozen=True)
class _Answer:
    said: OfferFacts | Blocker
    spec: MemberClusterSpec
    free_gpus: int
    at: float
    rest: float


class Target:
    """A member as the balancer sees it. It does one thing at a time, in a task of its own."""

    def __init__(self, cluster: Context, member: Member, tasks: asyncio.TaskGroup) -> None:
        self._cluster, self.member, self._tasks = cluster, member, tasks
        self._answers: dict[str, _Answer] = {}  # by the Job's UID
        self.sent = 0
        """How many Jobs it was sent."""
        self._slow = False
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self._task = self._tasks.create_task(self._timed(work))

    def facts(self) -> ClusterFacts:
        member = self.member
        return ClusterFacts(member.name, dict(member.labels), self.free_gpus(), len(member.waiting_jobs()))

    def free_gpus(self) -> int:
        member = self.member
        free = sum(member.free_gpus().values())
        for expected in member.expected.values():
            bound = (pod for pod in member.pods_of(expected.clone_uid or "") if pod.node)
            free -= max(0, _gpus(expected.pods) - _gpus(bound))
        return free

    def answer(self, job_uid: str, free_gpus: int) -> OfferFacts | Blocker | None:
        """The last that it gave, while that stands. A refusal falls when room is freed."""
        last = self._answers.get(job_uid)
        if last is None or (age := time.monotonic() - last.at) > last.rest or last.spec != self.member.spec:
            return None
        if isinstance(last.said, Blocker):
            return last.said if free_gpus <= last.free_gpus else None
        return last.said if free_gpus == last.free_gpus or age < _SHORTEST_REST else None

    def last_answer(self, job_uid: str) -> OfferFacts | Blocker | None:
        return last.said if (last := self._answers.get(job_uid)) else None

    def keep_only(self, job_uids: set[str]) -> None:
        self._answers = {uid: answer for uid, answer in self._answers.items() if uid in job_uids}

    async def ask(self, source: Member, job: Json) -> Offer | None:
        member, uid, found = self.member, job["metadata"]["uid"], None
        spec, free_gpus, last = member.spec, self.free_gpus(), self._answers.get(uid)
        rest = min(2 * last.rest, _LONGEST_REST) if last else _SHORTEST_REST
        said: OfferFacts | Blocker
        try:
            async with asyncio.timeout(LONGEST_OFFER):
                reply = await offer(self._cluster, source, member, job)
        except (KubeError, TimeoutError) as error:
            cause = str(error) or f"it took over {LONGEST_OFFER:.0f} s"
            said, rest = Blocker(reason="NoAnswer", message=f"It made no offer: {cause}."), _SHORTEST_REST
        except Exception:  # one odd Job must not keep those behind it waiting
            log.exception("An offer of %s broke off", member.name)
            said = Blocker(reason="NoAnswer", message="It made no offer. See the controller's log.")
        else:
            said, found = (reply, None) if isinstance(reply, Blocker) else (offer_facts(reply), reply)
        self._answers[uid] = _Answer(said, spec, free_gpus, time.monotonic(), rest)
        return found

    async def _timed(self, work: Coroutine[Any, Any, object]) -> None:
        began = time.monotonic()
        try:
            await work
        except Exception:  # the other members go on
            log.exception("Balancing to %s broke off", self.member.name)
        self._slow = time.monotonic() - began > PATIENCE

    @staticmethod
    async def wait(targets: Iterable["Target"]) -> None:
        """Not for one that was slow the last time."""
        if tasks := [target._task for target in targets if target._task and not target._slow]:
            await asyncio.wait(tasks, timeout=PATIENCE)


def offer_facts(found: Offer) -> OfferFacts:
    return OfferFacts(found.cost, found.speed, found.new_nodes)


def _gpus(pods: Iterable[PodInfo]) -> int:
    return sum(amount for pod in pods for resource, amount in pod.requests.items() if is_gpu(resource))
