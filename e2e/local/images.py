"""Container images, written as the archives that `docker save` makes.

Reberth's follows the Dockerfile: Python in /usr/local, a virtual environment in /opt/reberth, the same user
and the same PATH. Its Python is conda-forge's, where the Dockerfile's comes with the base image.
"""

import hashlib
import io
import json
import platform
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from e2e import released
from e2e.local import packages
from e2e.local.shell import run

# No registry has these names, so a missing image is an error and never a pull.
PAUSE = "e2e.invalid/pause:local"
SCHEDULER = "e2e.invalid/kube-scheduler:local"
REBERTH = "e2e.invalid/reberth:local"
RELEASED = f"e2e.invalid/reberth:{released.COMMIT}"
RELEASED_ARCHIVE = "released.tar"

SOURCE = Path(__file__).resolve().parents[2]
PYTHON = "3.11"
VENV = "opt/reberth"
SITE = f"{VENV}/lib/python{PYTHON}/site-packages"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

_UNUSED = ("usr/local/include", "usr/local/share", "usr/local/conda-meta", "usr/share")


def build(folder: Path, scheduler: Path) -> None:
    """Writes an archive for each image into `folder`; for the release's, only if git has its source."""
    libc = packages.debian("libc", "libc6")
    busybox = next(packages.debian("busybox", "busybox-static").glob("**/bin/busybox"))
    python = packages.conda_forge("python", f"python {PYTHON}.*", "libstdcxx")
    idle = ["/busybox", "sh", "-c", "trap 'exit 0' INT TERM; /busybox sleep 2147483647 & wait"]
    _write(folder / "pause.tar", PAUSE, {"busybox": busybox}, Entrypoint=idle)
    _write(folder / "scheduler.tar", SCHEDULER, {".": libc, "usr/local/bin/kube-scheduler": scheduler})
    _write_reberth(folder / "reberth.tar", REBERTH, SOURCE, libc, python)
    with tempfile.TemporaryDirectory() as source:
        if released.extract(Path(source)):
            _write_reberth(folder / RELEASED_ARCHIVE, RELEASED, Path(source), libc, python)


def _write_reberth(path: Path, name: str, source: Path, libc: Path, python: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        venv = _virtual_environment(Path(scratch), source, python)
        contents = {".": libc, "usr/local": python, VENV: venv, SITE: _dependencies(source, python)}
        _write(path, name, contents, Cmd=["reberth", "--help"])


def _pip(python: Path, *arguments: str | Path) -> None:
    run(sys.executable, "-m", "pip", "--python", python / "bin/python3", *arguments)


def _dependencies(source: Path, python: Path) -> Path:
    wanted = tomllib.loads((source / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = source / "constraints.txt"
    return packages.cached(
        "dependencies",
        (PYTHON, wanted, pins.read_text()),
        lambda folder: _pip(python, "install", "--target", folder, "--constraint", pins, *wanted),
    )


def _virtual_environment(scratch: Path, source: Path, python: Path) -> Path:
    """With the wheel of `source` in it, and every path as it will be in the image."""
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", scratch, source)
    venv, site = scratch / VENV, scratch / SITE
    _pip(python, "install", "--no-deps", "--no-index", "--target", site, *scratch.glob("*.whl"))
    (site / "bin").rename(venv / "bin")
    for script in (venv / "bin").iterdir():
        # pip names a long interpreter path in three lines of shell, which Python reads as a string.
        script.write_text(f"#!/{VENV}/bin/python\n{script.read_text()}")
    (venv / "bin/python").symlink_to("/usr/local/bin/python3")
    (venv / "pyvenv.cfg").write_text("home = /usr/local/bin\ninclude-system-site-packages = false\n")
    return venv


def _write(path: Path, name: str, contents: dict[str, Path], **settings: list[str]) -> None:
    """An image of one layer. `contents` maps a place in the image to a file or folder."""
    with tempfile.NamedTemporaryFile() as layer, tarfile.open(path, "w") as archive:
        with tarfile.open(fileobj=layer, mode="w") as files:
            for place, source in contents.items():
                files.add(source.resolve(), place, filter=_as_in_an_image)
            if (libc := contents.get(".")) and not (libc / "lib").exists():
                for merged in "lib", "lib64":  # Newer packages leave these links to the base system.
                    link = tarfile.TarInfo(merged)
                    link.type, link.linkname = tarfile.SYMTYPE, f"usr/{merged}"
                    files.addfile(link)
        layer.seek(0)
        digest = hashlib.file_digest(layer, "sha256").hexdigest()
        archive.add(layer.name, "layer.tar")
        config = {
            "architecture": ARCHITECTURES[platform.machine()],
            "os": "linux",
            "config": {"User": "65532:65532", "Env": [f"PATH=/{VENV}/bin:/usr/local/bin"], **settings},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
        }
        manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
        for member, value in ("config.json", config), ("manifest.json", manifest):
            data, entry = json.dumps(value).encode(), tarfile.TarInfo(member)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def _as_in_an_image(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Root's, and readable by the image's user whatever this machine's umask is."""
    if entry.name.removeprefix("./") in _UNUSED:
        return None
    entry.uid = entry.gid = 0
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    entry.mtime = int(entry.mtime)
    return entry
