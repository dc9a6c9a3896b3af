"""Finds a Job's JobTransfers, whoever created them, to tell if it may have another, and by what name."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count

from reberth.api.balance_policy import BalancePolicySpec
from reberth.api.base import epoch
from reberth.api.job_transfer import DECIDED, ENDED, JOB_STAYS, JobTransfer, Mode
from reberth.model.objects import Json

KEPT_FOR = 3600
_POLICY_MADE = re.compile(r"-[0-9a-f]{8}-[0-9]+$")


@dataclass(frozen=True)
class History:
    job: Json
    transfers: list[JobTransfer]

    @property
    def undecided(self) -> list[JobTransfer]:
        return [transfer for transfer in self.transfers if transfer.status.phase not in DECIDED]

    def has_enough_clones(self, spec: BalancePolicySpec) -> bool:
        """True if the Job has all the clones that it may have at once, or one that has started."""
        live = [transfer for transfer in self.transfers if transfer.status.phase not in JOB_STAYS]
        modes = {spec.mode, *(transfer.spec.mode for transfer in live)}
        most = 1 if Mode.STOP_ORIGINAL in modes else spec.max_clones
        return len(live) >= most or len(live) > len(self.undecided)

    def failures_in(self, member: str) -> list[float]:
        """Returns when each refused or returned transfer to that member ended."""
        return [
            _ended_at(t)
            for t in self.transfers
            if t.spec.to_cluster == member and t.status.phase in JOB_STAYS
        ]

    def next_name(self) -> str:
        """Returns the next transfer's name. It is deterministic, so a lost reply cannot cause a duplicate."""
        meta, taken = self.job["metadata"], {transfer.metadata.name for transfer in self.transfers}
        stem = f"{meta['name'][:50].rstrip('.-')}-{hashlib.sha256(meta['uid'].encode()).hexdigest()[:8]}"
        return next(name for number in count(len(taken) + 1) if (name := f"{stem}-{number}") not in taken)


class Histories:
    def __init__(self, transfers: Iterable[JobTransfer]) -> None:
        self._by_job: defaultdict[tuple[str, str, str], list[JobTransfer]] = defaultdict(list)
        for transfer in transfers:
            spec = transfer.spec
            self._by_job[spec.from_cluster, transfer.metadata.namespace, spec.job].append(transfer)

    def of(self, source: str, job: Json) -> History:
        """Returns the Job's transfers, including those that name it but have not recorded a UID yet."""
        meta = job["metadata"]
        stem = History(job, []).next_name().removesuffix("1")
        own = [
            transfer
            for transfer in self._by_job.get((source, meta["namespace"], meta["name"]), ())
            if transfer.status.job_uid == meta["uid"]
            or (transfer.status.job_uid is None and transfer.status.phase not in DECIDED)
            or transfer.metadata.name.startswith(stem)
        ]
        return History(job, own)


def may_be_pruned(transfer: JobTransfer, identity: str | None, jobs: Collection[str], now: float) -> bool:
    """True if a policy's transfer ended over an hour ago, and its Job is not among the source's `jobs`."""
    status = transfer.status
    return (
        status.phase in ENDED
        and _POLICY_MADE.search(transfer.metadata.name) is not None
        and status.source_id in (None, identity)
        and status.job_uid not in jobs
        and now > _ended_at(transfer) + KEPT_FOR
    )


def _ended_at(transfer: JobTransfer) -> float:
    return epoch(transfer.status.finished_at or transfer.metadata.creation_timestamp)
