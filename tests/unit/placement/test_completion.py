"""What the Dispatcher promises under every objective, on seeded random clusters."""

import random
from dataclasses import replace
from itertools import pairwise
from math import inf

import numpy as np
import pytest

from reberth.placement.scoring.completion import CompletionObjective, Dispatcher, Fleet, Job
from reberth.placement.scoring.completion.dispatcher import PATIENCE
from reberth.simulation.mixed.policies import Dispatched
from reberth.simulation.mixed.replay import replay
from reberth.simulation.mixed.workload import NodePool, Task, misstated
from tests.support.sampling import seeds

pytestmark = pytest.mark.parametrize("objective", CompletionObjective)

POOLS = [NodePool("old", 2, 4), NodePool("mid", 1, 2), NodePool("new", 1, 4)]
NODES = [pool for pool in POOLS for _ in range(pool.nodes)]


def random_tasks(seed, *, gpus=(1,), priorities=(0,)):
    chance = random.Random(seed)
    return [
        Task(
            name=str(number),
            duration=chance.lognormvariate(2, 1),
            speeds={
                "old": chance.choice([0, 1, 1]),
                "mid": chance.choice([0, 2]),
                "new": chance.uniform(1, 9),
            },
            arrival=chance.choice([0, chance.uniform(0, 30)]),
            gpus=chance.choice(gpus),
            priority=chance.choice(priorities),
        )
        for number in range(30)
    ]


def idle_at(runs, time):
    idle = [node.gpus for node in NODES]
    for run in runs:
        idle[run.host] -= run.task.gpus * (run.start <= time < run.end)
    return idle


def test_no_job_gets_what_is_taken_or_barred(objective):
    started = 0
    for seed in seeds(150):
        chance = np.random.default_rng(seed)
        models, room = chance.integers(3, size=6), chance.integers(8, size=(6, 2)).astype(float)
        free_in = chance.choice([0, 0, 0, 1, 7, inf], size=(6, 4))
        jobs = [
            Job(
                key=str(number),
                gpus=int(chance.choice([1, 1, 2, 4, 5])),
                durations=chance.choice([0.5, 3, 20, inf], size=3),
                arrived=chance.uniform(-9, 0),
                priority=int(chance.integers(2)),
                hosts=chance.random(6) < 0.7,
                needs=chance.integers(4, size=2).astype(float),
            )
            for number in range(12)
        ]
        dispatcher = Dispatcher(objective)
        for now in (0, 100):  # by the second, every job is out of patience
            idle, left = (free_in == 0).sum(axis=1), room.copy()
            for key, booking in dispatcher.bookings(Fleet(models, free_in, room), jobs, now).items():
                job = jobs[int(key)]
                assert job.hosts[booking.host], seed
                assert booking.finish == booking.wait + job.durations[models[booking.host]] < inf, seed
                if booking.wait == 0:
                    idle[booking.host] -= job.gpus
                    left[booking.host] -= job.needs
                    started += 1
            assert min(idle.min(), left.min()) >= 0, seed
    assert started > 500


def test_every_job_runs_within_capacity_however_wrong_the_estimates(objective):
    for seed in seeds(15):
        tasks = misstated(random_tasks(seed, gpus=(1, 1, 2, 4), priorities=(0, 1)), 10, seed)
        runs = replay(tasks, POOLS, Dispatched(objective))
        assert sorted(run.task.name for run in runs) == sorted(task.name for task in tasks)
        assert all(min(idle_at(runs, run.start)) >= 0 and run.task.fits(NODES[run.host]) for run in runs)


def test_of_jobs_that_want_the_same_gpus_the_higher_priority_starts_first(objective):
    for seed in seeds(15):
        tasks = [replace(task, speeds={"one": 1}) for task in random_tasks(seed, priorities=(0, 1, 2))]
        runs = replay(tasks, [NodePool("one", 2, 2)], Dispatched(objective))
        for run in runs:
            passed = [other.task for other in runs if other.task.arrival <= run.start < other.start]
            assert all(task.priority <= run.task.priority for task in passed), seed


def test_lower_priority_never_delays_a_higher_one_that_came_with_it(objective):
    for seed in seeds(15):
        high = [replace(task, arrival=0, priority=1) for task in random_tasks(seed, gpus=(1, 2, 4))[:1]]
        low = [replace(task, arrival=0) for task in random_tasks(seed + 100, gpus=(1, 2, 4))]
        (alone,) = replay(high, POOLS, Dispatched(objective))
        assert alone in replay(low + high, POOLS, Dispatched(objective)), seed


@pytest.mark.parametrize("error", [1, 4])
def test_job_leaves_a_gpu_idle_no_longer_than_its_bound(objective, error):
    longest = 0
    for seed in seeds(15):
        runs = replay(misstated(random_tasks(seed), error, seed), POOLS, Dispatched(objective))
        times = sorted({time for run in runs for time in (run.task.arrival, run.start, run.end)})
        spans = [(since, until, idle_at(runs, since)) for since, until in pairwise(times)]
        for task, _, start, _ in runs:
            spurned = sum(
                until - since
                for since, until, idle in spans
                if task.arrival <= since < start
                and any(n and task.fits(NODES[i]) for i, n in enumerate(idle))
            )
            slowest = min(task.speeds[pool.model] for pool in POOLS if task.fits(pool))
            share = spurned / (PATIENCE * task.duration * task.misstated_by / slowest)
            assert share <= 1 + 1e-9, (seed, task)
            longest = max(longest, share)
    assert longest > 0


def test_job_that_waits_for_a_faster_gpu_gives_up_at_its_bound(objective):
    # Each blocker ends soon enough to be worth the wait, but the next has a higher priority.
    blockers = [Task("blocker", 1, {"slow": 0, "fast": 1}, arrival=n, priority=1) for n in range(40)]
    patient = Task("patient", 10.5, {"slow": 1, "fast": 10})

    runs = replay(
        [*blockers, patient], [NodePool("slow", 1, 1), NodePool("fast", 1, 1)], Dispatched(objective)
    )

    assert [(run.host, run.start) for run in runs if run.task is patient] == [(0, PATIENCE * 10.5)]


@pytest.mark.parametrize(("duration", "gpus", "others"), [(10, 1, 1), (10, 4, 1), (0.5, 4, 1), (0.5, 1, 2)])
def test_stream_that_overloads_the_cluster_starves_no_job(objective, duration, gpus, others):
    """Its wait does not depend on how long the stream goes on."""
    victim = Task("victim", duration, {"one": 1}, arrival=2, gpus=gpus)
    for seed in seeds(2):
        chance = random.Random(seed)
        stream = [Task("", others * chance.uniform(0.6, 1.4), {"one": 1}, n * others / 5) for n in range(200)]
        starts = [
            run.start
            for length in (100, 200)
            for run in replay([*stream[:length], victim], [NodePool("one", 1, 4)], Dispatched(objective))
            if run.task is victim
        ]
        assert starts[0] == starts[1] < stream[100].arrival


def test_gap_is_filled_only_by_jobs_that_end_before_its_gpus_are_needed(objective):
    for seed in seeds(30):
        chance = random.Random(seed)
        running, whole = Task("running", 10, {"one": 1}), Task("whole", 5, {"one": 1}, 1, gpus=4, priority=1)
        small = [Task("small", chance.uniform(1, 14), {"one": 1}, chance.uniform(2, 9)) for _ in range(8)]
        fitting = Task("fitting", 8, {"one": 1}, arrival=1.5)

        runs = replay([running, whole, fitting, *small], [NodePool("one", 1, 4)], Dispatched(objective))

        starts = {run.task.name: run.start for run in runs}
        assert (starts["fitting"], starts["whole"]) == (1.5, 10), seed
