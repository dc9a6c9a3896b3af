"""Runs the benchmarks: `python -m benchmarks --data DIR [name ...]`."""

import argparse
import os
import platform
import re
from importlib import import_module
from pathlib import Path


def names() -> list[str]:
    """Found in the text, so that one benchmark runs without the peers that another imports."""
    folder = Path(__file__).parent
    modules = {module.stem: module for module in folder.glob("[!_]*.py")}
    modules |= {module.parent.name: module for module in folder.glob("*/__init__.py")}
    runs = re.compile(r"^def run\(\s*_?data\b", re.M)
    return sorted(name for name, module in modules.items() if runs.search(module.read_text()))


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)", cpuinfo.read_text(), re.M) if cpuinfo.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB; "
        f"{platform.system()}, Python {platform.python_version()}; load {os.getloadavg()[0]:.1f}"
    )


def main() -> None:
    known = names()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Run Reberth beside its peers.")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the data sets")
    parser.add_argument("names", nargs="*", metavar="name", help=f"of {', '.join(known)}; all by default")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"--data {arguments.data} is not a folder")
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no benchmark is named {', '.join(unknown)}; choose from {', '.join(known)}")

    print(hardware(), flush=True)
    for name in arguments.names or known:
        print(f"\n## {name}\n", flush=True)
        import_module(f"benchmarks.{name}").run(arguments.data)


if __name__ == "__main__":
    main()
