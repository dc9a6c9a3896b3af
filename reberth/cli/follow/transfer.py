"""Follows a JobTransfer until it is decided, and says what became of its Job."""

from contextlib import suppress

from reberth.api.job_transfer import (
    CLONE_WON,
    DECIDED,
    IN_TOUCH,
    JOB_STAYS,
    JobTransfer,
    JobTransferStatus,
    Mode,
    TransferPhase,
)
from reberth.api.kinds import JOB_TRANSFER
from reberth.cli.follow.follower import PICK_UP_SECONDS, Follower
from reberth.cli.render.progress import ProgressLines
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import KubeError
from reberth.views import Failure

NOT_INSTALLED = "Install or upgrade Reberth, with multiCluster.enabled=true."

_NOT_THERE = ("AlreadyTransferred", "AnotherCloneStarted", "JobNotFound")
"""Reasons for ending after which the Job may run elsewhere, though this transfer did not send it."""
_VERBS = {
    TransferPhase.RUNNING: "runs",
    TransferPhase.SUCCEEDED: "has succeeded",
    TransferPhase.FAILED: "has failed",
}


class TransferFollower(Follower):
    def __init__(self, api: Api, body: Json, lines: ProgressLines) -> None:
        super().__init__(api, JOB_TRANSFER, body, lines)
        self._transfer = JobTransfer.model_validate(body)

    async def run(self) -> JobTransfer:
        """Follows the transfer, and returns the one that sent the Job: this one, or an earlier one."""
        async with self._created(NOT_INSTALLED):
            await self._follow()
        record, reason = self._transfer, self._transfer.status.reason
        if reason in _NOT_THERE and (winner := await self._winner()):
            record = winner
            self._lines.say(
                f"It was sent by jobtransfer/{winner.metadata.name}, so {self._title} is deleted."
            )
            await self.discard()
        style = "bold" if record.status.started_at else "bold red"
        self._lines.say(describe_outcome(record, gone=self._gone), style)
        return record

    @property
    def interrupted(self) -> bool:
        return self._signals > 0

    async def discard(self) -> None:
        """Deletes the transfer, which has ended with nothing sent."""
        with suppress(Failure):  # it can do nothing
            await self._delete()

    async def _follow(self) -> None:
        def stopped() -> bool:
            return self._gone or self._phase in DECIDED or self._signals > 0

        await self._until(lambda: stopped() or self._phase is not None, PICK_UP_SECONDS)
        if self._phase is None and not stopped():
            await self._give_up()
            return
        await self._until(stopped)
        if self._phase in DECIDED:
            return
        if self._gone:
            self._lines.say(f"{self._title} was deleted by someone else.", "red")
            return
        self._lines.say(f"Interrupted. Deleting {self._title}, which withdraws a clone that has not started.")
        await self._delete_and_wait()

    async def _give_up(self) -> None:
        """Deletes a transfer that no controller answered, so that none acts on it later, and reports that."""
        watch_lost = self._watch.error is not None
        await self._delete_and_wait()
        if watch_lost:
            self._lines.say(f"Deleted {self._title}, since it could not be followed.", "red")
        elif self._phase is not None:
            self._lines.say(f"The controller answered too late: {self._title} was being deleted.", "red")
        else:
            raise Failure(
                f"No controller answered within {PICK_UP_SECONDS:g} s, so {self._title} is deleted, and "
                "the Job is untouched. The controller must run with --multi-cluster "
                "(chart value multiCluster.enabled)."
            )

    async def _winner(self) -> JobTransfer | None:
        """Returns the latest JobTransfer whose clone of this Job started, or None. Jobs match by UID too."""
        spec, uid = self._transfer.spec, self._transfer.status.job_uid
        try:
            others = await transfers_of(self._api, self._namespace, spec.job, spec.from_cluster)
        except KubeError:
            return None
        winners = (
            other for other in others if other.status.started_at and uid in (None, other.status.job_uid)
        )
        return max(winners, key=lambda winner: winner.status.started_at or "", default=None)

    @property
    def _phase(self) -> TransferPhase | None:
        return self._transfer.status.phase

    def _on_update(self, body: Json) -> None:
        self._transfer = JobTransfer.model_validate(body)
        show_status(self._lines, self._transfer.status)


async def transfers_of(
    api: Api, namespace: str, job: str, source: str, name: str | None = None
) -> list[JobTransfer]:
    """Returns the JobTransfers of Jobs of that name and cluster; with `name`, only the one so called."""
    bodies = await api.list(JOB_TRANSFER, namespace, fields={"metadata.name": name} if name else None)
    own = (body for body in bodies if (body["spec"]["job"], body["spec"]["fromCluster"]) == (job, source))
    return list(map(JobTransfer.model_validate, own))


def show_status(lines: ProgressLines, status: JobTransferStatus) -> None:
    """Prints the phase and the message, if they have changed."""
    if status.phase is None:
        return
    touch = status.condition(IN_TOUCH)
    style = "yellow" if touch and touch.status == "False" else ""
    lines.once("phase", ": ".join(filter(None, (status.phase, status.message))), style)
    lines.show(status.phase)


def describe_outcome(transfer: JobTransfer, *, gone: bool) -> str:
    meta, spec, status = transfer.metadata, transfer.spec, transfer.status
    job, target = f"The Job {meta.namespace}/{spec.job}", f"the cluster {spec.to_cluster}"
    if status.clone:
        target += f", as {status.clone.namespace}/{status.clone.name}"
    if status.reason == "CloneDeleted" and status.phase in CLONE_WON:
        return f"{job} stays suspended: it was sent to {target}, and somebody deleted it there."
    if status.phase in CLONE_WON:
        return f"{job} {_VERBS[status.phase]} in {target}."
    if status.phase in JOB_STAYS or (gone and status.phase in (None, TransferPhase.PENDING)):
        there = status.job_uid and status.reason not in (*_NOT_THERE, "AnotherTransfer")
        return f"{job} stays in the cluster {spec.from_cluster}." if there else "This transfer sent nothing."
    original = "may be suspended" if spec.mode == Mode.STOP_ORIGINAL else "may still start"
    way_out = (
        f"Its JobTransfer is gone, so look at both: `kubectl describe job/{spec.job} -n {meta.namespace}`."
        if gone
        else f"The controller goes on: see `kubectl get jobtransfer/{meta.name} -n {meta.namespace}`."
    )
    return f"Not decided. {job} {original}, and its clone may run in {target}. {way_out}"
