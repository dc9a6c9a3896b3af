"""Finds the control plane's programs: in a folder that the user names, or pinned ones from conda-forge."""

import asyncio
import fcntl
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from reberth.sandbox.errors import SandboxError

KUBERNETES_VERSIONS = ("1.34.3", "1.33.4")
"""The Kubernetes versions that can be downloaded. The first is the default."""
ETCD_VERSION = "3.4.16"
HELM_VERSION = "3.19.0"
CHANNEL = "conda-forge"

_CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")


class Binaries:
    """The paths of the control plane's programs, all in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.etcd, self.apiserver, self.controller_manager, self.scheduler, self.kubectl = (
            folder / name for name in _CONTROL_PLANE
        )

    @cached_property
    def version(self) -> tuple[int, int]:
        """The major and minor version of Kubernetes, as kube-apiserver gives it."""
        try:
            said = subprocess.run([self.apiserver, "--version"], capture_output=True, text=True).stdout
        except OSError as error:
            raise SandboxError(f"{self.apiserver} did not start: {error}") from error
        if not (found := re.search(r"v(\d+)\.(\d+)", said)):
            raise SandboxError(f"{self.apiserver} --version names no version: {said.strip()!r}")
        return int(found[1]), int(found[2])

    @property
    def helm(self) -> Path:
        """The path of Helm. Only the chart needs it, so a folder that the user names may leave it out."""
        if not _runnable(self.folder / "helm"):
            raise SandboxError(f"{self.folder} has no program named helm. Put it there.")
        return self.folder / "helm"


def find(
    version: str | None = None,
    folder: Path | None = None,
    *,
    announce: Callable[[str], object] = lambda message: None,
) -> Binaries:
    """Returns the control plane's binaries: those in `folder` or REBERTH_BINARIES, else a cached download.

    `version` defaults to REBERTH_KUBERNETES_VERSION, then to the first of KUBERNETES_VERSIONS.
    """
    if named := folder or (None if version else os.environ.get("REBERTH_BINARIES")):
        return _checked(Path(named).expanduser().resolve())
    version = version or os.environ.get("REBERTH_KUBERNETES_VERSION") or KUBERNETES_VERSIONS[0]
    version = version.removeprefix("v")
    if version not in KUBERNETES_VERSIONS:
        raise SandboxError(
            f"Kubernetes {version} is not one of the pinned versions ({', '.join(KUBERNETES_VERSIONS)}). "
            "For another, name a folder of its binaries with --binaries or REBERTH_BINARIES."
        )
    pins = [
        f"kubernetes-server=={version}",
        f"kubernetes-client=={version}",
        f"etcd=={ETCD_VERSION}",
        f"kubernetes-helm=={HELM_VERSION}",
    ]
    name = f"kubernetes-{version}-etcd-{ETCD_VERSION}-helm-{HELM_VERSION}"
    prefix = installed(name, pins, f"Kubernetes {version}, etcd and Helm", announce)
    return _checked(prefix / "bin", f"Delete {prefix}, and it is downloaded again.")


def installed(name: str, pins: list[str], title: str, announce: Callable[[str], object]) -> Path:
    """Returns the cache's folder for these conda packages, which are downloaded on first use."""
    prefix = cache_folder() / f"{name}-{sys.platform}-{platform.machine()}"
    if not prefix.exists():
        try:
            _install_once(pins, title, prefix, announce)
        except OSError as error:
            raise SandboxError(
                f"Cannot write to {prefix.parent}: {error}. Set XDG_CACHE_HOME to a writable folder."
            ) from error
    return prefix


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reberth"


def _runnable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def _checked(folder: Path, way_out: str = "Put them there, or name another folder.") -> Binaries:
    if missing := [name for name in _CONTROL_PLANE if not _runnable(folder / name)]:
        raise SandboxError(f"{folder} lacks these programs: {', '.join(missing)}. {way_out}")
    return Binaries(folder)


def _install_once(pins: list[str], title: str, prefix: Path, announce: Callable[[str], object]) -> None:
    """Downloads the packages into `prefix`, whole or not at all, while other processes wait."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if prefix.exists():
            return
        for abandoned in prefix.parent.glob("partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        announce(f"Downloading {title} from {CHANNEL} into {prefix}")
        with tempfile.TemporaryDirectory(prefix="partial-", dir=prefix.parent) as scratch:
            # In a thread, since the caller may have an event loop running already.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(lambda: asyncio.run(_download(pins, Path(scratch), prefix))).result()
            (Path(scratch) / "prefix").rename(prefix)


async def _download(pins: list[str], scratch: Path, prefix: Path) -> None:
    try:
        import rattler
    except ImportError as error:
        raise SandboxError(
            "Downloading the control plane needs the sandbox extra: run pip install '.[sandbox]' in "
            "Reberth's source folder, or name a folder of binaries with --binaries or REBERTH_BINARIES."
        ) from error
    try:
        records = await rattler.solve(
            [CHANNEL],
            pins,
            gateway=rattler.Gateway(cache_dir=scratch / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            # kubernetes-server depends on the kubelet and kube-proxy, which the sandbox never runs.
            [record for record in records if record.name.normalized != "kubernetes-node"],
            scratch / "prefix",
            cache_dir=scratch / "packages",
            alternative_target_prefix=prefix,
            execute_link_scripts=False,
            show_progress=False,
        )
    except Exception as error:  # rattler's errors share no base class
        raise SandboxError(
            f"Could not install {', '.join(pins)} from {CHANNEL}: {error}. Check the network, or name a "
            "folder of binaries with --binaries or REBERTH_BINARIES."
        ) from error
