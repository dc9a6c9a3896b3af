"""Gets credentials from a kubeconfig's exec plugin or auth-provider."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from typing import Any

from reberth.kube.auth.kubeconfig import NamedEntry, Trust
from reberth.kube.client.errors import ConfigError


async def run_exec_plugin(user: NamedEntry, server: str) -> NamedEntry:
    """Returns the status of its ExecCredential. A Secret's plugin gets no stdin, and is never quoted."""
    plugin, own = user.fields["exec"], user.trust is Trust.OWN
    try:
        spec = {"interactive": own and sys.stdout.isatty(), "cluster": {"server": server}}
        asked = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
        env = {item["name"]: item["value"] for item in plugin.get("env") or ()}
        child = await asyncio.create_subprocess_exec(
            plugin["command"],
            *(plugin.get("args") or ()),
            env={**os.environ, **env, "KUBERNETES_EXEC_INFO": json.dumps(asked)},
            stdin=None if own else DEVNULL,
            stdout=PIPE,
            stderr=PIPE if own else DEVNULL,
        )
    except OSError as error:
        raise ConfigError(f"cannot run the command of exec: {error if own else error.strerror}") from None
    except (LookupError, TypeError, ValueError, AttributeError):
        raise ConfigError("exec needs apiVersion and command, and strings in args and env") from None
    try:
        output, errors = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        said = f": {errors.decode(errors='replace').strip()}" if errors else ""
        raise ConfigError(f"the command of exec ended with code {child.returncode}{said}")
    try:
        return NamedEntry(user.name, dict(json.loads(output)["status"]), user.trust)
    except (LookupError, TypeError, ValueError):
        raise ConfigError("the command of exec printed no ExecCredential") from None


async def ask_auth_provider(user: NamedEntry, server: str) -> str:
    """Returns the token of an oidc or gcp auth-provider. A renewed one is kept in `user`, not on disk."""
    import kubernetes.aio  # takes a third of a second, which other kubeconfigs should not pay

    package: Any = kubernetes.aio
    config = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": server}}],
        "users": [{"name": "only", "user": {"auth-provider": user.fields["auth-provider"]}}],
    }
    settings = package.client.Configuration()
    try:
        await package.config.load_kube_config_from_dict(config, "only", settings)
        return str(settings.api_key["BearerToken"]).removeprefix("Bearer ")
    except Exception as error:
        cause = str(error) if user.trust is Trust.OWN else ""
        raise ConfigError(f"auth-provider gave no token ({cause or type(error).__name__})") from None
