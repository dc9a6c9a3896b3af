"""One node: containerd, a kubelet and a device plugin, in network, mount and UTS namespaces of their own.

The node sees the machine's root file system and its cgroups read-only, so pods' limits are not enforced.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from e2e.local import device_plugin, images
from e2e.local.control_plane import BRIDGE, NETWORK, add_bridge
from e2e.local.shell import run
from reberth.model.resources import GPU
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import Process, Workspace

GPUS = 8
SOCKET = "/run/containerd/containerd.sock"

# The kubelet writes these unless they read so already. They belong to the whole machine, so it gets copies.
KERNEL_SETTINGS = {
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}

CONTAINERD = """\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {{bin_dir = "{runtime}/usr/lib/cni", conf_dir = "{folder}/cni"}}
"""

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    # Only this cluster is on the network.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failCgroupV1": False,
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "makeIPTablesUtilChains": False,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "nodeStatusUpdateFrequency": "2s",
}


class Node:
    def __init__(self, number: int, workspace: Workspace, plane: ControlPlane, runtime: Path) -> None:
        self.name = f"node-{number}"
        self._number, self._workspace, self._plane, self._runtime = number, workspace, plane, runtime
        self._folder = workspace.folder / self.name
        self._enter: list[str] = []

    def start(self, kubelet: Path, archives: list[Path]) -> None:
        """Returns once the kubelet has reported its GPUs and is Ready."""
        self._isolate()
        self._connect()
        self._start_containerd()
        for archive in archives:
            run(
                *self._enter, self._runtime / "usr/bin/ctr", "--namespace=k8s.io", "images", "import", archive
            )
        flags = [
            f"--config={self._write('kubelet.json', json.dumps(KUBELET))}",
            f"--kubeconfig={self._plane.kubeconfig}",
            f"--hostname-override={self.name}",
            f"--node-ip={NETWORK}.{self._number}.1",
        ]
        self._run("kubelet", [kubelet, *flags], lambda: self._has(f"{device_plugin.FOLDER}/kubelet.sock"))
        self._run("device-plugin", [sys.executable, device_plugin.__file__, GPU, str(GPUS)], self._is_ready)

    def _isolate(self) -> None:
        def unshared() -> bool:
            return holder.running and Path(f"/proc/{holder.child.pid}/comm").read_text() == "sleep\n"

        command = ["unshare", "--net", "--mount", "--uts", "--propagation=private", "sleep", "infinity"]
        holder = Process(self._workspace, self.name, command, unshared)
        holder.start()
        self._pid = holder.child.pid
        self._enter = ["nsenter", f"--target={holder.child.pid}", "--net", "--mount", "--uts"]

        mount = [*self._enter, "mount", "--no-mtab"]
        logs = self._workspace.logs / self.name
        logs.mkdir()
        run(*mount, "--bind", self._workspace.folder, self._workspace.folder)
        run(*mount, "--bind", logs, "/var/log")
        for private in "/run", "/var/lib":
            run(*mount, "--types=tmpfs", "--options=mode=755", "tmpfs", private)
        for setting, value in KERNEL_SETTINGS.items():
            run(*mount, "--bind", self._write(setting, f"{value}\n"), f"/proc/sys/{setting}")
        mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
        for shared in "/", *(place for _, place, kind, *_ in mounts if kind in ("cgroup", "cgroup2")):
            # With `bind`, this changes the node's view alone, and not the file system.
            run(*mount, "--options=remount,bind,ro", shared)
        run(*mount, "--make-rshared", "/")

    def _connect(self) -> None:
        add_bridge("pods", self._number, *self._enter)
        run("ip", "link", "add", self.name, "type", "veth", "peer", "name", "eth0", "netns", str(self._pid))
        run("ip", "link", "set", self.name, "master", BRIDGE, "up")
        run(*self._enter, "ip", "link", "set", "eth0", "master", "pods", "up")
        own = f"{NETWORK}.{self._number}"
        pool = {"subnet": f"{NETWORK}.0.0/16", "rangeStart": f"{own}.2", "rangeEnd": f"{own}.254"}
        plugin = {"type": "bridge", "bridge": "pods", "ipam": {"type": "host-local", "ranges": [[pool]]}}
        self._write(
            "cni/pods.conflist", json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [plugin]})
        )

    def _start_containerd(self) -> None:
        runtime = self._runtime
        libraries = next(runtime.glob("**/libseccomp.so.2")).parent
        # Told that it is rootless, runc does without the cgroups that it cannot write.
        runc = f'LD_LIBRARY_PATH="{libraries}" exec "{runtime}/usr/sbin/runc" --rootless=true "$@"'
        self._write("bin/runc", f"#!/bin/sh\n{runc}\n").chmod(0o755)
        config = CONTAINERD.format(pause=images.PAUSE, runtime=runtime, folder=self._folder)
        flag = f"--config={self._write('containerd.toml', config)}"
        self._run("containerd", [runtime / "usr/bin/containerd", flag], lambda: self._has(SOCKET))

    def _run(self, name: str, command: list[str | Path], ready: Callable[[], bool]) -> None:
        env = {"PATH": f"{self._folder}/bin:{self._runtime}/usr/bin:{os.environ['PATH']}"}
        Process(self._workspace, f"{self.name}-{name}", [*self._enter, *command], ready, env).start()

    def _write(self, name: str, text: str) -> Path:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def _has(self, path: str) -> bool:
        return Path(f"/proc/{self._pid}/root{path}").exists()

    def _is_ready(self) -> bool:
        status = (self._plane.client.find("Node", self.name) or {}).get("status", {})
        conditions = {found["type"]: found["status"] for found in status.get("conditions", ())}
        return conditions.get("Ready") == "True" and status["allocatable"].get(GPU) == str(GPUS)
