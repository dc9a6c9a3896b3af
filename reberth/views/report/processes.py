"""Runs a report's parts side by side in forked processes, which inherit the cluster as it was read."""

import gc
import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from reberth.views import Failure
from reberth.views.report.trials import Progress

Part = Callable[[Progress], Any]


def in_processes(parts: Sequence[Part], progress: Progress) -> list[Any]:
    """Returns each part's result, or raises what one has raised. Call it only where there is one thread.

    `progress` hears of the first unfinished part's stage, with the steps of all parts in that stage added up.
    """
    with ExitStack() as stack:
        gc.freeze()  # or each process copies the memory that its collector visits
        stack.callback(gc.unfreeze)
        pipes: list[Connection] = []
        for part in parts:
            pipes.append(stack.enter_context(_running(part, pipes)))
        results, stages, steps = dict[Connection, Any](), {}, dict[str, dict[Connection, tuple[int, int]]]()
        while unfinished := [pipe for pipe in pipes if pipe not in results]:
            ready = wait(unfinished)
            for pipe in (pipe for pipe in unfinished if pipe in ready):
                match _received(pipe):
                    case "progress", (stage, done, total):
                        stages[pipe], steps.setdefault(stage, {})[pipe] = stage, (done, total)
                    case "result", result:
                        results[pipe] = result
                    case _, error:
                        raise error
            if stage := stages.get(unfinished[0]):
                counts = steps[stage].values()
                progress(stage, sum(done for done, _ in counts), sum(total for _, total in counts))
        return [results[pipe] for pipe in pipes]


def _received(pipe: Connection) -> Any:
    try:
        return pipe.recv()
    except EOFError as error:
        raise Failure(
            "A planning process was killed, perhaps for lack of memory. Try --processes 1."
        ) from error


@contextmanager
def _running(part: Part, others: Sequence[Connection]) -> Iterator[Connection]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(part, theirs, [ours, *others]), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            yield ours
        finally:
            process.kill()
            process.join()


def _run(part: Part, pipe: Connection, inherited: Sequence[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    for end in inherited:  # so that a write fails, and ends this process, once the parent has gone
        end.close()
    with suppress(BrokenPipeError):
        try:
            pipe.send(("result", part(lambda *update: pipe.send(("progress", update)))))
        except Exception as error:
            pipe.send(("error", error))
