"""Each server, as its own process, against a replay of 5,000 nodes and 150,000 pods, and of a tenth of that.

The peer is `json.loads` of the same pages, all kept. It runs at the tenth alone: the whole would take
gigabytes. Memory is read from /proc, so this needs Linux.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.serialization import Encoding

from benchmarks.support.replay import Replay, replaying
from benchmarks.support.runs import RUNS, alternate, process_cpu_seconds, with_range
from reberth.kube.client.api import PAGE_SIZE
from reberth.serving.certificates import issue

NODES, PODS = 5_000, 150_000
_PATIENCE = 180
_PROGRAMS = ("extender", "controller")
_BYTECODE = "bytecode"

_PEER = """
import json, sys, time
began = time.perf_counter()
kept = [json.loads(page) for page in sys.stdin.buffer]
print(time.perf_counter() - began, time.process_time(), open("/proc/self/status").read())
"""


def run(data: Path) -> None:
    print(f"Medians of {RUNS} runs that alternate, with the range.")
    print("A stall is the slowest reply to /readyz, which shares its event loop with every other route.\n")
    print("| Nodes | Pods | Process | Ready, s | Its CPU, s | Peak MB | After a relist | Stall in it, ms |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        compile_servers(folder := Path(name), *_PROGRAMS)
        for nodes, pods in ((NODES // 10, PODS // 10), (NODES, PODS)):
            with replaying(nodes, pods) as replay:
                is_whole = pods == PODS
                servers = {each: partial(start, each, replay, folder, relist=is_whole) for each in _PROGRAMS}
                peer = {} if is_whole else {"json.loads": partial(_peer, replay, folder)}
                for program, starts in alternate(servers | peer).items():
                    print(f"| {nodes:,} | {pods:,} | {program} | {_cells(starts, is_whole)} |", flush=True)
                size = len(replay.page("pods", 0, PAGE_SIZE)) / PAGE_SIZE
    print(f"\nA pod is {size / 1000:.1f} kB of JSON. The controller leads, with kopf watching.")


class Start(NamedTuple):
    """A server's seconds and CPU seconds until it is ready, and its peak MB by then and after a relist."""

    ready: float
    cpu: float
    peak: float
    peak_after: float = 0
    stall: float = 0


def _cells(starts: list[Start], relisted: bool) -> str:
    ready, cpu, peak, peak_after, stall = zip(*starts, strict=True)
    later = [with_range(peak_after), with_range(1000 * each for each in stall)] if relisted else ["", ""]
    return " | ".join([with_range(ready, digits=1), with_range(cpu, digits=1), with_range(peak), *later])


def compile_servers(folder: Path, *programs: str) -> None:
    """Compiles the servers' modules into the folder, for `start`. The image, too, has them compiled."""
    (folder / _BYTECODE).mkdir()
    imports = "import uvloop, " + ", ".join(f"reberth_{program}.main" for program in programs)
    subprocess.run([sys.executable, "-c", imports], env=_environment(folder), check=True)


def _environment(folder: Path) -> dict[str, str]:
    compiled = {"PYTHONPYCACHEPREFIX": str(folder / _BYTECODE), "PYTHONDONTWRITEBYTECODE": ""}
    return os.environ | (compiled if (folder / _BYTECODE).exists() else {})


def start(program: str, replay: Replay, folder: Path, *, relist: bool = False) -> Start:
    port = _free_port()
    command = [sys.executable, "-m", f"reberth_{program}", f"--port={port}", "--log-level=error"]
    if program == "controller":
        identity = issue(["127.0.0.1"], datetime.now(UTC))
        (folder / "tls.crt").write_bytes(identity.certificate.public_bytes(Encoding.PEM))
        (folder / "tls.key").write_bytes(identity.key)
        command += [f"--webhook-cert-dir={folder}", f"--webhook-port={_free_port()}"]
    environment = _environment(folder) | {"KUBECONFIG": str(write_kubeconfig(replay, folder))}
    replay.compacted = threading.Event()  # the last process's watch may still be waiting on the old one
    replay.pods_watched.clear()
    began = time.monotonic()
    with subprocess.Popen(command, env=environment) as process:

        def until(done: Callable[[], bool], pause: float = 0.05) -> None:
            while not done():
                if process.poll() is not None or time.monotonic() - began > _PATIENCE:
                    raise SystemExit(f"The {program} ended, or was not done within {_PATIENCE} s")
                time.sleep(pause)

        def relisted() -> bool:
            asked = time.monotonic()
            _is_ready(port)
            waits.append(time.monotonic() - asked)
            return replay.pods_watched.is_set()

        try:
            until(lambda: replay.pods_watched.is_set() and _is_ready(port))
            ready, cpu = time.monotonic() - began, process_cpu_seconds(process.pid)
            until(lambda: program != "controller" or replay.drains_watched.is_set())
            status, waits = Path(f"/proc/{process.pid}/status"), list[float]()
            first = _peak(status.read_text())
            if relist:
                replay.pods_watched.clear()
                replay.compacted.set()
                until(relisted, 0.005)
            second = _peak(status.read_text())
        finally:
            process.terminate()
    return Start(ready, cpu, first, second, max(waits, default=0))


def _peer(replay: Replay, folder: Path) -> Start:
    with (folder / "pages").open("w+b") as pages:
        for plural, size in replay.sizes.items():
            pages.writelines(replay.page(plural, at, PAGE_SIZE) + b"\n" for at in range(0, size, PAGE_SIZE))
        pages.seek(0)
        output = subprocess.check_output([sys.executable, "-c", _PEER], stdin=pages, text=True)
    seconds, cpu, status = output.split(" ", 2)
    return Start(float(seconds), float(cpu), _peak(status))


def write_kubeconfig(replay: Replay, folder: Path) -> Path:
    config = {
        "current-context": "replay",
        "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
        "clusters": [{"name": "replay", "cluster": {"server": f"http://127.0.0.1:{replay.server_port}"}}],
        "users": [{"name": "replay", "user": {}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    return folder / "kubeconfig"


def _is_ready(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=_PATIENCE)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    except ConnectionError:
        return False
    finally:
        connection.close()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _peak(status: str) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
