"""Reads kubeconfigs, the user's own and those in Secrets.

The `kubernetes` package's reader cannot serve: it writes keys to files that stay, and quotes what it rejects.
"""

import asyncio
import base64
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yarl import URL

from reberth.kube.client.errors import ConfigError

_LARGEST = 256 * 1024
_UNSAFE = ("certificate-authority", "exec", "auth-provider", "tokenFile", "client-certificate", "client-key")
_UNSUPPORTED = ("as", "as-uid", "as-groups", "as-user-extra", "username", "password")


class Trust(Enum):
    """What a kubeconfig may do, which depends on who wrote it."""

    OWN = auto()
    """Chosen by whoever runs this process. It is read leniently, and errors may quote it."""
    SECRET = auto()
    """From a Secret. It is checked strictly, is never quoted, and may run no command and read no file."""
    UNSAFE_SECRET = auto()
    """From a Secret that may run commands and read files."""


class UnsafeKubeconfig(ConfigError):
    """Raised for a Secret's kubeconfig that would run a command or read a file as this process."""


@dataclass(frozen=True, repr=False)
class NamedEntry:
    """One cluster, user or context of a kubeconfig. Its relative paths start at `folder`."""

    name: object
    fields: dict[str, Any]
    trust: Trust
    folder: Path = Path()

    def text(self, field: str) -> str:
        """Returns the field's value, or "" if it is unset."""
        value = self.fields.get(field)
        if not isinstance(value, str | None) and self.trust is not Trust.OWN:
            raise ConfigError(f"{field} is not a string")
        return str(value or "").strip()

    async def pem(self, field: str) -> bytes:
        """Returns the content of FIELD-data, or else of the file that FIELD names."""
        text = "".join(self.text(f"{field}-data").split())
        try:
            return base64.b64decode(text, validate=self.trust is not Trust.OWN) or await self.file(field)
        except ValueError:
            raise ConfigError(f"{field}-data is not base64") from None

    async def file(self, field: str) -> bytes:
        """Returns the content of the file that the field names, or b"" if it is unset."""
        own, path = self.trust is Trust.OWN, self.folder / self.text(field)

        def read() -> bytes:
            if not (own or (path.is_absolute() and path.is_file())):
                raise ConfigError(f"{field} is not the absolute path of a file")
            with Path(os.path.normpath(path) if own else path).open("rb") as file:
                return file.read(-1 if own else _LARGEST)

        try:
            return await asyncio.to_thread(read) if self.text(field) else b""
        except OSError as error:
            cause = error if own else error.strerror
            raise ConfigError(f"cannot read the file of {field}: {cause}") from None

    async def ask_auth_provider(self, server: str) -> str:
        """Returns the token of an oidc or gcp auth-provider. A renewed one is kept here, not on disk."""
        import kubernetes.aio  # takes a third of a second, which other kubeconfigs should not pay

        package: Any = kubernetes.aio
        config = {
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": {"server": server}}],
            "users": [{"name": "only", "user": {"auth-provider": self.fields["auth-provider"]}}],
        }
        settings = package.client.Configuration()
        try:
            await package.config.load_kube_config_from_dict(config, "only", settings)
            return str(settings.api_key["BearerToken"]).removeprefix("Bearer ")
        except Exception as error:
            cause = str(error) if self.trust is Trust.OWN else ""
            raise ConfigError(f"auth-provider gave no token ({cause or type(error).__name__})") from None


class Kubeconfig(NamedTuple):
    """The cluster, user and namespace of a kubeconfig's chosen context."""

    cluster: NamedEntry
    user: NamedEntry
    namespace: str


def read_kubeconfig(files: Mapping[Path, bytes], trust: Trust, context: str | None = None) -> Kubeconfig:
    """Merges kubeconfig files, and returns the checked cluster, user and namespace of one context.

    The first entry of a name wins, and so does the first current-context.
    """
    own, (entries, current) = trust is Trust.OWN, _merge(files, trust)
    if trust is Trust.SECRET:
        for entry in entries["cluster"] + entries["user"]:
            if field := next(filter(entry.fields.get, _UNSAFE), None):
                raise UnsafeKubeconfig(f"it has {field}, which runs a command or reads a local file")
    if not own and not current and len(entries["context"]) == 1:
        current = entries["context"][0].name

    def pick(kind: str, name: object, chooser: str) -> NamedEntry:
        found = [entry for entry in entries[kind] if name is not None and entry.name == name]
        if not own and len(found) != 1:
            raise ConfigError(f"{chooser} names {'more than one' if found else 'none'} of its {kind}s")
        if not found and kind != "user":  # no user is needed behind `kubectl proxy`
            raise ConfigError(f"it has no {kind} named {name}" if name else f"{chooser} names no {kind}")
        return found[0] if found else NamedEntry(name, {}, trust)

    chosen = pick("context", context or current, "current-context")
    cluster, user = (pick(kind, chosen.fields.get(kind), "its context") for kind in ("cluster", "user"))
    if not own:
        if field := next(filter(user.fields.get, _UNSUPPORTED), None):
            raise ConfigError(f"its user has {field}, which is not supported")
        if cluster.fields.get("proxy-url"):
            _check_url(cluster, "proxy-url", "http", "https")
        _check_url(cluster, "server", "https")
    elif not cluster.text("server"):
        raise ConfigError(f"the cluster {cluster.name} has no server")
    elif user.name and user not in entries["user"] and cluster.text("server").startswith("https"):
        raise ConfigError(f"it has no user named {user.name}")
    return Kubeconfig(cluster, user, str(chosen.fields.get("namespace") or "default"))


def servers_by_context(files: Mapping[Path, bytes]) -> dict[str, str]:
    """Returns the address of each context in the user's own kubeconfig files. It runs and calls nothing."""
    entries, _ = _merge(files, Trust.OWN)
    servers = {
        str(cluster.name): cluster.text("server").rstrip("/") for cluster in reversed(entries["cluster"])
    }
    return {str(found.name): servers.get(found.text("cluster"), "") for found in reversed(entries["context"])}


def _merge(files: Mapping[Path, bytes], trust: Trust) -> tuple[dict[str, list[NamedEntry]], object]:
    """Returns the files' clusters, users and contexts in order, and the first current-context."""
    own, current = trust is Trust.OWN, None
    entries: dict[str, list[NamedEntry]] = {"cluster": [], "user": [], "context": []}
    for path, data in files.items():
        config = _parse(data, trust, str(path) if len(files) > 1 else "it") if data or not own else {}
        current = current or config.get("current-context")
        for kind, found in entries.items():
            found += _entries(config, kind, trust, path.parent)
    return entries, current


def _parse(data: bytes, trust: Trust, subject: str) -> dict[str, Any]:
    if len(data) > _LARGEST and trust is not Trust.OWN:
        raise ConfigError(f"{subject} is larger than {_LARGEST // 1024} KiB")
    try:
        try:
            config = json.loads(data)  # which may be indented with tabs, as YAML may not
        except ValueError:
            # Not the C loader, which crashes the process on deep nesting.
            documents = [found for found in yaml.safe_load_all(data) if found is not None]
            config = documents[0] if len(documents) == 1 else None
    except Exception as error:  # a damaged file surfaces as nearly any type
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise ConfigError(f"{subject} is not valid YAML{where}") from None
    if not isinstance(config, dict):
        raise ConfigError(f"{subject} is not one YAML document with clusters, users and contexts")
    return config


def _entries(config: dict[str, Any], kind: str, trust: Trust, folder: Path) -> list[NamedEntry]:
    """Returns a kubeconfig's clusters, users or contexts. Only the user's own may have bad ones, skipped."""
    items = config.get(f"{kind}s") or []
    sound = [
        NamedEntry(item.get("name"), item.get(kind) or {}, trust, folder)
        for item in (items if isinstance(items, list) else ())
        if isinstance(item, dict) and isinstance(item.get(kind), dict | None)
    ]
    if not isinstance(items, list) or (len(sound) < len(items) and trust is not Trust.OWN):
        raise ConfigError(f"{kind}s is not a list of entries with a name and a {kind}")
    return sound


def _check_url(cluster: NamedEntry, field: str, *schemes: str) -> None:
    text = cluster.text(field)
    if set(text) & set("@?#"):
        raise ConfigError(f"{field} has a user, a password or a query in its URL")
    try:
        url = URL(text)
        valid = url.scheme in schemes and url.host and url.port and not re.search(r"[^!-~]", text)
    except ValueError:
        valid = False
    if not valid:
        raise ConfigError(f"{field} is not an {' or '.join(schemes)} URL")
