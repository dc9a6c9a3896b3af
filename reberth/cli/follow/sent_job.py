"""Follows a Job that has been sent, by its JobTransfers, until it ends. It changes nothing of either."""

import asyncio
import signal
from collections.abc import Iterable
from contextlib import suppress

from reberth.api import names
from reberth.api.job_transfer import DECIDED, ENDED, CloneStatus, JobTransfer
from reberth.api.kinds import JOB, JOB_TRANSFER
from reberth.api.member_cluster import LOCAL
from reberth.cli.follow.follower import PICK_UP_SECONDS
from reberth.cli.follow.job_logs import JobLogs
from reberth.cli.follow.log_access import LogAccess
from reberth.cli.follow.transfer import NOT_INSTALLED, describe_outcome, show_status, transfers_of
from reberth.cli.render.progress import ProgressLines
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError, NotFound
from reberth.model.objects import dig
from reberth.views import Failure
from reberth.views.errors import explained

_POLL_SECONDS = 1.0


async def find_transfer(api: Api, namespace: str, job: str, source: str) -> JobTransfer:
    """Returns the transfer that sent the Job, or else one that is sending it, or else its last."""
    try:
        transfers = await transfers_of(api, namespace, job, source)
    except NotFound as error:
        problem = f"The cluster at {api.transport.server} has no {JOB_TRANSFER.kind} resource."
        raise Failure(f"{problem} {NOT_INSTALLED}") from error
    original = None
    if source == LOCAL:
        with suppress(KubeError):  # it only tells Jobs of one name apart
            original = await api.find(JOB, job, namespace)
    by_age = sorted(transfers, key=lambda transfer: transfer.metadata.creation_timestamp)
    uids = [*(transfer.status.job_uid for transfer in by_age), dig(original, "metadata", "uid")]
    if found := _furthest(transfers, next(filter(None, reversed(uids)), None)):
        return found
    if where := dig(original, "metadata", "annotations", names.RUNS_ON_ANNOTATION):
        raise Failure(
            f"The Job {namespace}/{job} went to {where}, but its JobTransfer is gone. Follow it there."
        )
    raise Failure(f"No JobTransfer has sent the Job {namespace}/{job} from {source}. Send it with --to.")


class SentJobFollower:
    def __init__(self, api: Api, transfer: JobTransfer, lines: ProgressLines) -> None:
        self._api, self._lines = api, lines
        self.transfer = transfer
        """As it was last seen."""
        self.interrupted = False
        self._gone = False
        self._ended = asyncio.Event()

    async def run(self, *, logs: bool, kubeconfig: str | None) -> None:
        """Shows each change, and with `logs` the pods' logs, until the Job ends or a signal comes."""
        loop, work = asyncio.get_running_loop(), asyncio.create_task(self._follow(logs, kubeconfig))
        for ending in signal.SIGINT, signal.SIGTERM:
            signal.signal(ending, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(work.cancel))
        self._lines.say(f"Following {self._title}. Ctrl-C leaves the Job as it is.")
        with self._lines:
            await asyncio.wait([work])
        if work.cancelled():
            self.interrupted = True
            self._lines.say("Interrupted. Nothing is cancelled.")
        elif error := work.exception():
            raise error
        elif self._gone:
            self._lines.say(f"{self._title} was deleted by someone else.", "red")
        self._lines.say(describe_outcome(self.transfer, gone=self._gone), "bold")

    @property
    def _title(self) -> str:
        return f"jobtransfer/{self.transfer.metadata.name}"

    async def _follow(self, logs: bool, kubeconfig: str | None) -> None:
        reading: asyncio.Task[None] | None = None
        deadline = self._api.clock.monotonic() + PICK_UP_SECONDS
        try:
            while not self._gone:
                status = self.transfer.status
                show_status(self._lines, status)
                if logs and reading is None and status.started_at and status.clone:
                    reading = asyncio.create_task(self._read_logs(status.clone, kubeconfig))
                if status.phase in ENDED:
                    self._ended.set()
                    return await reading if reading else None
                await asyncio.sleep(_POLL_SECONDS)
                is_late = self._api.clock.monotonic() >= deadline
                if await self._refresh() and is_late and self.transfer.status.phase is None:
                    raise Failure(
                        f"No controller answered within {PICK_UP_SECONDS:g} s. It must run with "
                        "--multi-cluster (chart value multiCluster.enabled), and will then take up "
                        f"{self._title}."
                    )
        finally:
            if reading:
                reading.cancel()
                await asyncio.wait([reading])

    async def _refresh(self) -> bool:
        """Reads the transfer again, and returns whether it was seen.

        Until its clone starts, a rival that has got further takes its place.
        """
        old, spec = self.transfer, self.transfer.spec
        only = old.metadata.name if old.status.started_at else None
        try:
            found = await transfers_of(self._api, old.metadata.namespace, spec.job, spec.from_cluster, only)
        except KubeError as error:
            if not error.temporary:
                raise
            self._lines.once(
                "sight", f"warning: Lost sight of {self._title}; trying again. {explained(error)}", ""
            )
            return False
        same = next((new for new in found if new.metadata.uid == old.metadata.uid), None)
        best = _furthest(found, (same or old).status.job_uid)
        if best and best.status.job_uid and _progress(best) > (_progress(same) if same else (False, False)):
            same = best
        self.transfer, self._gone = same or old, same is None
        return not self._gone

    async def _read_logs(self, clone: CloneStatus, kubeconfig: str | None) -> None:
        access = LogAccess(
            self._api, kubeconfig, self.transfer.metadata.namespace, self.transfer.spec.to_cluster
        )
        try:
            await access.try_each(JobLogs(clone, self._lines, self._ended).stream, self._lines, self._ended)
        except (Failure, KubeError, OSError) as error:
            self._lines.say(f"warning: {error}", "yellow")


def _progress(transfer: JobTransfer) -> tuple[bool, bool]:
    return bool(transfer.status.started_at), transfer.status.phase not in DECIDED


def _furthest(transfers: Iterable[JobTransfer], job_uid: str | None) -> JobTransfer | None:
    """Returns the Job's transfer that has started, or else is undecided, or else is the latest."""
    own = (transfer for transfer in transfers if transfer.status.job_uid in (job_uid, None))
    return max(own, key=lambda found: (_progress(found), found.metadata.creation_timestamp), default=None)
