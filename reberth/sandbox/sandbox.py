"""A whole cluster with Reberth installed, for the length of a `with` block."""

import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Self

from reberth.manifests import install_objects
from reberth.sandbox import programs
from reberth.sandbox.binaries import Binaries, find
from reberth.sandbox.client import Json, Objects
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.errors import SandboxError
from reberth.sandbox.kubelet.kubelet import Kubelet
from reberth.sandbox.placer import Placer
from reberth.sandbox.processes import Process, Workspace
from reberth.sandbox.waiting import wait_for
from reberth.sandbox.webhook import PodWebhook


class Sandbox:
    """A local cluster with Reberth and no nodes, for a `with` block. Servers left out can start later.

    `dra_gates` turns on DRA's extended resources, partitionable devices and device taints.
    """

    def __init__(
        self,
        binaries: Binaries | None = None,
        *,
        extender: bool = True,
        controller: bool = True,
        dra_gates: bool = False,
    ) -> None:
        self.binaries = binaries or find()
        self._starts = {"extender": extender, "controller": controller}
        self._dra_gates = dra_gates
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._assemble()
            self._boot()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def processes(self) -> list[Process]:
        """All of the sandbox's processes, each after those that it depends on."""
        plane = [self._plane.etcd, self._plane.apiserver, self._plane.controller_manager]
        return [*plane, self.default_scheduler, self.reberth_scheduler, self.extender, self.controller]

    def install(self) -> None:
        """Applies the chart, but for its Deployments and their Service: processes stand in for those."""
        objects = [item for item in install_objects() if item["kind"] not in ("Deployment", "Service")]
        for item in objects:
            self.client.apply(item)
        definitions = (item for item in objects if item["kind"] == "CustomResourceDefinition")
        kinds = {item["spec"]["names"]["kind"] for item in definitions}
        wait_for(lambda: kinds <= self.client.discover().keys(), "the custom resources to be served")

    def place(self, workload: Json, nodes: Sequence[str], namespace: str = "default") -> Json:
        """Creates a workload whose first pods start on `nodes`, one each. Later ones are scheduled."""
        app = workload["spec"]["template"]["metadata"].get("labels", {}).get("app")
        if app is None:
            raise SandboxError(f"To place {workload['metadata']['name']}, give its pods a label named app.")
        self.placer.expect(workload["metadata"].get("namespace", namespace), app, nodes)
        return self.client.create(workload, namespace)

    @cached_property
    def placer(self) -> Placer:
        placer = Placer(self._plane)
        self._cleanup.callback(placer.stop)
        return placer

    def add_webhook(self, name: str, review: Callable[[Json], Objects]) -> PodWebhook:
        return PodWebhook(self._plane, name, review)

    def restart_controller_manager(self) -> None:
        self._plane.controller_manager.kill()
        self._plane.controller_manager.start()

    def kubectl(
        self, *arguments: str, stdin: str = "", check: bool = True, timeout: float = 120
    ) -> subprocess.CompletedProcess[str]:
        command = [str(self.binaries.kubectl), f"--kubeconfig={self.kubeconfig}", *arguments]
        env = {**os.environ, "KUBECACHEDIR": str(self._workspace.folder / "kubectl-cache")}
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=timeout, env=env)
        if check and done.returncode:
            raise SandboxError(f"kubectl {' '.join(arguments)} failed: {done.stderr.strip()}")
        return done

    def _assemble(self) -> None:
        self._workspace = workspace = Workspace()
        self._cleanup.callback(workspace.close)
        self._plane = plane = ControlPlane(workspace, self.binaries, dra_gates=self._dra_gates)
        self._cleanup.callback(plane.client.close)
        self.folder = workspace.folder
        self.logs = workspace.logs
        self.url = plane.url
        self.kubeconfig = plane.kubeconfig
        self.credentials = plane.credentials
        self.client = plane.client
        scheduler = self.binaries.scheduler
        self.extender = programs.extender(workspace, plane)
        self.controller = programs.controller(workspace, plane, "controller")
        self.default_scheduler = programs.default_scheduler(workspace, plane, scheduler)
        self.reberth_scheduler = programs.reberth_scheduler(workspace, plane, scheduler, self.extender.url)

    def _boot(self) -> None:
        etcd, apiserver, *others = self.processes
        etcd.start()
        apiserver.start()
        self.install()
        wanted = [process for process in others if self._starts.get(process.name, True)]
        for process in wanted:
            process.start(wait=False)
        self.kubelet = Kubelet(self.client)
        self._cleanup.callback(self.kubelet.stop)
        for process in wanted:
            process.wait_until_ready()
