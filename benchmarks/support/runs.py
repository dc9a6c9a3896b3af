"""Repeats a measurement in turn with its peers, and words the result as a median with its range."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")

RUNS = int(os.environ.get("REBERTH_BENCH_RUNS", "5"))
"""Published figures need five or more. Fewer will do while tuning."""


def alternate(contenders: Mapping[K, Callable[[], T]], runs: int = RUNS) -> dict[K, list[T]]:
    """Calls each contender once in every round, so that a slow spell of the machine falls on all alike."""
    results: dict[K, list[T]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, measure in contenders.items():
            results[name].append(measure())
    return results


def with_range(values: Iterable[float], unit: str = "", digits: int = 0) -> str:
    """The median and the extremes, such as `2.8 s (2.7 to 2.9)`."""
    ordered = sorted(values)
    median, low, high = (f"{x:,.{digits}f}" for x in (statistics.median(ordered), ordered[0], ordered[-1]))
    return f"{median}{unit and ' '}{unit} ({low} to {high})"


def ratio(own: Iterable[float], peer: Iterable[float]) -> str:
    """The median and the range of the ratios within each round."""
    return with_range((mine / theirs for mine, theirs in zip(own, peer, strict=True)), digits=2)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time that this process spends on one call."""
    started = time.process_time()
    work()
    return time.process_time() - started


def process_cpu_seconds(pid: int) -> float:
    """The CPU time that another process has used so far."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def cpu_ms_in_turn(*works: Callable[[], object], digits: int = 0) -> list[str]:
    """Alternates the calls, and words the CPU time of each in milliseconds."""
    times = alternate({place: partial(cpu_seconds, work) for place, work in enumerate(works)})
    return [with_range((1000 * seconds for seconds in own), "ms", digits) for own in times.values()]
