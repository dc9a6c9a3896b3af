"""The first process of the private namespaces. When it ends, the kernel ends all the others."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from e2e.local import images
from e2e.local.control_plane import start_control_plane
from e2e.local.node import Node
from e2e.local.shell import say
from reberth.sandbox.binaries import Binaries
from reberth.sandbox.errors import SandboxError
from reberth.sandbox.processes import Workspace

NODES = 3
LOGS = images.SOURCE / "build/e2e"


def main(programs: Path, kubelet: Path, runtime: Path, archives: Path, pytest_arguments: list[str]) -> int:
    began, binaries, workspace = time.monotonic(), Binaries(programs), Workspace()
    try:
        plane = start_control_plane(workspace, binaries)
        nodes = [Node(number, workspace, plane, runtime) for number in range(1, NODES + 1)]
        with ThreadPoolExecutor(NODES) as threads:
            list(threads.map(lambda node: node.start(kubelet, sorted(archives.glob("*.tar"))), nodes))
        say(f"{NODES} nodes are Ready after {time.monotonic() - began:.0f} s")
        options = [
            f"--kubeconfig={plane.kubeconfig}",
            f"--image={images.REBERTH}",
            f"--scheduler-image={images.SCHEDULER}",
            f"--pause-image={images.PAUSE}",
        ]
        if (archives / images.RELEASED_ARCHIVE).exists():
            options.append(f"--released-image={images.RELEASED}")
        env = {**os.environ, "REBERTH_BINARIES": str(programs)}
        command = [sys.executable, "-m", "pytest", "e2e", "--verbose", *options, *pytest_arguments]
        return subprocess.run(command, cwd=images.SOURCE, env=env).returncode
    finally:
        shutil.rmtree(LOGS, ignore_errors=True)
        shutil.copytree(workspace.logs, LOGS, ignore=shutil.ignore_patterns("containers"))
        say(f"The cluster's logs are in {LOGS}")


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("error: this changes the network that it runs in. Start it with `make e2e`.")
    try:
        programs, kubelet, runtime, archives = map(Path, sys.argv[1:5])
        sys.exit(main(programs, kubelet, runtime, archives, sys.argv[5:]))
    except SandboxError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
