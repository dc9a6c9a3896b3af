"""The exact search beside best-fit decreasing and OR-Tools CP-SAT, on labelled drains at one second each.

The first run counts the cases that each decides. The medians are of the cases that both exact solvers decided
in it, since CP-SAT's other cases would only measure the time limit.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

from ortools.sat.python import cp_model

from benchmarks.support.runs import RUNS, with_range
from reberth import Node, Pod, SearchTimeout, drain
from reberth.solver.packing import Outcome, Packed
from reberth.solver.result import Unsolved

SECONDS = 1.0


@dataclass(frozen=True)
class Case:
    """Rows are GPUs, CPU and memory, in the order in which best fit compares them."""

    name: str
    free: list[tuple[int, int, int]]
    pods: list[tuple[int, int, int]]
    feasible: bool


Timed = tuple[Outcome, float]
Times = dict[int, float]
"""Seconds, by the index of the case."""


def run(data: Path) -> None:
    print(f"Cases decided within {SECONDS:g} s each, and the median time of a case in {RUNS} runs.\n")
    print("| Set | Cases | Reberth | CP-SAT | Best-fit decreasing | Both | Reberth | CP-SAT | Slowest |")
    print(f"|---|{'--:|' * 8}")
    for name, cases in read(data / "drain-cases" / "cases.jsonl").items():
        own, peer = first = race(name, cases, range(len(cases)))
        greedy = sum(checked(name, case, partial(timed, with_best_fit)) < SECONDS for case in cases)
        both = decided(own) & decided(peer)
        runs = [first, *(race(name, cases, both) for _ in range(RUNS - 1))]
        own_time, peer_time = (
            with_range((1000 * median(times[case] for case in both) for times in side), "ms", 2)
            if both
            else "none"
            for side in zip(*runs, strict=True)
        )
        slowest = with_range((1000 * max(times.values()) for times, _ in runs), "ms")
        counts = f"{len(cases)} | {len(decided(own))} | {len(decided(peer))} | {greedy} | {len(both)}"
        print(f"| {name} | {counts} | {own_time} | {peer_time} | {slowest} |", flush=True)
    print("\nEvery placement and verdict was checked. The slowest is Reberth's, in the whole set.")


def race(name: str, cases: Sequence[Case], for_peer: Container[int]) -> tuple[Times, Times]:
    """Solves case by case, so that a change in the machine's load falls on both solvers alike."""
    own, peer = {}, {}
    for index, case in enumerate(cases):
        own[index] = checked(name, case, with_drain)
        if index in for_peer:
            peer[index] = checked(name, case, partial(timed, with_cp_sat))
    return own, peer


def checked(name: str, case: Case, solve: Callable[[Case], Timed]) -> float:
    """Returns the seconds that a right answer took, and at least the time limit if there was none."""
    outcome, seconds = solve(case)
    if fault := fault_in(case, outcome):
        raise SystemExit(f"{solve} is wrong on {name} {case.name}: {fault}")
    return max(seconds, SECONDS) if outcome is Unsolved.OUT_OF_TIME else seconds


def decided(times: Times) -> set[int]:
    return {index for index, seconds in times.items() if seconds < SECONDS}


def read(path: Path) -> dict[str, list[Case]]:
    if not path.is_file():
        raise SystemExit(f"{path} is missing; --data must name the folder that holds drain-cases")
    sets = defaultdict(list)
    for line in map(json.loads, path.read_text().splitlines()):
        free, pods = ([(gpu, cpu, memory) for cpu, memory, gpu in line[key]] for key in ("free", "pods"))
        sets[line["set"]].append(Case(line["name"], free, pods, line["feasible"]))
    return sets


def fault_in(case: Case, outcome: Outcome) -> str | None:
    if outcome is Unsolved.INFEASIBLE and case.feasible:
        return "it refuted a feasible case"
    if not isinstance(outcome, Packed):
        return None
    left = [list(room) for room in case.free]
    for need, node in zip(case.pods, outcome.nodes, strict=True):
        left[node] = [free - amount for free, amount in zip(left[node], need, strict=True)]
        if min(left[node]) < 0:
            return f"it overfilled node {node}"
    return None if case.feasible else "its placement holds, but the case is labelled infeasible"


def timed(solve: Callable[[Case], Outcome], case: Case) -> Timed:
    start = perf_counter()
    return solve(case), perf_counter() - start


def with_drain(case: Case) -> Timed:
    """The public function. Its nodes are the caller's cluster, so making them is not timed."""
    pods = [Pod(str(index), cpu, memory, gpu) for index, (gpu, cpu, memory) in enumerate(case.pods)]
    nodes = [Node(f"{index:05}", cpu, memory, gpu) for index, (gpu, cpu, memory) in enumerate(case.free)]
    gpu, cpu, memory = map(sum, zip(*case.pods, strict=True))
    nodes.append(Node("source", cpu, memory, gpu, pods))
    start = perf_counter()
    try:
        moves = drain(nodes, "source", time_limit=SECONDS)
    except SearchTimeout:
        return Unsolved.OUT_OF_TIME, perf_counter() - start
    seconds = perf_counter() - start
    return Unsolved.INFEASIBLE if moves is None else Packed(
        tuple(int(moves[pod.name]) for pod in pods)
    ), seconds


def with_best_fit(case: Case) -> Outcome:
    """The textbook rule. When it fails it has proven nothing."""
    left = list(case.free)
    targets = [0] * len(case.pods)
    for pod in sorted(range(len(case.pods)), key=case.pods.__getitem__, reverse=True):
        gpu, cpu, memory = case.pods[pod]
        fitting = [
            ((g - gpu, c - cpu, m - memory), node)
            for node, (g, c, m) in enumerate(left)
            if g >= gpu and c >= cpu and m >= memory
        ]
        if not fitting:
            return Unsolved.OUT_OF_TIME
        room, targets[pod] = min(fitting)
        left[targets[pod]] = room
    return Packed(tuple(targets))


def with_cp_sat(case: Case) -> Outcome:
    """One worker, and a counting variable for each shape of pod and each node. Building the model counts."""
    deadline = perf_counter() + SECONDS
    model = cp_model.CpModel()
    shapes = Counter(case.pods)
    copies = {shape: [model.new_int_var(0, pods, "") for _ in case.free] for shape, pods in shapes.items()}
    for shape, pods in shapes.items():
        model.add(cp_model.LinearExpr.sum(copies[shape]) == pods)
    amounts = list(zip(*shapes, strict=True))
    for node, room in enumerate(case.free):
        here = [copies[shape][node] for shape in shapes]
        for needs, free in zip(amounts, room, strict=True):
            model.add(cp_model.LinearExpr.weighted_sum(here, needs) <= free)

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_time_in_seconds = max(deadline - perf_counter(), 0)
    status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return Unsolved.INFEASIBLE
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return Unsolved.OUT_OF_TIME
    homes = {
        shape: [node for node, variable in enumerate(variables) for _ in range(solver.value(variable))]
        for shape, variables in copies.items()
    }
    return Packed(tuple(homes[shape].pop() for shape in case.pods))
