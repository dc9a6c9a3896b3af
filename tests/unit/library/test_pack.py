import subprocess
import sys
from itertools import count, product
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reberth.solver.packing import Packed, Problem, pack
from reberth.solver.packing.backtrack import backtrack, splits
from reberth.solver.packing.hard import completion, patterns
from reberth.solver.packing.hard.bit_sets import search_bit_sets
from reberth.solver.packing.hard.completion import complete_nodes
from reberth.solver.packing.hard.relaxation import LpSolution
from reberth.solver.packing.hard.repair import repair
from reberth.solver.packing.hard.table import table_of
from reberth.solver.packing.problem import nodes_of, shapes_of
from reberth.solver.result import Unsolved
from tests.support.sampling import sample_size
from tests.unit.library.brute_force import holds, placement_exists
from tests.unit.library.seeded import seeded


def never():
    return False


def always():
    return True


def gpus(*, free, needs, allowed=None):
    return Problem([(n,) for n in free], [(n,) for n in needs], allowed)


def finish(method, steps=None):
    """A method's answer, or None if it gives up or takes more than so many turns."""
    try:
        for _ in count() if steps is None else range(steps):
            next(method)
    except StopIteration as end:
        return end.value
    return None


def plainly(problem):
    return finish(backtrack(nodes_of(problem.free), shapes_of(problem)))


def table(problem):
    return table_of(nodes_of(problem.free), shapes_of(problem))


def assert_right(problem, outcome, exists):
    if exists:
        assert holds(problem.free, problem.needs, outcome.nodes, problem.allowed)
    else:
        assert outcome is Unsolved.INFEASIBLE


def close_call(seed):
    """Nodes cut to a hidden placement and then nudged, so that only a search tells whether it still fits."""
    random = Random(seed)
    sizes = [tuple(random.randint(0, 9) for _ in range(2)) for _ in range(random.randint(3, 10))]
    needs = random.choices(sizes, k=random.randint(7, 11))
    nodes = random.randint(3, 4)
    free = [
        tuple(sum(amounts) + random.randint(-1, 3) for amounts in zip(*needs[node::nodes], strict=True))
        for node in range(nodes)
    ]
    if seed % 2:
        free = [tuple(sum(amounts) // nodes + 1 for amounts in zip(*free, strict=True))] * nodes
    some = frozenset(random.sample(range(nodes), nodes - 1))
    return Problem(free, needs, [some if random.random() < 0.15 else None for _ in needs])


@pytest.fixture(scope="module")
def close_calls():
    """Too large for brute force, so labelled by plain backtracking, which brute force checks."""
    labelled = [
        (problem, plainly(problem) is not Unsolved.INFEASIBLE) for problem in map(close_call, range(200))
    ]
    assert 50 < sum(exists for _, exists in labelled) < 150
    return labelled


def triplets(nodes):
    """Pods that fill so many nodes to the brim in three resources, three to a node."""
    random = Random(nodes)
    needs = []
    for _ in range(nodes):
        first, second = ([random.randint(25, 40) for _ in range(3)] for _ in range(2))
        needs += [tuple(first), tuple(second), tuple(100 - a - b for a, b in zip(first, second, strict=True))]
    return Problem([(100, 100, 100)] * nodes, needs)


@st.composite
def problems(draw):
    """Few distinct rows, so that identical pods and identical nodes are common."""
    width = draw(st.integers(1, 3))
    rooms = draw(st.lists(st.tuples(*[st.integers(-1, 9)] * width), min_size=1, max_size=3))
    sizes = draw(st.lists(st.tuples(*[st.integers(0, 4)] * width), min_size=1, max_size=4))
    free = draw(st.lists(st.sampled_from(rooms), min_size=1, max_size=4))
    needs = draw(st.lists(st.sampled_from(sizes), min_size=1, max_size=5))
    subsets = st.none() | st.frozensets(st.integers(0, len(free) - 1))
    return Problem(free, needs, [draw(subsets) for _ in needs])


@st.composite
def exact_fits(draw):
    """Nodes cut to the size of a hidden placement: solvable, with no room to spare."""
    nodes = draw(st.integers(2, 5))
    needs = draw(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), min_size=4, max_size=12))
    free = [(0, 0)] * nodes
    allowed = []
    for gpu, cpu in needs:
        home = draw(st.integers(0, nodes - 1))
        free[home] = (free[home][0] + gpu, free[home][1] + cpu)
        others = draw(st.none() | st.frozensets(st.integers(0, nodes - 1)))
        allowed.append(None if others is None else others | {home})
    return Problem(free, needs, allowed)


@settings(seeded, max_examples=sample_size(400))
@given(problems())
def test_pack_and_backtracking_alone_agree_with_brute_force(problem):
    exists = placement_exists(problem.free, problem.needs, problem.allowed)
    for outcome in (pack(problem, never), plainly(problem)):
        assert_right(problem, outcome, exists)


@settings(seeded, max_examples=sample_size(300))
@given(problems())
def test_completing_nodes_and_repair_agree_with_brute_force(problem):
    exists = placement_exists(problem.free, problem.needs, problem.allowed)
    assert_right(problem, finish(complete_nodes(table(problem))), exists)
    repaired = finish(repair(table(problem)), steps=60)
    assert repaired is None or holds(problem.free, problem.needs, repaired.nodes, problem.allowed)


def test_completing_nodes_decides_close_calls(close_calls):
    for problem, exists in close_calls:
        assert_right(problem, finish(complete_nodes(table(problem))), exists)


@pytest.mark.parametrize("tries", [0, 3])
def test_no_answer_rests_on_good_advice_or_on_when_the_search_restarts(close_calls, monkeypatch, tries):
    monkeypatch.setattr(completion, "_FIRST_RESTART", 2)
    monkeypatch.setattr(completion, "_TRIES", tries)
    random = np.random.default_rng(0)

    def nonsense(listed, left, shapes, likely):
        yield 1
        return LpSolution(random.integers(0, 9, shapes), np.arange(len(listed)), random.random(len(listed)))

    monkeypatch.setattr(completion, "relax", nonsense)
    for problem, exists in close_calls:
        assert_right(problem, finish(complete_nodes(table(problem))), exists)


def test_bit_sets_alone_decide_close_calls_within_the_room_to_spare(close_calls):
    for problem, exists in close_calls:
        arrays = table(problem)
        kinds, shapes = patterns.kinds_of(arrays), len(arrays.shapes)
        listed = finish(patterns.patterns_of(arrays, kinds, shapes))
        left = np.array([*arrays.counts, *map(len, kinds), 0])
        waste, spare = completion._waste(listed, left, arrays.needs.sum(axis=0))
        order = np.argsort(waste)
        listed = listed.only(order)
        chosen = finish(search_bit_sets(listed, left, shapes, waste[order], spare, tries=10**6))
        if exists:
            used = np.bincount(listed.uses[:, chosen].ravel(), minlength=len(left))
            assert (used == left)[:shapes].all()
            assert (used <= left)[:-1].all()
        else:
            assert chosen is Unsolved.INFEASIBLE


def test_with_too_many_patterns_to_list_the_largest_pods_still_give_right_answers(close_calls, monkeypatch):
    monkeypatch.setattr(patterns, "_MOST_CELLS", 200)
    answers = set()
    for problem, exists in close_calls:
        if outcome := finish(complete_nodes(table(problem)), steps=300):
            assert_right(problem, outcome, exists)
            answers.add(Packed if isinstance(outcome, Packed) else outcome)
    assert answers == {Packed, Unsolved.INFEASIBLE}


def test_repair_alone_places_nearly_all_close_calls_that_fit(close_calls):
    found = [
        (problem, finish(repair(table(problem)), steps=500)) for problem, exists in close_calls if exists
    ]
    assert all(holds(p.free, p.needs, outcome.nodes, p.allowed) for p, outcome in found if outcome)
    assert sum(outcome is not None for _, outcome in found) > 0.9 * len(found)


def test_sixty_pods_that_fill_twenty_nodes_to_the_brim_are_placed_the_same_each_time():
    problem = triplets(20)
    outcome = pack(problem, expiring_after(20_000))
    assert holds(problem.free, problem.needs, outcome.nodes)
    assert pack(problem, never) == outcome


def test_distinct_pods_of_which_no_three_share_a_node_are_refuted_though_the_totals_allow_them():
    needs = [(340 + pod, 400 - pod) for pod in range(20)] + [(10 + pod, 480 - pod) for pod in range(19)]
    assert pack(Problem([(1000, 1100)] * 19, needs), expiring_after(3_000)) is Unsolved.INFEASIBLE


def test_a_hard_search_stops_at_the_first_look_after_time_is_up():
    for checks in (100, 400, 500):
        looks = count()
        assert pack(triplets(20), lambda: next(looks) >= checks) is Unsolved.OUT_OF_TIME  # noqa: B023
        assert next(looks) == checks + 1


def test_amounts_too_large_for_arrays_are_left_to_plain_backtracking():
    small = triplets(4)
    huge = Problem(*([tuple(n << 70 for n in row) for row in rows] for rows in (small.free, small.needs)))
    assert table(huge) is None
    assert holds(huge.free, huge.needs, pack(huge, never).nodes)


def test_memory_counted_in_bytes_overflows_no_array(close_calls):
    for problem, exists in close_calls[:40]:
        free, needs = (
            [tuple(n << 42 for n in row) for row in rows] for rows in (problem.free, problem.needs)
        )
        large = Problem(free, needs, problem.allowed)
        assert_right(large, finish(complete_nodes(table(large))), exists)


def test_an_easy_search_does_not_load_numpy():
    script = (
        "import sys; from reberth.solver.packing import Problem, pack;"
        "print(pack(Problem([(7,)] * 2, [(3,)] * 2 + [(2,)] * 4), lambda: False), 'numpy' in sys.modules)"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.startswith("Packed")
    assert printed.endswith("False\n")


@pytest.mark.parametrize("seed", range(5))
def test_leaping_over_nodes_that_do_not_fit_never_misses_the_best_fit(seed):
    random = Random(seed)
    free = [tuple(random.randint(0, 5) for _ in range(3)) for _ in range(600)]
    needs = sorted((tuple(random.randint(seed % 2, 4) for _ in range(3)) for _ in range(60)), reverse=True)
    left, expected = list(free), []
    for need in needs:
        room, node = min((room, node) for node, room in enumerate(left) if holds([room], [need], [0]))
        left[node] = tuple(amount - used for amount, used in zip(room, need, strict=True))
        expected.append(node)
    assert pack(Problem(free, needs), always) == Packed(tuple(expected))


def test_sweeping_past_barred_nodes_never_misses_the_best_fit():
    random = Random(0)
    free = [(random.randint(2, 9), random.randint(2, 9)) for _ in range(600)]
    needs = [(2, 2), (2, 1), (1, 2), (1, 1), (1, 0), (0, 1)]
    allowed = [frozenset(random.sample(range(600), 3)) for _ in needs]
    left, expected = list(free), []
    for need, nodes in zip(needs, allowed, strict=True):
        room, node = min((left[node], node) for node in nodes if holds([left[node]], [need], [0]))
        left[node] = tuple(amount - used for amount, used in zip(room, need, strict=True))
        expected.append(node)
    assert pack(Problem(free, needs, allowed), always) == Packed(tuple(expected))
    assert pack(Problem(free, [(1, 1)], [frozenset()]), never) is Unsolved.INFEASIBLE


@settings(seeded, max_examples=sample_size(200))
@given(exact_fits())
def test_a_placement_with_no_room_to_spare_is_found_and_is_the_same_each_time(problem):
    outcome = pack(problem, never)
    assert holds(problem.free, problem.needs, outcome.nodes, problem.allowed)
    assert pack(problem, never) == outcome


@settings(seeded, max_examples=sample_size(100))
@given(st.integers(1, 7), st.lists(st.tuples(st.integers(1, 3), st.integers(1, 2)), max_size=3))
def test_splits_are_all_those_that_differ_by_more_than_a_swap_of_twins(pods, runs):
    copies = [each for each, length in runs for _ in range(length)]
    twin = [position > 0 for _, length in runs for position in range(length)]
    expected = [
        takes
        for takes in product(*(range(most, -1, -1) for most in copies))
        if sum(takes) == pods and all(takes[i] <= takes[i - 1] for i in range(len(takes)) if twin[i])
    ]
    found = [tuple(dict(split).get(i, 0) for i in range(len(copies))) for split in splits(pods, copies, twin)]
    assert found == expected


def test_no_pods_need_no_nodes_and_one_pod_needs_one():
    assert pack(Problem([], []), never) == Packed(())
    assert pack(Problem([], [(0,)]), never) is Unsolved.INFEASIBLE


def test_best_fit_takes_the_first_resource_then_the_next_then_the_lower_index():
    assert pack(Problem([(4, 1), (2, 9), (2, 5), (2, 5)], [(1, 1)]), never) == Packed((2,))


def test_an_overcommitted_node_is_the_last_resort_for_a_pod_that_needs_none_of_what_it_lacks():
    assert pack(Problem([(-1, 4), (8, 4)], [(0, 4), (0, 4)]), never) == Packed((1, 0))


def test_nodes_with_equal_room_are_not_interchangeable_when_other_pods_may_use_them():
    problem = gpus(free=[4, 4], needs=[4, 2], allowed=[None, frozenset({0})])
    assert pack(problem, never) == Packed((1, 0))


def test_the_greedy_try_runs_even_when_time_is_up():
    assert pack(gpus(free=[4, 3], needs=[3, 2, 2]), always) == Packed((1, 0, 0))


def test_running_out_of_time_is_never_reported_as_impossible():
    tight = gpus(free=[7, 7], needs=[3, 3, 2, 2, 2, 2])
    outcomes = [pack(tight, expiring_after(checks)) for checks in range(20)]
    assert outcomes[0] is Unsolved.OUT_OF_TIME
    assert isinstance(outcomes[-1], Packed)
    assert Unsolved.INFEASIBLE not in outcomes


def expiring_after(checks):
    clock = count()
    return lambda: next(clock) >= checks


def test_identical_pods_on_identical_nodes_are_refuted_in_a_few_steps():
    # The totals allow it and each shape fits alone, but a node with a 5 has no room for a 4.
    problem = gpus(free=[8] * 200, needs=[5] * 150 + [4] * 101)
    assert pack(problem, expiring_after(50)) is Unsolved.INFEASIBLE


def test_more_shapes_than_python_has_stack_frames_are_placed():
    needs = [(3, 0)] * 2 + [(2, 0)] * 4 + [(0, size) for size in range(1, 1501)]
    problem = Problem([(7, 10**6)] * 2, needs)
    assert pack(problem, always) is Unsolved.OUT_OF_TIME
    assert holds(problem.free, needs, pack(problem, never).nodes)


def test_thousands_of_pods_that_defeat_the_greedy_try_are_placed_among_ten_thousand_nodes():
    problem = gpus(free=[1] * 8000 + [7] * 2000, needs=[3, 3] + [2] * 5998)
    assert pack(problem, always) is Unsolved.OUT_OF_TIME
    assert holds(problem.free, problem.needs, pack(problem, expiring_after(100)).nodes)


def test_pods_with_plenty_of_nodes_do_not_deepen_the_search_for_a_few_with_little_choice():
    free = [(2, 10_000 + node) for node in range(3000)] + [(7, 10**6)] * 2
    needs = [(3, 1)] * 2 + [(2, 1)] * 4 + [(1, 1000 + pod) for pod in range(300)]
    problem = Problem(free, needs, [frozenset({3000, 3001})] * 6 + [None] * 300)
    assert holds(free, needs, (nodes := pack(problem, expiring_after(400)).nodes))
    assert set(nodes[:6]) == {3000, 3001}
    crowded = Problem(free, [(3, 1), *needs], [problem.allowed[0], *problem.allowed])
    assert pack(crowded, expiring_after(400)) is Unsolved.INFEASIBLE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(1, 1)], [(1,)]), "same number of resources"),
        (([(1,)], [(-1,)]), "pod 0 has a negative need"),
        (([(1,)], [(1,)], []), "as many allowed sets"),
        (([(1,)], [(1,)], [frozenset({1})]), "not among the 1 given"),
    ],
)
def test_a_malformed_problem_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Problem(*arguments)
