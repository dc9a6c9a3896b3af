"""What only a trusted kubeconfig may do: read local files, run a command, and ask an auth-provider."""

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from reberth.kube.auth.kubeconfig import LARGEST, text_of
from reberth.kube.client.errors import ConfigError


async def read_file(entry: dict[str, Any], field: str) -> bytes:
    """Empty if the field is unset."""

    def read(path: Path) -> bytes:
        if not path.is_absolute() or not path.is_file():
            raise ConfigError(f"{field} is not the absolute path of a file")
        with path.open("rb") as file:
            return file.read(LARGEST)

    try:
        return await asyncio.to_thread(read, Path(name)) if (name := text_of(entry, field)) else b""
    except OSError as error:
        raise ConfigError(f"cannot read the file of {field}: {error.strerror}") from None


async def run_plugin(plugin: Any, server: str) -> dict[str, Any]:
    """The status of its ExecCredential. What it prints is never shown."""
    try:
        spec = {"interactive": False, "cluster": {"server": server}}
        asked = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
        own = {item["name"]: item["value"] for item in plugin.get("env") or ()}
        child = await asyncio.create_subprocess_exec(
            plugin["command"],
            *(plugin.get("args") or ()),
            env={**os.environ, **own, "KUBERNETES_EXEC_INFO": json.dumps(asked)},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
    except OSError as error:
        raise ConfigError(f"cannot run the command of exec: {error.strerror}") from None
    except (LookupError, TypeError, ValueError, AttributeError):
        raise ConfigError("exec needs apiVersion and command, and strings in args and env") from None
    try:
        output, _ = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        raise ConfigError(f"the command of exec ended with code {child.returncode}")
    try:
        return dict(json.loads(output)["status"])
    except (LookupError, TypeError, ValueError):
        raise ConfigError("the command of exec printed no ExecCredential") from None


async def ask_provider(provider: Any, server: str) -> str:
    """A token. A refreshed one is kept in `provider`."""
    import kubernetes.aio

    package: Any = kubernetes.aio
    config = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": server}}],
        "users": [{"name": "only", "user": {"auth-provider": provider}}],
    }
    settings = package.client.Configuration()
    try:
        await package.config.kube_config.KubeConfigLoader(config).load_and_set(settings)
        return str(settings.api_key["BearerToken"]).removeprefix("Bearer ")
    except Exception as error:
        raise ConfigError(f"auth-provider gave no token ({type(error).__name__})") from None
