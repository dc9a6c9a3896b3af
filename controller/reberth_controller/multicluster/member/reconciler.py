"""Reconciles MemberClusters: connects to each, reports its status, and creates the one named local."""

import asyncio
from contextlib import suppress

from reberth.api.base import Metadata
from reberth.api.kinds import MEMBER_CLUSTER, Kind
from reberth.api.member_cluster import LOCAL, MemberCluster, MemberClusterSpec, Reachability
from reberth.kube.client.api import Json
from reberth.kube.client.errors import Conflict
from reberth_controller.multicluster.member.member import Member, TakeSnapshot, run_until_changed
from reberth_controller.multicluster.member.problems import ConnectionProblem, of_unexpected
from reberth_controller.multicluster.member.status import MemberStatusReporter
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.reconciler import Reconciler, read_or_report

_STATUS_SECONDS, _RECREATE_SECONDS, _RECONNECT_SECONDS = 0.2, 1.0, 5.0
_DEFAULT_LOCAL = MemberCluster(metadata=Metadata(name=LOCAL), spec=MemberClusterSpec())


class MemberReconciler(Reconciler):
    """Connects to each member and reports its status, under the keys NAME/connection and NAME/status."""

    kinds = (MEMBER_CLUSTER,)

    def __init__(self, context: Context, local_snapshot: TakeSnapshot) -> None:
        super().__init__()
        self._context, self._local_snapshot = context, local_snapshot
        self.by_name: dict[str, Member] = {}
        self.listed = asyncio.Event()  # set once the MemberClusters are listed, and local is among them
        self._uids: dict[str, str] = {}  # by name, of unreadable ones too
        self._reporters: dict[str, MemberStatusReporter] = {}
        self.enqueue(f"{LOCAL}/status")

    def title(self, key: str) -> str:
        return f"{MEMBER_CLUSTER.kind} {key.partition('/')[0]}"

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        name, uid, context = body["metadata"]["name"], body["metadata"]["uid"], self._context
        if not deleted:
            self._uids[name] = uid
        elif self._uids.get(name) == uid:
            del self._uids[name]
        else:
            return  # the name has been reused
        stored = None if deleted else read_or_report(context.events, MemberCluster, body)
        if resource := stored or (name == LOCAL and _DEFAULT_LOCAL):  # local's transfers go on without it
            member = self.by_name.get(name) or Member(context, resource, self._local_snapshot)
            self.by_name[name], member.labels, member.spec = member, resource.metadata.labels, resource.spec
        elif gone := self.by_name.pop(name, None):
            gone.disconnect(ConnectionProblem(Reachability.UNREACHABLE, f"There is no MemberCluster {name}."))
        if stored:
            self._reporters.setdefault(name, MemberStatusReporter(context, member)).update(stored, body)
        else:
            self._reporters.pop(name, None)
        self.enqueue(f"{name}/connection")
        self.enqueue(f"{name}/status")

    async def reconcile(self, key: str) -> float | None:
        name, _, part = key.partition("/")
        if part == "connection":
            return await self._connect(name)
        if name == LOCAL:
            if LOCAL not in self._uids:
                with suppress(Conflict):
                    await self._context.api.create(MEMBER_CLUSTER, {"metadata": {"name": LOCAL}, "spec": {}})
                return _RECREATE_SECONDS
            self.listed.set()
        if reporter := self._reporters.get(name):
            await reporter.report()
        return _STATUS_SECONDS if reporter else None

    async def _connect(self, name: str) -> float | None:
        """Keeps the member connected until it is deleted, or names another Secret."""
        if (member := self.by_name.get(name)) is None:
            return None
        try:
            work = member.connect(member.spec.kubeconfig_secret)
            await run_until_changed(work, lambda: (self.by_name.get(name), member.spec.kubeconfig_secret))
        except Exception as error:  # never logged, since its text may quote a credential
            member.disconnect(of_unexpected(error))
            await asyncio.sleep(_RECONNECT_SECONDS)
        return 0
