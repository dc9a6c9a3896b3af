"""Runs the installed programs in this process, through the entry points that a shell would use."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from unittest.mock import patch

import typer.main

ENTRY_POINTS = distribution("reberth").entry_points.select(group="console_scripts")


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str


def run(command: str, kubeconfig: Path, *arguments: object) -> Result:
    """Runs a command line, which can find no cluster but that of `kubeconfig`."""
    words = [*command.split(), *map(str, arguments)]
    code, stdout, stderr = 0, io.StringIO(), io.StringIO()
    with (
        patch.dict(os.environ, KUBECONFIG=str(kubeconfig)),
        patch.object(sys, "argv", words),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        os.environ.pop("KUBERNETES_SERVICE_HOST", None)
        try:
            ENTRY_POINTS[words[0]].load()()
        except SystemExit as ending:
            code = int(ending.code or 0)
    return Result(code, stdout.getvalue(), stderr.getvalue())


def root_command(program: str) -> Any:
    """Returns the command that the program's entry point would run, with its options and subcommands."""
    with patch.object(typer.Typer, "__call__", autospec=True) as call:
        ENTRY_POINTS[program].load()()
    return typer.main.get_command(call.call_args.args[0])
