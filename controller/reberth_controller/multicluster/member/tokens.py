"""Calls a member with a namespace's own token, and says what is wrong with one that does not work.

A token is read from its Secret for each use, so a new one applies at once and a removed one is not kept.
"""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from reberth.api import kinds, names
from reberth.api.moves import Blocker
from reberth.kube.auth.member_tokens import LONGEST_TOKEN, MemberToken, read_tokens, secret_keys
from reberth.kube.client.api import Api
from reberth.kube.client.errors import ApiError, ConfigError, Forbidden, KubeError
from reberth.kube.client.parallel import each
from reberth.kube.client.whoami import is_allowed
from reberth_controller.multicluster.member.member import Member, MemberTransport
from reberth_controller.runtime.context import Context

RBAC_DENIAL = re.compile(r'User "[^"]+" cannot ')

_JOB_VERBS = ("get", "create", "patch", "delete")
_LONGEST_DENIAL = 600


class TokenError(KubeError):
    """A namespace's own token does not work. That is for its editors to mend, not for the member's admin."""

    def __init__(self, reason: str, namespace: str, member: str, problem: str) -> None:
        super().__init__(f"The token of the namespace {namespace} for {member} {problem}")
        self.reason = reason

    @property
    def blocker(self) -> Blocker:
        return Blocker(reason=self.reason, message=f"{self}.")


async def tokens_of(context: Context, namespace: str) -> dict[str, MemberToken] | None:
    """Returns the namespace's tokens by member, or None if the controller lacks the right to read any."""
    try:
        return await read_tokens(context.api, namespace)
    except Forbidden:  # its RBAC is that of a release without tokens
        return None


def accepts_tokens(member: Member, tokens: Mapping[str, MemberToken] | None) -> bool:
    """True if a token would open the member to the namespace for which `tokens_of` returned `tokens`."""
    return member.accepts_tokens and tokens is not None


async def token_for(context: Context, member: Member, namespace: str) -> MemberToken | None:
    """Returns the token with which a new transfer to the member would go, or None for Reberth's account."""
    if not member.accepts_tokens:
        return None
    return (await tokens_of(context, namespace) or {}).get(member.name)


def missing_token(namespace: str, member: str) -> TokenError:
    problem = f"was removed after the transfer began with it. {_renew(namespace, member)}"
    return TokenError("TokenMissing", namespace, member, problem)


@asynccontextmanager
async def client_for(member: Member, token: MemberToken | None) -> AsyncIterator[Api]:
    """Yields a client that calls the member with the token alone; without one, that of Reberth's account."""
    account = member.api
    if token is None:
        yield account
        return
    if not token.is_for(server := account.transport.server):
        problem = (
            f"was not given for {server}, where {member.name} is now, and so is not sent. If it is for that "
            f"cluster, put that address under the key {secret_keys(member.name)[1]} of the Secret "
            f"{token.namespace}/{names.MEMBER_TOKENS_SECRET}"
        )
        raise TokenError("TokenForAnotherAddress", token.namespace, token.member, problem)
    if len(token.value) > LONGEST_TOKEN:
        raise _refused(token, f"has {len(token.value):,} characters, and the limit is {LONGEST_TOKEN:,}")
    try:
        transport = _TokenTransport(await account.transport.credentials.with_token(token.value))
    except ConfigError:
        raise _refused(token, "is empty, or has a space or a character outside ASCII") from None
    transport.token, api = token, Api(transport, clock=account.clock)
    api.may_write = account.may_write
    try:
        yield api
    finally:
        await transport.close()


async def check_token(member: Member, token: MemberToken) -> None:
    """Raises TokenError unless the token may manage Jobs where its namespace's clones go.

    With the right to create alone, it would leave a clone that could be neither released nor withdrawn.
    """
    namespace = member.spec.context.namespace or token.namespace

    async with client_for(member, token) as api:
        allowed = await each(_JOB_VERBS, lambda verb: is_allowed(api, verb, kinds.JOB, namespace))
    if lacking := [verb for verb, ok in zip(_JOB_VERBS, allowed, strict=True) if not ok]:
        raise _denied(token, f"it may not {', '.join(lacking)} Jobs in the namespace {namespace}")


class _TokenTransport(MemberTransport):
    """Raises a refusal of the token, or a right that it lacks, as a TokenError."""

    token: MemberToken

    async def call(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] | None = None,
        body: bytes | None = None,
        content_type: str = "application/json",
        *,
        accept: str | None = None,
    ) -> bytes:
        try:
            return await super().call(method, path, params, body, content_type, accept=accept)
        except ApiError as error:
            if error.status == 401:
                raise _refused(self.token, "is refused there, and may have expired") from None
            if isinstance(error, Forbidden) and RBAC_DENIAL.search(error.message):
                raise _denied(self.token, error.one_line[:_LONGEST_DENIAL].rstrip(".")) from None
            raise


def _refused(token: MemberToken, cause: str) -> TokenError:
    problem = f"{cause}. {_renew(token.namespace, token.member)}"
    return TokenError("TokenRefused", token.namespace, token.member, problem)


def _denied(token: MemberToken, cause: str) -> TokenError:
    problem = (
        f"lacks a right: {cause}. Give its account the role edit in that namespace, or use another token"
    )
    return TokenError("Denied", token.namespace, token.member, problem)


def _renew(namespace: str, member: str) -> str:
    secret = f"{namespace}/{names.MEMBER_TOKENS_SECRET}"
    return f"Add a new one, in `reberth ui` or under the key {member} of the Secret {secret}"
