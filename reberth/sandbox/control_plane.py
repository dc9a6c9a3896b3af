"""etcd, kube-apiserver and kube-controller-manager on loopback, and the flags that make them a sandbox."""

import platform
import socket

from reberth.sandbox.binaries import Binaries
from reberth.sandbox.client import Client
from reberth.sandbox.credentials import SandboxKeys
from reberth.sandbox.errors import RequestFailed, SandboxError
from reberth.sandbox.processes import LOOPBACK, Process, Workspace

CONTROLLERS = (
    "clusterrole-aggregation",
    "cronjob",
    "daemonset",
    "deployment",
    "disruption",
    "endpointslice",
    "ephemeral-volume",
    "garbage-collector",
    "job",
    "namespace",
    "node-lifecycle",
    "persistentvolume-binder",
    "persistentvolume-protection",
    "persistentvolumeclaim-protection",
    "pod-garbage-collector",
    "replicaset",
    "replicationcontroller",
    "resourceclaim",
    "resourcequota",
    "serviceaccount",
    "serviceaccount-token",
    "statefulset",
    "taint-eviction",
)
FIRST_WITH_DRA = (1, 34)
DRA_GATES = ("DRADeviceTaints", "DRAExtendedResource", "DRAPartitionableDevices")


def require_dra(binaries: Binaries) -> None:
    """Raises SandboxError unless this version of Kubernetes serves resource.k8s.io/v1."""
    if binaries.version < FIRST_WITH_DRA:
        major, minor = binaries.version
        raise SandboxError(
            f"DRA needs Kubernetes 1.34 or newer, for resource.k8s.io/v1, and this is {major}.{minor}. "
            "Choose another with REBERTH_KUBERNETES_VERSION or --binaries."
        )


class ControlPlane:
    """etcd, kube-apiserver and kube-controller-manager, not yet started, and an admin's client.

    `dra_gates` turns on DRA's extended resources, partitionable devices and device taints.
    """

    def __init__(self, workspace: Workspace, binaries: Binaries, *, dra_gates: bool = False) -> None:
        if dra_gates:
            require_dra(binaries)
        self._dra_gates = dra_gates
        self.gate_flags = [f"--feature-gates={gate}=true" for gate in DRA_GATES if dra_gates]
        """The flags that every program of Kubernetes needs, the schedulers too."""
        self._workspace = workspace
        self._binaries = binaries
        self._etcd_port, self._api_port = workspace.port(), workspace.port()
        self.url = f"https://{LOOPBACK}:{self._api_port}"
        self.credentials = keys = SandboxKeys(workspace.folder)
        self.kubeconfig = keys.write_kubeconfig(workspace.folder / "kubeconfig", self.url, keys.admin_token)
        self.client = Client(self.url, keys.admin_token, keys.authority)
        self.etcd = self._etcd()
        self.apiserver = self._apiserver()
        self.controller_manager = self._controller_manager()

    def _etcd(self) -> Process:
        keys = self.credentials
        clients = f"https://{LOOPBACK}:{self._etcd_port}"
        peers = f"https://{LOOPBACK}:{self._workspace.port()}"
        flags = [
            f"--data-dir={self._workspace.folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
            "--logger=zap",
            "--log-level=warn",
        ]
        for side in "", "peer-":  # Other users of the machine can reach loopback too.
            flags += [
                f"--{side}cert-file={keys.certificate}",
                f"--{side}key-file={keys.key}",
                f"--{side}trusted-ca-file={keys.authority}",
                f"--{side}client-cert-auth",
            ]
        env = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if platform.machine() in ("aarch64", "arm64") else {}
        return Process(self._workspace, "etcd", [self._binaries.etcd, *flags], self._etcd_listens, env)

    def _apiserver(self) -> Process:
        keys = self.credentials
        flags = [
            f"--etcd-servers=https://{LOOPBACK}:{self._etcd_port}",
            f"--etcd-cafile={keys.authority}",
            f"--etcd-certfile={keys.certificate}",
            f"--etcd-keyfile={keys.key}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._api_port}",
            f"--tls-cert-file={keys.certificate}",
            f"--tls-private-key-file={keys.key}",
            f"--token-auth-file={keys.token_file}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={keys.signing_key}",
            f"--service-account-signing-key-file={keys.signing_key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--endpoint-reconciler-type=none",
            # A webhook that names a Service is then dialled on loopback, and nowhere else.
            "--service-cluster-ip-range=127.96.0.0/24",
            # A node that is created Ready is usable at once. The node controller adds every later taint.
            "--disable-admission-plugins=TaintNodesByCondition",
            "--delete-collection-workers=4",
            "--allow-privileged",
            "--profiling=false",
            *self.gate_flags,
        ]
        if self._dra_gates:
            flags.append("--runtime-config=resource.k8s.io/v1alpha3=true")  # for DeviceTaintRule
        command = [str(self._binaries.apiserver), *flags]
        return Process(self._workspace, "kube-apiserver", command, lambda: self._answers("/readyz"))

    def _controller_manager(self) -> Process:
        controllers = (*CONTROLLERS, "device-taint-eviction") if self._dra_gates else CONTROLLERS
        flags = [
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(f'{name}-controller' for name in controllers)}",
            f"--service-account-private-key-file={self.credentials.signing_key}",
            f"--root-ca-file={self.credentials.authority}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
            f"--flex-volume-plugin-dir={self._workspace.folder / 'volume-plugins'}",
            "--pvclaimbinder-sync-period=1s",
            # Stand-in nodes send no heartbeats: their Ready condition alone says how they are.
            "--node-monitor-grace-period=8760h",
            "--node-startup-grace-period=8760h",
            "--node-monitor-period=1s",
            *self.gate_flags,
        ]
        command = [str(self._binaries.controller_manager), *flags]
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        return Process(self._workspace, "kube-controller-manager", command, lambda: self._answers(account))

    def _etcd_listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self._etcd_port)) == 0

    def _answers(self, path: str) -> bool:
        try:
            self.client.request("GET", path)
        except RequestFailed:
            return False
        return True
