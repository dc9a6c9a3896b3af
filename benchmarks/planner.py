"""The exact search beside best-fit decreasing and OR-Tools CP-SAT, on labelled drains at one second each."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

from ortools.sat.python import cp_model

from reberth import Node, Pod, SearchTimeout, drain
from reberth.solver.packing import Outcome, Packed, Problem, pack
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


def run(data: Path) -> None:
    solvers: dict[str, Callable[[Case], Timed]] = {
        "Reberth, pack": partial(timed, with_pack),
        "Reberth, drain": with_drain,
        "Best-fit decreasing": partial(timed, with_best_fit),
        "CP-SAT": partial(timed, with_cp_sat),
    }
    sets = read(data / "drain-cases" / "cases.jsonl")
    print(f"{'Set':15}{'Solver':21}{'Decided':>12}{'Placed':>8}{'Refuted':>9}{'Median':>12}{'Slowest':>12}")
    for name, cases in sets.items():
        results = defaultdict(list)
        # Case by case, so that a change in the machine's load falls on all the solvers alike.
        for case in cases:
            for solver, solve in solvers.items():
                outcome, seconds = solve(case)
                if fault := fault_in(case, outcome):
                    raise SystemExit(f"{solver} is wrong on {name} {case.name}: {fault}")
                results[solver].append((outcome if seconds <= SECONDS else Unsolved.OUT_OF_TIME, seconds))
        for solver, rows in results.items():
            print(f"{name:15}{solver:21}{summary(rows)}", flush=True)
    print(f"\nEvery placement and verdict was checked. An answer after {SECONDS:g} s counts as undecided.")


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


def summary(rows: Sequence[Timed]) -> str:
    counts = Counter(Packed if isinstance(outcome, Packed) else outcome for outcome, _ in rows)
    placed, refuted = counts[Packed], counts[Unsolved.INFEASIBLE]
    times = [seconds * 1000 for _, seconds in rows]
    decided = f"{placed + refuted} of {len(rows)}"
    return f"{decided:>12}{placed:8}{refuted:9}{median(times):9.3f} ms{max(times):9.1f} ms"


def timed(solve: Callable[[Case], Outcome], case: Case) -> Timed:
    start = perf_counter()
    return solve(case), perf_counter() - start


def with_pack(case: Case) -> Outcome:
    deadline = perf_counter() + SECONDS
    return pack(Problem(case.free, case.pods), lambda: perf_counter() >= deadline)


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
