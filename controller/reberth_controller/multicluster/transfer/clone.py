"""Creates, reads and deletes the clone: the copy of the Job in the target cluster.

It is created suspended, and released (unsuspended) only once its UID is in the status. A creation whose reply
was lost may still arrive after the original has been resumed, and then runs nothing.

A transfer that began with its namespace's own token writes with that alone. It still reads with the lists of
Reberth's account, as the member's watches do, so that a Job is followed for longer than a token lasts.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from reberth.api import names
from reberth.api.job_transfer import CloneStatus
from reberth.api.kinds import JOB
from reberth.api.moves import Blocker
from reberth.kube.auth.member_tokens import MemberToken
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ApiError
from reberth.model.decode import pod_from_json
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.member.member import IncomingPods
from reberth_controller.multicluster.member.tokens import (
    TokenError,
    check_token,
    client_for,
    missing_token,
    token_for,
    tokens_of,
)
from reberth_controller.multicluster.transfer.job_client import JobClient, JobState, MemberError
from reberth_controller.multicluster.transfer.offer import Offer, copies, offer

_MOST_INCOMING = 5000


def transfer_of(job: Json) -> str:
    """Returns the UID of the transfer that created this clone; for any other Job, an empty string."""
    return str(dig(job, "metadata", "labels", names.CLONE_LABEL, default=""))


def is_unreleased(job: Json) -> bool:
    """True if the clone has been suspended ever since its creation."""
    return jobs.is_suspended(job) and job["metadata"]["generation"] == 1


class CloneJob(JobClient):
    inherits_withdrawal = False
    """Whether an earlier leader may have asked to suspend it, until it is first read."""
    _suspend_asked_at: str | None = None  # the resourceVersion that the last request to suspend it requires

    @property
    def uid(self) -> str | None:
        return self._status.uid if self._record.status.clone else None

    @property
    def _status(self) -> CloneStatus:
        assert self._record.status.clone, "it is named before the phase Preparing"
        return self._record.status.clone

    async def choose_rights(self) -> None:
        """Records that the transfer goes with the namespace's own token, if there is one. That is final."""
        if self.member and await token_for(self._record.context, self.member, self._record.namespace):
            self._record.status.own_token = True

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Api]:
        token = await self._token()
        with self.connected() as member:
            async with client_for(member, token) as api:
                yield api

    async def find(self) -> Json | None:
        own_token = bool(self._record.status.own_token)
        job = await self._find(self._status.namespace, self._status.name, by_list=own_token)
        return self._note(job) if job and (self.uid or transfer_of(job) == self._record.uid) else None

    async def create(self, body: Json) -> None:
        labels = {**dig(body, "metadata", "labels", default={}), names.CLONE_LABEL: self._record.uid}
        metadata = {**body["metadata"], "name": self._status.name, "labels": labels}
        async with self.client() as api:
            spec = {**body["spec"], "suspend": True}
            self._note(await api.create(JOB, {"metadata": metadata, "spec": spec}))

    async def suspend(self, job: Json) -> Json:
        """Suspends and returns the clone, if it is still as it was read."""
        earlier, self._suspend_asked_at = self._suspend_asked_at, job["metadata"]["resourceVersion"]
        try:
            return await self.patch(job, {"suspend": True})
        except MemberError as failure:
            error = failure.error
            if isinstance(error, TokenError) or (isinstance(error, ApiError) and error.is_refusal):
                self._suspend_asked_at = earlier
            raise

    def may_yet_be_suspended(self, job: Json) -> bool:
        """True if a request to suspend it may be on its way. Any change of the clone voids such a request."""
        return bool(job["metadata"]["resourceVersion"] == self._suspend_asked_at)

    async def force_suspend(self, job: Json, suspend: bool) -> None:
        """Sets spec.suspend, with an annotation that changes the version and so voids any late request."""
        marks = {names.TRANSFER_ANNOTATION: self._record.name}
        await self.patch(job, {"suspend": suspend}, marks, as_read=suspend)

    async def delete(self, job: Json) -> None:
        meta = job["metadata"]
        async with self.client() as api:
            await api.delete(JOB, meta["name"], meta["namespace"], uid=meta["uid"])

    async def reserve_room(self, original: JobState) -> Offer | Blocker:
        """Checks that the Job would start in the target, and if so counts its pods against the room there."""
        context, uid, token = self._record.context, self._record.uid, await self._token()
        with self.connected() as target:
            if token:  # before the lock, or made-up tokens would hold up every other namespace's Jobs
                try:
                    await check_token(target, token)
                except TokenError as error:
                    return error.blocker
            source, job = original.member, original.job
            async with target.admission:
                answer = await offer(
                    context, source, target, job, token=token, token_is_checked=True, transfer_uid=uid
                )
                if isinstance(answer, Offer):
                    target.incoming[uid] = IncomingPods(answer.pods)
        return answer

    def keep_room(self, job: Json) -> None:
        """Keeps counting the clone's pods against the target's room; after a restart, from its template."""
        with self.connected() as member:
            meta, uid = job["metadata"], self._record.uid
            if known := member.incoming.get(uid):
                pods = known.pods
            else:
                pod = pod_from_json(job["spec"]["template"])
                pod = replace(pod, namespace=meta["namespace"], name=meta["name"], uid=meta["uid"])
                pods = copies(pod, min(jobs.parallel_pods(job), _MOST_INCOMING))
            member.incoming[uid] = IncomingPods(pods, meta["uid"])

    def release_room(self) -> None:
        if self.member:
            self.member.incoming.pop(self._record.uid, None)

    async def _token(self) -> MemberToken | None:
        """Returns the namespace's token as it is now, or None if the transfer goes with Reberth's account."""
        record = self._record
        if not record.status.own_token:
            return None
        if token := (await tokens_of(record.context, record.namespace) or {}).get(self.cluster):
            return token
        raise MemberError(self.cluster, missing_token(record.namespace, self.cluster))

    def _note(self, job: Json) -> Json:
        clone, status = self._status, job.get("status") or {}
        clone.uid = job["metadata"]["uid"]
        if self.inherits_withdrawal:
            self.inherits_withdrawal, self._suspend_asked_at = False, job["metadata"]["resourceVersion"]
        clone.active, clone.ready = status.get("active", 0), status.get("ready", 0)
        clone.succeeded, clone.failed = status.get("succeeded", 0), status.get("failed", 0)
        return job
