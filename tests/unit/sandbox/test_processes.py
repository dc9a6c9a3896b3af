"""The sandbox's programs: how they fail to start, and how they end."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from reberth.sandbox.errors import SandboxError
from reberth.sandbox.processes import Process, Workspace
from reberth.sandbox.waiting import wait_for

ROOT = Path(__file__).parents[3]
COMMAND = [sys.executable, "-c", "from reberth.cli.main import main; main()", "sandbox"]
OWNER = """
import sys
from reberth.sandbox.processes import Process, Workspace
from tests.support.sandbox import Program
workspace = Workspace()
children = [Program(Process(workspace, name, ["sleep", "600"], lambda: True)) for name in "ab"]
for child in children:
    child.start()
children[0].pause()
print(workspace.folder, *(child.pid for child in children), flush=True)
sys.stdin.read()
"""


def is_alive(pid):
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return True


def test_a_folder_without_the_programs_is_a_clear_error(tmp_path):
    done = subprocess.run([*COMMAND, f"--binaries={tmp_path}"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: {tmp_path} lacks these programs: etcd, kube-apiserver")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_nothing_outlives_an_owner_that_is_killed(ending):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], text=True, cwd=ROOT, **pipes) as owner:
        folder, *pids = owner.stdout.readline().split()
        assert [is_alive(int(pid)) for pid in pids] == [True, True]
        owner.send_signal(ending)
    wait_for(lambda: not any(is_alive(int(pid)) for pid in pids), "the children to end")
    wait_for(lambda: not Path(folder).exists(), "the folder to go")


def test_a_program_that_fails_at_start_shows_its_log():
    workspace = Workspace()
    try:
        process = Process(workspace, "broken", [sys.executable, "-c", "exit('no such flag')"], lambda: False)
        with pytest.raises(SandboxError, match=r"(?s)broken exited with code 1.*no such flag"):
            process.start()
    finally:
        workspace.close()
