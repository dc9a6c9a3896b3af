"""A private folder, loopback ports and child processes that all end together."""

import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from reberth.sandbox.errors import SandboxError

LOOPBACK = "127.0.0.1"
START_TIMEOUT = 120.0


class Workspace:
    """A sandbox's temporary folder, ports and child processes, freed on `close` or when this process dies."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="reberth-sandbox-"))
        self.logs = self.folder / "logs"
        self.logs.mkdir()
        self._children: list[subprocess.Popen[bytes]] = []
        self._reserved_ports: list[socket.socket] = []
        self._cleaner = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("orphan_cleanup.py"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def port(self) -> int:
        """Reserves a free TCP port, which stays free while its server is down.

        It lies below the range that outgoing connections use, and holding the UDP port of the same number
        keeps other sandboxes off it.
        """
        for number in random.SystemRandom().sample(range(20000, 32000), 500):
            reservation = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            try:
                reservation.bind((LOOPBACK, number))
                with socket.socket() as trial:
                    trial.bind((LOOPBACK, number))
            except OSError:
                reservation.close()
                continue
            self._reserved_ports.append(reservation)
            return number
        raise SandboxError(f"Found no free port on {LOOPBACK} between 20000 and 32000.")

    def spawn(self, command: Sequence[str], log: Path, env: Mapping[str, str]) -> subprocess.Popen[bytes]:
        # Nothing may lead a child to a real cluster, or through a proxy.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("KUBECONFIG", "KUBERNETES_", "ETCD_"))
            and not name.lower().endswith("_proxy")
        }
        with log.open("ab") as output:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # A killed child leaves its temporary files, so they go where `close` removes them.
                env={**inherited, "TMPDIR": str(self.folder), **env},
                cwd=self.folder,
                process_group=self._cleaner.pid,
            )
        self._children = [*(other for other in self._children if other.poll() is None), child]
        return child

    def close(self) -> None:
        for child in self._children:
            child.kill()
        for child in self._children:
            child.wait()
        for reservation in self._reserved_ports:
            reservation.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        if self._cleaner.stdin:
            self._cleaner.stdin.close()
        self._cleaner.wait()


class Process:
    """One program of the sandbox. `ready` tells whether it has begun to serve."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        command: Sequence[str | Path],
        ready: Callable[[], bool],
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.log = workspace.logs / f"{name}.log"
        self.ready = ready
        self._workspace = workspace
        self.command = [str(part) for part in command]
        self._env = env or {}
        self.child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self.child is not None and self.child.poll() is None

    def start(self, *flags: str, wait: bool = True) -> None:
        if self.running:
            raise SandboxError(f"{self.name} is already running. Stop it first.")
        try:
            self.child = self._workspace.spawn([*self.command, *flags], self.log, self._env)
        except OSError as error:
            raise SandboxError(f"{self.name} did not start: {error}") from error
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not self.ready():
            self.check()
            if time.monotonic() >= deadline:
                raise self._failure(f"was not ready in {START_TIMEOUT:g} s")
            time.sleep(0.05)

    def check(self) -> None:
        """Raises SandboxError, with the end of the process's log, unless the process is running."""
        if self.child is None:
            raise self._failure("was never started")
        if not self.running:
            raise self._failure(f"exited with code {self.child.returncode}")

    def kill(self) -> None:
        """Sends SIGKILL, and waits until the process is gone."""
        if self.child:
            self.child.kill()
            self.child.wait()

    def tail(self, lines: int = 20, since: int = 0) -> str:
        """Returns the log's last lines, from the byte offset `since` on."""
        if not self.log.exists():
            return ""
        with self.log.open("rb") as log:
            log.seek(max(since, self.log.stat().st_size - 1000 * lines))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-lines:])

    def _failure(self, fault: str) -> SandboxError:
        return SandboxError(f"{self.name} {fault}. The end of its log:\n{self.tail()}")
