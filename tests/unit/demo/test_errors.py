"""`reberth demo` says in one line why it cannot start."""

import subprocess
import sys

from tests.support.demo import REBERTH, environment


def test_missing_sandbox_extra_is_one_line(tmp_path):
    program = "import sys; sys.modules['rattler'] = None; from reberth.cli.main import main; main()"
    env = {**environment(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "REBERTH_BINARIES": ""}

    done = subprocess.run([sys.executable, "-c", program, "demo"], env=env, capture_output=True, text=True)

    [line] = done.stderr.splitlines()
    assert "needs the sandbox extra" in line
    assert (done.returncode, done.stdout) == (1, "")


def test_svg_in_a_missing_folder_is_refused_before_anything_starts(tmp_path):
    command = [REBERTH, "demo", "--svg", "nowhere/demo.svg"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True)

    assert done.returncode == 2
    assert "there is no folder nowhere" in done.stderr
