"""Works out the answer to one TransferReview, by the checks of a transfer. It reserves nothing."""

import asyncio
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import suppress

from reberth.api.job_transfer import (
    ANY_CLUSTER,
    DECIDED,
    ClusterChoice,
    JobTransfer,
    TransferReview,
    TransferReviewStatus,
)
from reberth.api.member_cluster import Reachability
from reberth.api.moves import Blocker
from reberth.kube.auth.member_tokens import MemberToken
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth_controller.multicluster.member import problems
from reberth_controller.multicluster.member.member import Member, until
from reberth_controller.multicluster.member.tokens import TokenError, accepts_tokens, check_token, tokens_of
from reberth_controller.multicluster.review.ranking import best_first
from reberth_controller.multicluster.transfer import checks
from reberth_controller.multicluster.transfer.job_client import find_job, state_of
from reberth_controller.multicluster.transfer.offer import Offer, offer
from reberth_controller.runtime.context import Context

_CONNECT_SECONDS, _SOURCE_SECONDS, _MEMBER_SECONDS = 2.0, 4.0, 6.0
_LONGEST_MESSAGE = 1000


class Reviewer:
    def __init__(
        self,
        context: Context,
        members: Mapping[str, Member],
        transfers: Iterable[JobTransfer],
        review: TransferReview,
        threads: Executor,
    ) -> None:
        self._context, self._members, self._transfers = context, dict(members), transfers
        self._namespace, self._spec, self._threads = review.metadata.namespace, review.spec, threads
        self._tokens: Mapping[str, MemberToken] | None = None

    async def answer(self) -> TransferReviewStatus:
        """Asks the members that are open to the namespace, all at once, and returns the choices."""
        await self._wait_for_new_connections()
        self._tokens = await tokens_of(self._context, self._namespace)
        job = await self._read_job(self._spec.job) if self._spec.job else None
        listed = [member for member in self._members.values() if self._is_listed(member)]
        choices = await asyncio.gather(*(self._choice(member, job) for member in listed))
        starts = [self._members[choice.cluster] for choice in choices if choice.would_start]
        free = {member.name: sum(member.cache.free_gpus().values()) for member in starts}
        status = TransferReviewStatus(choices=best_first(choices, free))
        if isinstance(job, Blocker):
            status.reason, status.message = job.reason, job.message[:_LONGEST_MESSAGE]
        return status

    async def _wait_for_new_connections(self) -> None:
        """Gives the members a moment to connect, as after a change of leader."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                await until(lambda: all(m.problem != problems.CONNECTING for m in self._members.values()))

    def _is_listed(self, member: Member) -> bool:
        """True if the namespace may know of it. `--to any` must know of a member that has that name."""
        usable = member.spec.allows(self._namespace) or accepts_tokens(member, self._tokens)
        return (usable or member.name == ANY_CLUSTER) and member.name != self._spec.from_cluster

    async def _read_job(self, name: str) -> Json | Blocker:
        """Returns the Job, or why it may not be sent anywhere."""
        cluster = self._spec.from_cluster
        if why := checks.why_not_a_source(self._members.get(cluster), cluster, self._namespace):
            return why
        source = self._members[cluster]
        if problem := source.problem_for(self._namespace):
            return _out_of_touch(cluster, problem)
        try:
            async with asyncio.timeout(_SOURCE_SECONDS):
                job = await find_job(source.api, self._namespace, name)
                state = await state_of(source, job) if job else None
        except TimeoutError:
            return _out_of_touch(cluster, f"it did not answer within {_SOURCE_SECONDS:g} s")
        except KubeError as error:
            if error.temporary:
                return _out_of_touch(cluster, str(error))
            return Blocker(reason="Denied", message=f"Denied by {cluster}: {error}.")
        if state is None:
            return checks.job_not_found(self._namespace, name, cluster)
        return checks.why_it_stays(state) or state.job

    async def _choice(self, member: Member, job: Json | Blocker | None) -> ClusterChoice:
        takes_tokens = accepts_tokens(member, self._tokens)
        token = (self._tokens or {}).get(member.name) if takes_tokens else None
        choice = ClusterChoice(
            cluster=member.name,
            open=token is not None or member.spec.allows(self._namespace),
            accepts_tokens=takes_tokens,
            own_token=token is not None,
            state=member.problem.reason if member.problem else Reachability.CONNECTED,
        )
        if (credentials := member.credentials) and (choice.open or takes_tokens):
            choice.server = credentials.server
            if token:
                choice.certificate_authority = credentials.authority or None
                choice.tls_server_name = credentials.server_name
        if not choice.open:
            answer: Offer | Blocker | None = checks.not_listed(member, self._namespace, takes_tokens)
        else:
            answer = job if isinstance(job, Blocker) else await self._ask_in_time(member, token, job)
            choice.would_start = None if job is None else isinstance(answer, Offer)
        if isinstance(answer, Offer):
            facts = answer.facts
            choice.cost, choice.speed, choice.new_nodes = facts.cost, facts.speed, facts.new_nodes
        elif answer:
            choice.reason, choice.message = answer.reason, answer.message[:_LONGEST_MESSAGE]
        return choice

    async def _ask_in_time(
        self, member: Member, token: MemberToken | None, job: Json | None
    ) -> Offer | Blocker | None:
        """Returns the member's offer for the Job. With no Job, only what is wrong with it or the token."""
        if problem := member.problem_for(self._namespace):
            return _out_of_touch(member.name, problem)
        try:
            async with asyncio.timeout(_MEMBER_SECONDS):
                if job:
                    return await self._ask(member, token, job)
                if token:
                    await check_token(member, token)
        except TokenError as error:
            return error.blocker
        except TimeoutError:
            return _out_of_touch(member.name, f"it did not answer within {_MEMBER_SECONDS:g} s")
        except KubeError as error:
            return _out_of_touch(member.name, str(error))
        except Exception as error:  # its text may quote anything that the member sent
            return _out_of_touch(member.name, problems.of_unexpected(error).message)
        return None

    async def _ask(self, member: Member, token: MemberToken | None, job: Json) -> Offer | Blocker:
        meta = job["metadata"]
        for other in self._transfers:
            same = (other.status.job_uid, other.spec.to_cluster) == (meta["uid"], member.name)
            if same and other.status.phase not in DECIDED:
                return checks.being_sent_by(other)
        source = self._members[self._spec.from_cluster]
        answer = await offer(self._context, source, member, job, token=token, threads=self._threads)
        if isinstance(answer, Offer) and (
            why := checks.if_name_is_taken(member.name, answer.clone, meta["name"])
        ):
            place = answer.clone["metadata"]["namespace"], meta["name"]
            others = (other["metadata"] for other in member.cache.jobs.values())
            if any((other["namespace"], other["name"]) == place for other in others):
                return why
        return answer


def _out_of_touch(cluster: str, cause: str) -> Blocker:
    return Blocker(reason="Unreachable", message=f"Out of touch with {cluster}: {cause.rstrip('.')}.")
