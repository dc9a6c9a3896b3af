"""A sandbox that tests can disturb: its programs can be paused and restarted, and its nodes broken."""

import http.client
import signal
import subprocess
from contextlib import closing

from reberth.model.resources import GPU
from reberth.sandbox import programs, sandbox
from reberth.sandbox.errors import SandboxError
from reberth.sandbox.kubelet.behaviour import FAULT_ANNOTATION, NodeFault
from reberth.sandbox.processes import LOOPBACK

CHECK_OWNER_REFERENCES = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"


class Program:
    """Wraps a `Process` or a `Server`, and adds the ways to disturb it."""

    def __init__(self, process):
        self._process = process
        self._direct_url = getattr(process, "api_url", None)
        self.flags = ()
        """The further flags of the last start."""
        self.via = None
        """The URL that the last start used in place of the API server's."""
        self.paused = False

    def __getattr__(self, name):
        return getattr(self._process, name)

    @property
    def pid(self):
        return self.child.pid if self.running else None

    @property
    def exit_code(self):
        return self.child.poll() if self.child else None

    def start(self, *flags, wait=True, via=None):
        if not self.running:
            self.flags, self.via, self.paused = flags, via, False
            self._process.api_url = via or self._direct_url
        self._process.start(*flags, wait=wait)

    def restart(self, *flags, **options):
        self.kill()
        self.start(*flags, **options)

    def stop(self, timeout=30):
        """Sends SIGTERM, then SIGKILL after `timeout`. Returns the exit code."""
        if self.child:
            self.child.terminate()
            self.resume()
            try:
                self.child.wait(timeout)
            except subprocess.TimeoutExpired:
                self.kill()
        return self.exit_code

    def pause(self):
        """Sends SIGSTOP: the process's ports and connections stay open, and nothing answers."""
        if self.child:
            self.child.send_signal(signal.SIGSTOP)
            self.paused = True

    def resume(self):
        if self.child:
            self.child.send_signal(signal.SIGCONT)
            self.paused = False

    def get(self, path, timeout=30):
        """Sends a GET to this server, and returns the status and the body."""
        connection = (
            http.client.HTTPSConnection(LOOPBACK, self.port, timeout=timeout, context=self.tls)
            if self.tls
            else http.client.HTTPConnection(LOOPBACK, self.port, timeout=timeout)
        )
        with closing(connection):
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")


class Sandbox(sandbox.Sandbox):
    def __init__(self, *, strict=False, bare=False, **options):
        """`strict` checks the right to set owner references, as OpenShift does. `bare` installs nothing."""
        super().__init__(**options)
        self.bare = bare
        self._strict = strict

    @property
    def processes(self):
        plane = [self.etcd, self.apiserver, self.controller_manager, self.default_scheduler]
        return plane if self.bare else [*plane, self.reberth_scheduler, self.extender, *self.controllers]

    def install(self):
        if not self.bare:
            super().install()

    def add_controller(self):
        """Returns a further controller replica, not yet started. The last to start serves the webhook."""
        identity = f"controller-{len(self.controllers) + 1}"
        self.controllers.append(Program(programs.controller(self._workspace, self._plane, identity)))
        return self.controllers[-1]

    def add_scheduler(self, name):
        """Returns a further stock kube-scheduler, not yet started, for pods with this schedulerName."""
        config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        config["profiles"] = [{"schedulerName": name}]
        binary, token = self.binaries.scheduler, self.credentials.scheduler_token
        return Program(
            programs.kube_scheduler(self._workspace, self._plane, binary, name, config, lambda: token)
        )

    def set_fault(self, node, fault):
        value = fault and NodeFault(fault)
        self.client.patch("Node", node, {"metadata": {"annotations": {FAULT_ANNOTATION: value}}})

    def lose_gpus(self, node, count=1):
        """Lowers a node's allocatable GPUs, as when devices turn unhealthy. Capacity and pods stay."""
        healthy = int(self.client.get("Node", node)["status"]["allocatable"].get(GPU, 0))
        if count > healthy:
            raise SandboxError(f"{node} has {healthy} healthy GPUs, so it cannot lose {count}.")
        patch = {"status": {"allocatable": {GPU: str(healthy - count)}}}
        self.client.patch("Node", node, patch, subresource="status")

    def _assemble(self):
        super()._assemble()
        self.etcd = Program(self._plane.etcd)
        self.apiserver = Program(self._plane.apiserver)
        self.controller_manager = Program(self._plane.controller_manager)
        self.default_scheduler = Program(self.default_scheduler)
        self.reberth_scheduler = Program(self.reberth_scheduler)
        self.extender = Program(self.extender)
        self.controller = Program(self.controller)
        self.controllers = [self.controller]
        if self._strict:
            self.apiserver.command.append(CHECK_OWNER_REFERENCES)
