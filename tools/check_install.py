"""Install Reberth as a user would, outside the checkout, and run its programs, page and demo from there.

From a wheel built from the source distribution; with --git, from this repository's last commit by its URL.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from reberth.sandbox import builders
from tests.support.ui import chromium, find_chromium, running_ui, save

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ("reberth", "kubectl-reberth", "reberth-controller", "reberth-extender")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="install from a git URL")
    from_git = parser.parse_args().git
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "KUBECONFIG")}

    with tempfile.TemporaryDirectory() as scratch:

        def run(*command: str | Path, cwd: str | Path = scratch) -> None:
            done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
            if done.returncode:
                sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")

        source = f"git+file://localhost{ROOT}"
        if not from_git:
            run(sys.executable, "-m", "build", "--no-isolation", "--outdir", scratch, ROOT)
            [wheel] = Path(scratch).glob("*.whl")
            source = wheel.as_uri()
        programs = Path(scratch) / "venv" / "bin"
        run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
        pip = (sys.executable, "-m", "pip", "--python", programs / "python")
        run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", f"reberth[sandbox] @ {source}")
        for program in PROGRAMS:
            run(programs / program, "--help")
        manifests = "from reberth import manifests as m; m.member_objects(); m.multi_cluster_objects()"
        run(programs / "python", "-c", manifests)
        run(programs / "python", "-c", "import reberth.sandbox.fleet.running")
        _check_page(programs / "reberth", Path(scratch), env)
        run(programs / "reberth", "demo")
    print(f"Installed from {'a git URL' if from_git else 'a wheel'}; the page and the demo ran.")


def _check_page(program: Path, folder: Path, env: dict[str, str]) -> None:
    """Checks that the installed `reberth ui` has all of its files, and draws a node if there is a browser."""
    saved, static = save(folder, builders.node("gpu-1")), ROOT / "reberth/ui/static"
    with running_ui("-f", saved, program=[program], env=env) as ui:
        for file in (path.relative_to(static) for path in static.rglob("*") if path.is_file()):
            if ui.request("GET", f"/static/{file}")[0] != 200:
                sys.exit(f"The installed page lacks {file}.")
        if find_chromium():
            with chromium() as browser:
                page = browser.new_page()
                page.goto(ui.link)
                page.get_by_role("option", name="gpu-1, 8 free").wait_for()


if __name__ == "__main__":
    main()
