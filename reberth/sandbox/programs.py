"""The programs that act on a sandbox: two kube-schedulers, the extender and the controller."""

import json
import ssl
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import urllib3

from reberth.api import names
from reberth.manifests import scheduler_config
from reberth.sandbox.client import Json
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import LOOPBACK, Process, Workspace

_YEAR = 365 * 24 * 3600


class Server(Process):
    """A sandbox's scheduler, extender or controller process, with a port and only its real RBAC rights."""

    def __init__(
        self,
        workspace: Workspace,
        plane: ControlPlane,
        name: str,
        command: Sequence[str | Path],
        *,
        token: Callable[[], str],
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.port = workspace.port()
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.port}"
        self.kubeconfig = _kubeconfig(workspace, name)
        self.api_url = plane.url
        self._plane = plane
        self._token = token
        self.tls = tls
        command = [*command, "--secure-port" if tls else "--port", str(self.port)]
        super().__init__(workspace, name, command, self._answers, {"KUBECONFIG": str(self.kubeconfig)})

    def start(self, *flags: str, wait: bool = True) -> None:
        if not self.running:
            self._plane.credentials.write_kubeconfig(self.kubeconfig, self.api_url, self._token())
        super().start(*flags, wait=wait)

    def _answers(self) -> bool:
        try:
            with urllib3.PoolManager(retries=False, timeout=5, ssl_context=self.tls) as connections:
                return connections.request("GET", f"{self.url}/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False


def extender(workspace: Workspace, plane: ControlPlane) -> Server:
    command = [sys.executable, "-m", "reberth_extender"]
    return Server(workspace, plane, "extender", command, token=_account(plane, names.SCHEDULER_ACCOUNT))


def controller(workspace: Workspace, plane: ControlPlane, identity: str) -> Server:
    command = [
        *(sys.executable, "-m", "reberth_controller"),
        *("--namespace", names.DEFAULT_NAMESPACE),
        *("--webhook-url", f"https://{LOOPBACK}:{workspace.port()}"),
        *("--identity", identity),
    ]
    return Server(workspace, plane, identity, command, token=_account(plane, names.CONTROLLER_ACCOUNT))


def default_scheduler(
    workspace: Workspace, plane: ControlPlane, binary: Path, settings: Json | None = None
) -> Server:
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    token = plane.credentials.scheduler_token
    return kube_scheduler(
        workspace, plane, binary, "default-scheduler", config | (settings or {}), lambda: token
    )


def reberth_scheduler(workspace: Workspace, plane: ControlPlane, binary: Path, extender_url: str) -> Server:
    token = _account(plane, names.SCHEDULER_ACCOUNT)
    return kube_scheduler(
        workspace, plane, binary, "reberth-scheduler", scheduler_config(extender_url), token
    )


def kube_scheduler(
    workspace: Workspace, plane: ControlPlane, binary: Path, name: str, config: Json, token: Callable[[], str]
) -> Server:
    keys = plane.credentials
    local = {
        "clientConnection": {"kubeconfig": str(_kubeconfig(workspace, name)), "qps": 1000, "burst": 2000},
        # A leader exits while the API server is away, and no kubelet is here to start it again.
        "leaderElection": {"leaderElect": False},
        "podMaxBackoffSeconds": 1,
    }
    path = workspace.folder / f"{name}.json"
    path.write_text(json.dumps({**config, **local}))
    command: list[str | Path] = [
        binary,
        f"--config={path}",
        f"--bind-address={LOOPBACK}",
        f"--tls-cert-file={keys.certificate}",
        f"--tls-private-key-file={keys.key}",
        *plane.gate_flags,
    ]
    tls = ssl.create_default_context(cafile=keys.authority)
    return Server(workspace, plane, name, command, token=token, tls=tls)


def _kubeconfig(workspace: Workspace, name: str) -> Path:
    return workspace.folder / f"{name}.kubeconfig"


def _account(plane: ControlPlane, account: str) -> Callable[[], str]:
    def token() -> str:
        path = plane.client.path("ServiceAccount", names.DEFAULT_NAMESPACE, account, "token")
        answer = plane.client.request("POST", path, {"spec": {"expirationSeconds": _YEAR}})
        return str(answer["status"]["token"])

    return token
