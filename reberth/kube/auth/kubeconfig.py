"""Reads a kubeconfig that came from a Secret. Any of its values may be a credential, so no error quotes one.

The `kubernetes` package's reader cannot serve: it writes keys to files that stay, and quotes what it rejects.
"""

import base64
import json
import re
from dataclasses import dataclass
from typing import Any

import yaml
from yarl import URL

from reberth.kube.client.errors import ConfigError

LARGEST = 256 * 1024

_UNSAFE = {
    "cluster": ("certificate-authority",),
    "user": ("exec", "auth-provider", "tokenFile", "client-certificate", "client-key"),
}
_UNSUPPORTED = ("as", "as-uid", "as-groups", "as-user-extra", "username", "password")


class UnsafeKubeconfig(ConfigError):
    """It would run a command, or read a file, with this process's own rights."""


@dataclass(frozen=True, repr=False)
class Kubeconfig:
    """The cluster and the user of the current context."""

    server: str
    proxy: str | None
    cluster: dict[str, Any]
    user: dict[str, Any]


def read_kubeconfig(data: bytes, *, allow_unsafe: bool = False) -> Kubeconfig:
    config = _parse(data)
    for kind, fields in _UNSAFE.items():
        used = [field for _, entry in _entries(config, kind) for field in fields if entry.get(field)]
        if used and not allow_unsafe:
            raise UnsafeKubeconfig(f"it has {used[0]}, which runs a command or reads a local file")
    contexts = _entries(config, "context")
    current = config.get("current-context") or (contexts[0][0] if len(contexts) == 1 else None)
    context = _chosen(config, "context", current, "current-context")
    cluster = _chosen(config, "cluster", context.get("cluster"), "its context")
    user = _chosen(config, "user", context.get("user"), "its context")
    if field := next(filter(user.get, _UNSUPPORTED), None):
        raise ConfigError(f"its user has {field}, which is not supported")
    proxy = _url(cluster, "proxy-url", "http", "https") if cluster.get("proxy-url") else None
    return Kubeconfig(_url(cluster, "server", "https"), proxy, cluster, user)


def text_of(entry: dict[str, Any], field: str) -> str:
    """Empty if it is unset."""
    value = entry.get(field)
    if not isinstance(value, str | None):
        raise ConfigError(f"{field} is not a string")
    return (value or "").strip()


def data_of(entry: dict[str, Any], field: str) -> bytes:
    text = "".join(text_of(entry, field).split())
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise ConfigError(f"{field} is not base64") from None


def _parse(data: bytes) -> dict[str, Any]:
    if len(data) > LARGEST:
        raise ConfigError(f"it is larger than {LARGEST // 1024} KiB")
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
        raise ConfigError(f"it is not valid YAML{where}") from None
    if not isinstance(config, dict):
        raise ConfigError("it is not one YAML document with clusters, users and contexts")
    return config


def _entries(config: dict[str, Any], kind: str) -> list[tuple[object, dict[str, Any]]]:
    items = config.get(f"{kind}s") or []
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and isinstance(item.get(kind), dict | None) for item in items
    ):
        raise ConfigError(f"{kind}s is not a list of entries with a name and a {kind}")
    return [(item.get("name"), item.get(kind) or {}) for item in items]


def _chosen(config: dict[str, Any], kind: str, name: object, chooser: str) -> dict[str, Any]:
    found = [entry for own, entry in _entries(config, kind) if isinstance(name, str | int) and own == name]
    if len(found) != 1:
        raise ConfigError(f"{chooser} names {'more than one' if found else 'none'} of its {kind}s")
    return found[0]


def _url(cluster: dict[str, Any], field: str, *schemes: str) -> str:
    text = text_of(cluster, field)
    if set(text) & set("@?#"):
        raise ConfigError(f"{field} has a user, a password or a query in its URL")
    try:
        url = URL(text)
        valid = url.scheme in schemes and url.host and url.port and not re.search(r"[^!-~]", text)
    except ValueError:
        valid = False
    if not valid:
        raise ConfigError(f"{field} is not an {' or '.join(schemes)} URL")
    return text.rstrip("/")
