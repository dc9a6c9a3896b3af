"""The steps of one `reberth transfer`: list the choices, send the Job, and follow it."""

from dataclasses import dataclass, field

from reberth.api.job_transfer import (
    ANY_CLUSTER,
    JobTransfer,
    JobTransferSpec,
    TransferPhase,
    TransferReviewStatus,
)
from reberth.cli.follow.sent_job import SentJobFollower, find_transfer
from reberth.cli.follow.transfer import TransferFollower, describe_outcome
from reberth.cli.follow.transfer_choices import best, print_choices, target_for_any
from reberth.cli.render.progress import ProgressLines
from reberth.cli.render.status import new_console, print_json
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.views import Failure, syntax
from reberth.views.transfer_choices import review_transfer

_INTERRUPTED = 130


@dataclass(frozen=True)
class Following:
    logs: bool
    kubeconfig: str | None


@dataclass
class TransferRun:
    """Each public method is one way to run the command, and returns its exit code."""

    api: Api
    namespace: str
    spec: JobTransferSpec
    as_json: bool
    following: Following | None
    _lines: ProgressLines = field(init=False)

    def __post_init__(self) -> None:
        self._lines = ProgressLines(new_console(stderr=self.as_json))

    async def list_choices(self) -> int:
        return self._print_choices(await self._review())

    async def follow_earlier(self) -> int:
        return await self._conclude(await self._earlier(), sent=True)

    async def send(self) -> int:
        if self.spec.to_cluster != ANY_CLUSTER:
            return await self._send_to(self.spec.to_cluster)
        try:
            review = await self._review()
        except (Failure, KubeError) as error:  # a member of that name needs no review, nor the right to one
            return await self._send_to(ANY_CLUSTER, if_not_found=error)
        if target := target_for_any(review):
            if target != ANY_CLUSTER:
                self._lines.say(f"The best cluster for it is {target}.")
            return await self._send_to(target)
        if review.reason != "AlreadyTransferred":
            return self._print_choices(review)
        try:
            earlier = await self._earlier()
        except Failure:  # its JobTransfer is gone
            return self._print_choices(review)
        self._lines.say(describe_outcome(earlier, gone=False), "bold")
        return await self._conclude(earlier, sent=bool(earlier.status.started_at or self.following))

    async def _send_to(self, target: str, if_not_found: Exception | None = None) -> int:
        metadata = {"name": syntax.generated_name(self.spec.job), "namespace": self.namespace}
        body = {"metadata": metadata, "spec": self.spec.to_json() | {"toCluster": target}}
        follower = TransferFollower(self.api, body, self._lines)
        record = await follower.run()
        if if_not_found and record.status.reason == "ClusterNotFound":
            await follower.discard()
            raise if_not_found
        anywhere = self.spec.to_cluster == ANY_CLUSTER != target
        sent = bool(record.status.started_at) and (anywhere or record.spec.to_cluster == target)
        if sent and self.following and follower.interrupted:
            self._print_record(record)
            return _INTERRUPTED
        return await self._conclude(record, sent=sent)

    async def _conclude(self, record: JobTransfer, *, sent: bool) -> int:
        code = 0 if sent else 1
        if sent and (how := self.following):
            follower = SentJobFollower(self.api, record, self._lines)
            await follower.run(logs=how.logs, kubeconfig=how.kubeconfig)
            record = follower.transfer
            code = (
                _INTERRUPTED if follower.interrupted else int(record.status.phase != TransferPhase.SUCCEEDED)
            )
        self._print_record(record)
        return code

    async def _review(self) -> TransferReviewStatus:
        return await review_transfer(self.api, self.namespace, self.spec.job, self.spec.from_cluster)

    async def _earlier(self) -> JobTransfer:
        return await find_transfer(self.api, self.namespace, self.spec.job, self.spec.from_cluster)

    def _print_choices(self, review: TransferReviewStatus) -> int:
        if self.as_json:
            print_json(review.to_json())
        else:
            print_choices(new_console(), review, f"{self.namespace}/{self.spec.job}")
        return 0 if best(review) else 1

    def _print_record(self, record: JobTransfer) -> None:
        if self.as_json:
            identity = {"transfer": record.metadata.name, "toCluster": record.spec.to_cluster}
            print_json(identity | record.status.to_json())
