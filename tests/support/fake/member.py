"""A second cluster in memory, which the controller reaches as a member, by its account or with a token."""

import asyncio
import json

from reberth.api import names
from reberth.api.kinds import JOB
from reberth_controller.multicluster.member.member import MemberTransport
from tests.support.fake.faults import Faults
from tests.support.fake.scenes import custom_resource
from tests.support.fake.server import ApiServer, api_error
from tests.support.fake.stand_ins import Kubelets, Owners, Scheduler, StandIn
from tests.support.fake.transport import FakeTransport

ACCOUNT = "the-token-of-reberths-account"
ADDRESS = "https://member.invalid"


class FakeMember:
    """The member `cloud`. A token that it knows has every right."""

    def __init__(self, hub, patch):
        self._hub = hub
        self.server = ApiServer(hub.loop.now)
        self.faults = Faults(self.server)
        self.tokens = {ACCOUNT}
        self.refusal_seconds = 0.0
        """How long it takes to refuse any other token."""
        self.calls = []
        """The token and the method of each request, but for watches."""
        self.kubelets = Kubelets(self.server, hub.loop)
        for stand_in in Owners, Scheduler:
            stand_in(self.server, hub.loop)
        for server in self.server, hub.server:
            _Suspensions(server, hub.loop)
        for name in "default", "kube-system":
            self.server.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self._wire = FakeTransport(self.server, self.faults, [])
        patch.setattr(MemberTransport, "call", lambda *given, **named: self._call(*given, **named))
        patch.setattr(MemberTransport, "lines", lambda _, *given: self._wire.lines(*given))

    def register(self, **spec):
        """Creates its MemberCluster, and runs until that is connected."""
        config = {
            "clusters": [{"name": "a", "cluster": {"server": ADDRESS, "insecure-skip-tls-verify": True}}],
            "users": [{"name": "a", "user": {"token": ACCOUNT}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        }
        self._store("admins-secret", names.DEFAULT_NAMESPACE, kubeconfig=json.dumps(config))
        member = custom_resource("MemberCluster", "cloud", kubeconfigSecret="admins-secret", **spec)
        member = self._hub.add(member)
        self._hub.run_until(lambda: "'Connected'" in str(self._hub.status(member)))

    def give_token(self, token, namespace="default", *, works=True):
        """Puts the token in the namespace's Secret."""
        if works:
            self.tokens.add(token)
        return self._store(names.MEMBER_TOKENS_SECRET, namespace, cloud=token, cloud_server=ADDRESS)

    def job(self, name="train"):
        return self.server.find(JOB, name)

    def _store(self, name, namespace, **texts):
        metadata = {"name": name, "namespace": namespace}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": texts}
        return self._hub.patch(secret, secret) if self._hub.live(secret) else self._hub.add(secret)

    async def _call(self, transport, method, path, *rest, accept=None):
        token = (await transport.credentials.authorization()).removeprefix("Bearer ")
        self.calls.append((token, method))
        if token not in self.tokens:
            await asyncio.sleep(self.refusal_seconds)
            raise api_error(401, "Unauthorized")
        if path.endswith("/selfsubjectaccessreviews"):
            return b'{"status": {"allowed": true}}'
        return await self._wire.call(method, path, *rest)


class _Suspensions(StandIn):
    """Keeps the condition Suspended of Jobs, as the Job controller does."""

    def sync(self):
        for job in self._server.list(JOB):
            condition = {"type": "Suspended", "status": str(bool(job["spec"].get("suspend")))}
            self._patch(job, {"status": {"conditions": [condition]}}, "status")
