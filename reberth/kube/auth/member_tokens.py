"""The format of the Secret in which a namespace keeps its own tokens for member clusters.

The key MEMBER has a token, and MEMBER_server the address that it was given for. That address is only compared
with the admin's: no call ever goes to an address that was read from here.
"""

import base64
from dataclasses import dataclass, field

from reberth.api import kinds, names
from reberth.kube.client.api import Api

LONGEST_TOKEN = 16 * 1024
"""In characters. A Secret can hold far more, and every reply is searched for the token that asked for it."""

_SERVER_SUFFIX = "_server"  # no member's name has an underscore


@dataclass(frozen=True)
class MemberToken:
    """The token with which one namespace's Jobs are created in one member."""

    namespace: str
    member: str
    server: str = field(repr=False)
    value: str = field(repr=False)

    def is_for(self, server: str) -> bool:
        return self.server.rstrip("/") == server.rstrip("/")

    def secret_data(self) -> dict[str, str]:
        """Returns its two entries for the Secret's `data`."""
        texts = zip(secret_keys(self.member), (self.value, self.server), strict=True)
        return {key: base64.b64encode(text.encode()).decode() for key, text in texts}


def secret_keys(member: str) -> tuple[str, str]:
    """Returns the keys of the member's token, and of its address."""
    return member, member + _SERVER_SUFFIX


async def read_tokens(api: Api, namespace: str) -> dict[str, MemberToken]:
    """Returns the namespace's tokens by member. An empty one counts, so that it is refused, not skipped."""
    secret = await api.find(kinds.SECRET, names.MEMBER_TOKENS_SECRET, namespace) or {}
    data = secret.get("data") or {}
    texts = {key: base64.b64decode(data[key] or "").decode(errors="replace").strip() for key in data}
    return {
        member: MemberToken(namespace, member, texts.get(member + _SERVER_SUFFIX, ""), value)
        for member, value in texts.items()
        if not member.endswith(_SERVER_SUFFIX)
    }
