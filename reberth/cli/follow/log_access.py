"""Finds the ways in which the user's own rights may reach a member. Reberth's account is never among them."""

import asyncio
import base64
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from reberth.api import names
from reberth.api.job_transfer import ClusterChoice
from reberth.api.member_cluster import LOCAL
from reberth.cli.render.progress import ProgressLines
from reberth.kube.auth.credentials import Credentials, own_contexts
from reberth.kube.auth.member_tokens import MemberToken, read_tokens
from reberth.kube.client.api import Api, connect
from reberth.kube.client.errors import ApiError, ConfigError, KubeError
from reberth.kube.client.transport import Transport
from reberth.views import Failure
from reberth.views.errors import explained
from reberth.views.transfer_choices import review_transfer

_TIMEOUT, _RETRY_SECONDS = 30.0, 2.0
_ROUNDS_AFTER_THE_END = 3

Read = Callable[[Api], Awaitable[None]]
Way = Callable[[Read], Awaitable[None]]
"""Connects with certain rights, and calls the function with that client."""


@dataclass(frozen=True)
class LogAccess:
    """The user's client for Reberth's cluster and their kubeconfig, with the Job's namespace and member."""

    api: Api
    kubeconfig: str | None
    namespace: str
    member: str

    async def try_each(
        self, read: Callable[[Api, str], Awaitable[None]], lines: ProgressLines, job_ended: asyncio.Event
    ) -> None:
        """Calls `read` with each client and its title, until one call returns, or raises Failure.

        A way that fails with a temporary error is tried again after the others, until the Job has ended.
        """
        notes: list[str] = []
        choice = None if self.member == LOCAL else await self._choice(notes)
        ways, causes, rounds_left = self._ways(choice), dict[str, str](), _ROUNDS_AFTER_THE_END
        while True:
            for title, way in list(ways.items()):
                try:
                    return await way(partial(_titled, read, title))
                except (KubeError, Failure) as error:
                    causes[title] = f"With {title}: {explained(error).rstrip('.')}."
                    if not _may_pass(error):
                        del ways[title]
            way_out = [] if ways else [self._way_out(choice)]
            problem = " ".join(
                [f"Cannot read the logs in {self.member}.", *notes, *causes.values(), *way_out]
            )
            rounds_left -= job_ended.is_set()
            if not (ways and rounds_left):
                raise Failure(problem)
            lines.once("log access", f"warning: {problem} Trying again.", "yellow")
            await asyncio.sleep(_RETRY_SECONDS)

    async def _choice(self, causes: list[str]) -> ClusterChoice | None:
        try:
            review = await review_transfer(self.api, self.namespace, None)
        except (KubeError, Failure) as error:
            causes.append(f"Its address is not known: {explained(error).rstrip('.')}.")
            return None
        return next((choice for choice in review.choices if choice.cluster == self.member), None)

    def _ways(self, choice: ClusterChoice | None) -> dict[str, Way]:
        """Returns the contexts with the member's address or name, then the namespace's token, by title."""
        if self.member == LOCAL:
            return {"your context": lambda read: read(self.api)}
        server = choice.server if choice else None
        contexts = [n for n, at in own_contexts(self.kubeconfig).items() if at == server or n == self.member]
        contexts.sort(key=lambda name: name != self.member)
        ways: dict[str, Way] = {f"your context {name}": partial(self._by_context, name) for name in contexts}
        if choice and choice.own_token and choice.server:
            ways[f"the token of the namespace {self.namespace}"] = partial(self._by_token, choice)
        return ways

    async def _by_context(self, name: str, read: Read) -> None:
        async with connect(self.kubeconfig, name) as api:
            await read(api)

    async def _by_token(self, choice: ClusterChoice, read: Read) -> None:
        """Reads with the namespace's token, and goes on with a renewed one if that is refused."""
        token = await self._token(choice)
        while True:
            try:
                return await self._with_token(choice, token, read)
            except KubeError as error:
                if not _is_unauthorized(error) or (renewed := await self._token(choice)) == token:
                    raise Failure(str(error)) from error  # as it is: `explained` would blame the kubeconfig
                token = renewed

    async def _token(self, choice: ClusterChoice) -> MemberToken:
        token = (await read_tokens(self.api, self.namespace)).get(self.member)
        if token is None or not token.is_for(choice.server or ""):
            raise Failure(f"there is none that was given for {choice.server}")
        return token

    async def _with_token(self, choice: ClusterChoice, token: MemberToken, read: Read) -> None:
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
            await read(Api(transport))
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


async def _titled(read: Callable[[Api, str], Awaitable[None]], title: str, api: Api) -> None:
    await read(api, title)


def _is_unauthorized(error: BaseException | None) -> bool:
    return isinstance(error, ApiError) and error.status == 401


def _may_pass(error: KubeError | Failure) -> bool:
    """True if the error says nothing about rights, and the same call may work later."""
    cause = error if isinstance(error, KubeError) else error.__cause__
    return isinstance(cause, KubeError) and cause.temporary and not _is_unauthorized(cause)
