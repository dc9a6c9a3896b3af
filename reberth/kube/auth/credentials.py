"""Finds the API server, and keeps the token and client certificate for it current."""

import asyncio
import base64
import logging
import math
import os
import re
import ssl
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from reberth.kube.auth.exec_plugin import ExecPlugin
from reberth.kube.auth.impersonation import impersonation_headers
from reberth.kube.auth.kubeconfig import Kubeconfig, NamedEntry, Trust, read_kubeconfig, servers_by_context
from reberth.kube.auth.tls import client_context
from reberth.kube.client.errors import ConfigError
from reberth.model.objects import dig

log = logging.getLogger(__name__)

REFRESH_SECONDS = 60.0
_RENEW_EARLY_SECONDS = 300.0
_DEFAULT_PATH = "~/.kube/config"
_HIDDEN = "[hidden]"
_PIECE = 12
"""So many characters of a token are hidden wherever they stand: an error may quote only a part."""
_LONGEST_ERROR = 4096
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Credentials:
    """The address of one API server, and the token and TLS context with which to call it.

    The kubeconfig is read once, so `kubectl config use-context` cannot move a running command to another
    cluster. The files that it names are read again each minute, and a plugin runs again when its credentials
    expire. A 401 brings both forward.
    """

    tls: ssl.SSLContext

    def __init__(self, config: Kubeconfig, *, in_cluster: bool = False) -> None:
        self._cluster, self._user, self.namespace = config
        self._own = self._user.trust is Trust.OWN
        self.in_cluster = in_cluster
        self.server = self._cluster.text("server").rstrip("/")
        self.cluster_name = str(self._cluster.name or "")
        self.server_name = self._cluster.text("tls-server-name") or None
        self.proxy = self._cluster.text("proxy-url").rstrip("/") or None
        self._impersonation = impersonation_headers(self._user)
        self._plugin = ExecPlugin(self._user, self._cluster) if _uses_plugin(self._user) else None
        self.interactive = bool(self._plugin and self._plugin.interactive)
        """Whether a refresh may wait for a person at the terminal."""
        self._header: str | None = None
        self._pems: tuple[bytes, bytes, bytes] | None = None
        self._from_plugin, self._plugin_due = NamedEntry(None, {}, self._user.trust), 0.0
        self._hidden_tokens = deque[str](maxlen=4)  # a call may still be under way with an earlier one
        self._pieces: dict[str, set[str]] = {}  # of those tokens, from the first error on
        self._lock = asyncio.Lock()
        self._due = 0.0

    @classmethod
    async def load(cls, kubeconfig: str | os.PathLike[str] | None, context: str | None) -> Self:
        """Loads the first of: the file given, KUBECONFIG, the in-cluster account, ~/.kube/config."""
        paths = _named_paths(kubeconfig)
        in_cluster = not paths and not context and "KUBERNETES_SERVICE_HOST" in os.environ
        paths = paths or _DEFAULT_PATH
        source = "the in-cluster service account" if in_cluster else f"the kubeconfig {paths}"
        try:
            files = {} if in_cluster else _read_files(paths)
            if in_cluster or any(files.values()):
                config = _service_account() if in_cluster else read_kubeconfig(files, Trust.OWN, context)
                return await cls(config, in_cluster=in_cluster)._read()
        except Exception as error:  # a damaged file surfaces as nearly any type
            raise ConfigError(f"Cannot use {source}: {_cause(error)}") from error
        problem = f"The kubeconfig {paths} is empty" if files else f"There is no kubeconfig at {paths}"
        way_out = "Check the path" if kubeconfig else "Set KUBECONFIG to your cluster's"
        raise ConfigError(f"{problem}. {way_out}.")

    @classmethod
    async def from_secret(cls, data: bytes, *, allow_unsafe: bool = False) -> Self:
        """Loads a Secret's kubeconfig. Raises ConfigError if it is unusable, without quoting its content."""
        trust = Trust.UNSAFE_SECRET if allow_unsafe else Trust.SECRET
        return await cls(await asyncio.to_thread(read_kubeconfig, {Path(): data}, trust))._read()

    async def with_token(self, token: str) -> Self:
        """Returns credentials for the same server that have only this token, and no client certificate."""
        user = NamedEntry(None, {"token": token}, Trust.SECRET)
        return await type(self)(Kubeconfig(self._cluster, user, self.namespace))._read()

    @property
    def authority(self) -> str:
        """Returns the certificates by which the server is verified, and nothing else that their file has."""
        text = self._pems[0].decode("ascii", "ignore") if self._pems else ""
        return "".join(f"{found}\n" for found in _CERTIFICATE.findall(text))

    async def headers(self) -> list[tuple[str, str]]:
        """Returns the headers that say who calls, and as whom. Every request needs them."""
        authorization = await self.authorization()
        return [*([("Authorization", authorization)] if authorization else []), *self._impersonation]

    async def authorization(self) -> str | None:
        """Returns the value of the Authorization header, refreshed if that is due."""
        if time.monotonic() >= self._due:
            async with self._lock:
                try:
                    if time.monotonic() >= self._due:
                        await self._read()
                except Exception as error:  # what we have may still be good, and the server is the judge
                    log.warning("Cannot refresh the credentials for %s: %s", self.server, _cause(error))
                    self._due = time.monotonic() + REFRESH_SECONDS
        return self._header

    def expire(self) -> None:
        """Makes the next call read the credentials again, because the server refused these."""
        self._due = self._plugin_due = 0.0

    def redact(self, text: str) -> str:
        """Returns the error text with tokens that came from a Secret masked, even if quoted only in part."""
        text = text if self._own else text[:_LONGEST_ERROR]
        hidden = bytearray(len(text))
        for token in self._hidden_tokens:
            size = min(_PIECE, len(token))
            if (pieces := self._pieces.get(token)) is None:
                pieces = self._pieces[token] = _pieces_of(token, size)
            for at in range(len(text) - size + 1):
                if text[at : at + size] in pieces:
                    hidden[at : at + size] = b"\1" * size
        for found in reversed(list(re.finditer(b"\1+", hidden))):
            text = text[: found.start()] + _HIDDEN + text[found.end() :]
        return text

    def scrub(self, reply: bytes) -> bytes:
        """Returns the API reply with each whole token that came from a Secret replaced by `[hidden]`."""
        for token in self._hidden_tokens:
            if len(token) >= _PIECE:  # a shorter one could be part of any name
                reply = reply.replace(token.encode(), _HIDDEN.encode())
        return reply

    async def _read(self) -> Self:
        seconds = 120 if self._own else 30  # the user's own plugin may be waiting for a log-in
        try:
            async with asyncio.timeout(None if self.interactive else seconds):
                token, pems = await self._read_token(), await self._read_pems()
        except TimeoutError:
            raise ConfigError(f"its user gave no credentials within {seconds} s") from None
        insecure = self._cluster.fields.get("insecure-skip-tls-verify")
        verify = not insecure if self._own else insecure is not True
        if not self._own:
            _check_secret(token, *pems, verify=verify)
            if token and token not in self._hidden_tokens:
                self._hidden_tokens.append(token)
                self._pieces.clear()
        if token:
            self._header = f"Bearer {token}"
        elif {"username", "password"} <= self._user.fields.keys() and self._own:
            pair = "{username}:{password}".format_map(self._user.fields)
            self._header = f"Basic {base64.b64encode(pair.encode()).decode()}"
        if pems != self._pems:
            self.tls, self._pems = client_context(*pems, verify=verify, prompt=self._own), pems
        self._due = time.monotonic() + REFRESH_SECONDS
        return self

    async def _read_token(self) -> str:
        """Returns the token of the auth-provider, of the exec plugin, or of the kubeconfig itself."""
        user = self._user
        if _has_auth_provider(user):
            return await user.ask_auth_provider(self.server)
        if self._plugin and time.time() >= self._plugin_due:
            self._from_plugin, self._plugin_due = await self._plugin.run(), math.inf
            with suppress(ValueError):
                expiry = datetime.fromisoformat(str(self._from_plugin.fields.get("expirationTimestamp")))
                early = REFRESH_SECONDS if self.interactive else _RENEW_EARLY_SECONDS
                self._plugin_due = expiry.timestamp() - early
        if token := self._from_plugin.text("token") or (self._own and user.text("token")):
            return token
        token = (await user.file("tokenFile")).decode(errors="replace").strip() or user.text("token")
        if not token and self._own and user.text("tokenFile"):
            raise ConfigError(f"its tokenFile {user.text('tokenFile')} is empty")
        return token

    async def _read_pems(self) -> tuple[bytes, bytes, bytes]:
        """Returns the certificate authority, the client certificate and its key. Unset ones are empty."""
        if self._own and not self.server.startswith("https"):
            return b"", b"", b""
        user, given = self._user, self._from_plugin
        return (
            await self._cluster.pem("certificate-authority"),
            given.text("clientCertificateData").encode() or await user.pem("client-certificate"),
            given.text("clientKeyData").encode() or await user.pem("client-key"),
        )


def own_contexts(kubeconfig: str | os.PathLike[str] | None) -> dict[str, str]:
    """Returns the address of each context in the files that `Credentials.load` would read."""
    return servers_by_context(_read_files(_named_paths(kubeconfig) or _DEFAULT_PATH))


def _named_paths(kubeconfig: str | os.PathLike[str] | None) -> str:
    return os.fspath(kubeconfig) if kubeconfig else os.environ.get("KUBECONFIG", "")


def _pieces_of(token: str, size: int) -> set[str]:
    return {token[at : at + size] for at in range(len(token) - size + 1)}


def _cause(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def _has_auth_provider(user: NamedEntry) -> bool:
    return dig(user.fields, "auth-provider", "name") in ("gcp", "oidc")


def _uses_plugin(user: NamedEntry) -> bool:
    """True if the user's exec plugin is to be run. As for kubectl, credentials beside it come first."""
    if not user.fields.get("exec") or _has_auth_provider(user):
        return False
    if user.trust is not Trust.OWN:
        return True

    def has(field: str) -> bool:
        return bool(user.text(field) or user.text(f"{field}-data"))

    token = has("token") or (user.folder / user.text("tokenFile")).is_file()
    return not (token or has("username") or (has("client-certificate") and has("client-key")))


def _check_secret(token: str, authority: bytes, certificate: bytes, key: bytes, *, verify: bool) -> None:
    if re.search(r"[^!-~]", token):
        raise ConfigError("its token has a space, a line break or a character outside ASCII")
    if bool(certificate) != bool(key):
        raise ConfigError("its user needs both client-certificate-data and client-key-data")
    if not token and not certificate:
        raise ConfigError("its user has neither a token nor a client certificate")
    if authority and not verify:
        raise ConfigError("it has both a certificate authority and insecure-skip-tls-verify")


def _read_files(paths: str) -> dict[Path, bytes]:
    files = [Path(path).expanduser().absolute() for path in paths.split(os.pathsep) if path]
    return {file: file.read_bytes() for file in files if file.exists() and not file.is_dir()}


def _service_account() -> Kubeconfig:
    """Returns a kubeconfig for the pod's own service account, as the `kubernetes` package finds it."""
    import kubernetes.aio

    package: Any = kubernetes.aio
    package.config.load_incluster_config(settings := package.client.Configuration())
    cluster = {"server": settings.host, "certificate-authority": settings.ssl_ca_cert}
    token = Path(package.config.incluster_config.SERVICE_TOKEN_FILENAME)
    namespace = file.read_text().strip() if (file := token.with_name("namespace")).exists() else "default"
    user = {"tokenFile": token}
    return Kubeconfig(NamedEntry(None, cluster, Trust.OWN), NamedEntry(None, user, Trust.OWN), namespace)
