"""Runs the command line."""

import json
import subprocess
import sys
from contextlib import contextmanager

from typer.testing import CliRunner

from reberth.cli.main import app
from reberth.sandbox.waiting import wait_for

_HEED_HANGUP = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"  # the tests may run under nohup
PROGRAM = [sys.executable, "-c", f"{_HEED_HANGUP}; from reberth.cli.main import main; main()"]


def reberth(*arguments, stdin=None):
    """In this process, for whatever ends before a NodeDrain is created."""
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def planned(*arguments, stdin=None):
    result = reberth("plan", "-o", "json", *arguments, stdin=stdin)
    assert result.exit_code in (0, 1), result.stderr
    status = json.loads(result.stdout)
    assert result.exit_code == bool(status["blockers"])
    return status


def complaint(*arguments, stdin=None):
    result = reberth(*arguments, stdin=stdin)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    (line,) = result.stderr.splitlines()
    return line


def top(*arguments, stdin=None):
    result = reberth("top", *arguments, stdin=stdin)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "json" in arguments else result.stdout


def waiting_reasons(report):
    return {found["pod"]: found["reason"] for found in report["waiting"]}


class Running:
    def __init__(self, process, out, err):
        self.process, self._out, self._err = process, out, err

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def output(self):
        return self._err.read_text() + self.stdout

    def wait_for(self, text):
        wait_for(lambda: text in self.output, repr(text), timeout=90, describe=lambda: self.output)

    def ends_with(self, code):
        assert self.process.wait(120) == code, self.output


@contextmanager
def draining(folder, kubeconfig, *arguments, verb="drain"):
    out, err = folder / "stdout", folder / "stderr"
    with out.open("w") as stdout, err.open("w") as stderr:
        command = [*PROGRAM, verb, f"--kubeconfig={kubeconfig}", *arguments]
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr)
    try:
        yield Running(process, out, err)
    finally:
        process.kill()
        process.wait()


def kubeconfig_through_proxy(cluster, folder):
    token = json.loads(cluster.kubeconfig.read_text())["users"][0]["user"]["token"]
    return cluster.sandbox.credentials.write_kubeconfig(folder / "proxied", cluster.proxy.url, token)
