"""Runs the user's command for a node that is labelled `ready`, and labels the node with the outcome."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress

from reberth.actions.maintenance import answer, is_asked_for, maintained_for
from reberth.api.kinds import NODE
from reberth.api.node_rollout import Maintenance, RolloutNode
from reberth.cli.render.progress import ProgressLines
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.kube.retry import Backoff

NODE_VARIABLE, PLACEHOLDER = "REBERTH_NODE", "{}"
_ENDS_WITHIN, _LAST_OUTPUT_WITHIN, _TICK = 10.0, 1.0, 0.05
_LONGEST_LINE = 1 << 16


async def service(
    api: Api, entry: RolloutNode, rollout_uid: str, command: Sequence[str], lines: ProgressLines
) -> None:
    """Services the node if it is asked for. If cancelled, it sends the command SIGTERM and no answer."""
    node = await api.find(NODE, entry.name)
    if not (
        node
        and node["metadata"]["uid"] == entry.uid
        and is_asked_for(node)
        and maintained_for(node) == rollout_uid
    ):
        return None
    await answer(api, entry.name, entry.uid, Maintenance.DONE, dry_run=True)  # a denial is to come first
    problem = await _run(command, entry.name, lines)
    if problem:
        lines.say(f"  {entry.name}  {command[0]} {problem}", "red")
    backoff = Backoff()
    while True:  # the command must not run twice for want of an answer
        try:
            return await answer(
                api, entry.name, entry.uid, Maintenance.FAILED if problem else Maintenance.DONE
            )
        except KubeError as error:
            if not error.temporary:
                raise
            await asyncio.sleep(backoff.next())


async def _run(command: Sequence[str], node: str, lines: ProgressLines) -> str | None:
    """Runs the command, and prints its output after the node's name. Returns how it failed, if it did."""
    has_place = any(PLACEHOLDER in word for word in command)
    words = [word.replace(PLACEHOLDER, node) for word in command] if has_place else [*command, node]
    try:
        process = await asyncio.create_subprocess_exec(
            *words,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env={**os.environ, NODE_VARIABLE: node},
            start_new_session=True,  # so that Ctrl-C does not break an upgrade off
        )
    except OSError as error:
        return f"could not be run: {error.strerror}"
    printing = asyncio.create_task(_print_output(process, node, lines))
    try:
        await _exit_of(process)
        await asyncio.wait([printing], timeout=_LAST_OUTPUT_WITHIN)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, TimeoutError):
                os.killpg(process.pid, signal.SIGTERM)
                await asyncio.wait_for(_exit_of(process), _ENDS_WITHIN)
        printing.cancel()
    code = process.returncode or 0
    return None if code == 0 else f"exited with {code}" if code > 0 else f"was ended by signal {-code}"


async def _exit_of(process: asyncio.subprocess.Process) -> None:
    """Waits until the process has exited. Its own `wait` also waits for a child that keeps its output."""
    while process.returncode is None:  # noqa: ASYNC110
        await asyncio.sleep(_TICK)


async def _print_output(process: asyncio.subprocess.Process, node: str, lines: ProgressLines) -> None:
    rest = b""
    while process.stdout and (more := await process.stdout.read(_LONGEST_LINE)):
        *whole, rest = (rest + more).replace(b"\r", b"\n").split(b"\n")
        if len(rest) > _LONGEST_LINE:
            whole, rest = [*whole, rest], b""
        for line in filter(None, whole):
            lines.say(f"  {node} | {line.decode(errors='replace')}", "dim")
    if rest:
        lines.say(f"  {node} | {rest.decode(errors='replace')}", "dim")
