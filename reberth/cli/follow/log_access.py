"""Finds the ways in which the user's own rights may reach a member. Reberth's account is never among them."""

import base64
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass

from reberth.api import names
from reberth.api.job_transfer import ClusterChoice
from reberth.api.member_cluster import LOCAL
from reberth.cli.failure import explained
from reberth.kube.auth.credentials import Credentials, own_contexts
from reberth.kube.auth.member_tokens import read_tokens
from reberth.kube.client.api import Api, connect
from reberth.kube.client.errors import ConfigError, KubeError
from reberth.kube.client.transport import Transport
from reberth.views import Failure
from reberth.views.transfer_choices import review_transfer

_TIMEOUT = 30.0

Connect = Callable[[], AbstractAsyncContextManager[Api]]


@dataclass(frozen=True)
class LogAccess:
    """The user's client for Reberth's cluster and their kubeconfig, with the Job's namespace and member."""

    api: Api
    kubeconfig: str | None
    namespace: str
    member: str

    async def try_each(self, read: Callable[[Api, str], Awaitable[None]]) -> None:
        """Calls `read` with each client and its title, until one call returns, or raises Failure."""
        causes: list[str] = []
        choice = None if self.member == LOCAL else await self._choice(causes)
        for title, connected in self._ways(choice).items():
            try:
                async with connected() as api:
                    return await read(api, title)
            except (KubeError, Failure) as error:
                causes.append(f"With {title}: {explained(error).rstrip('.')}.")
        raise Failure(" ".join([f"Cannot read the logs in {self.member}.", *causes, self._way_out(choice)]))

    async def _choice(self, causes: list[str]) -> ClusterChoice | None:
        try:
            review = await review_transfer(self.api, self.namespace, None)
        except (KubeError, Failure) as error:
            causes.append(f"Its address is not known: {explained(error).rstrip('.')}.")
            return None
        return next((choice for choice in review.choices if choice.cluster == self.member), None)

    def _ways(self, choice: ClusterChoice | None) -> dict[str, Connect]:
        """Returns the contexts with the member's address or name, then the namespace's token, by title."""
        if self.member == LOCAL:
            return {"your context": lambda: nullcontext(self.api)}
        server = choice.server if choice else None
        contexts = [n for n, at in own_contexts(self.kubeconfig).items() if at == server or n == self.member]
        contexts.sort(key=lambda name: name != self.member)
        ways: dict[str, Connect] = {f"your context {name}": self._by_context(name) for name in contexts}
        if choice and choice.own_token and choice.server:
            ways[f"the token of the namespace {self.namespace}"] = lambda: self._by_token(choice)
        return ways

    def _by_context(self, name: str) -> Connect:
        return lambda: connect(self.kubeconfig, name)

    @asynccontextmanager
    async def _by_token(self, choice: ClusterChoice) -> AsyncIterator[Api]:
        token = (await read_tokens(self.api, self.namespace)).get(self.member)
        if token is None or not token.is_for(choice.server or ""):
            raise Failure(f"there is none that was given for {choice.server}")
        cluster = {
            "server": choice.server,
            "certificate-authority-data": base64.b64encode(
                (choice.certificate_authority or "").encode()
            ).decode(),
            "tls-server-name": choice.tls_server_name,
        }
        config = {
            "clusters": [{"name": "member", "cluster": cluster}],
            "users": [{"name": "token", "user": {"token": token.value}}],
            "contexts": [{"name": "only", "context": {"cluster": "member", "user": "token"}}],
        }
        try:
            credentials = await Credentials.from_secret(json.dumps(config).encode())
        except ConfigError:
            raise Failure("it is empty, or has a space or a character outside ASCII") from None
        transport = Transport(credentials, names.FIELD_MANAGER, _TIMEOUT)
        try:
            yield Api(transport)
        except KubeError as error:
            raise Failure(str(error)) from error  # as it is, since `explained` would blame the kubeconfig
        finally:
            await transport.close()

    def _way_out(self, choice: ClusterChoice | None) -> str:
        rights = "It takes the rights to list pods and to get pods/log there"
        if self.member == LOCAL:
            return f"{rights}."
        address = f", or one for {choice.server}," if choice and choice.server else ""
        token = (
            ", or add the namespace's own token in `reberth ui`" if choice and choice.accepts_tokens else ""
        )
        return f"{rights}: put a context named {self.member}{address} in your kubeconfig{token}."
