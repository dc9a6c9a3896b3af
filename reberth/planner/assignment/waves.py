"""Groups steps into waves: the room for all of a wave is held at once, beside the pods that it moves."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.placement.rules.fit import shortfall
from reberth.placement.snapshot import World
from reberth.planner.result import Step
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.sequences import in_sequences


def carry_out(world: World, step: Step, stack: ExitStack) -> None:
    """The stack undoes it."""
    stack.callback(world.remove(step.pod.uid))
    if step.replacement:
        stack.callback(world.put(replace(step.replacement, node=step.target)))


def in_waves(world: World, steps: Sequence[Step]) -> list[Step]:
    """The steps must work one at a time in this order. Each goes as early as leaves that true of the rest."""
    result: list[Step] = []
    with ExitStack() as stack:
        number = 0
        while steps:
            wave, steps = _next_wave(world, steps)
            taken = max((step.sequence or 0 for step in result), default=0)
            targets = dict(enumerate(step.target for step in wave))
            for step in in_sequences(world, Relations(world, wave), targets):
                sequence = None if step.sequence is None else taken + step.sequence
                result.append(with_fields(step, wave=number, sequence=sequence))
            for step in wave:
                carry_out(world, step, stack)
            number += 1
    return result


def _next_wave(world: World, steps: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    relations = Relations(world, steps)
    wave: list[Step] = []
    later: dict[int, Step] = {}
    room: dict[str, Counter[str]] = {}
    for position, step in enumerate(steps):
        ahead = (*relations.linked(position), *relations.behind.get(position, ())) if later else ()
        goes = not any(other in later for other in ahead)
        if goes and step.replacement and (target := step.target):
            free = room.setdefault(target, Counter(world.ledger.slots[target].free))
            needs = step.replacement.requests
            goes = not shortfall(needs, free) and _leaves_room(step, free, wave, list(later.values()))
            if goes:
                free.subtract(needs)
        if goes:
            wave.append(step)
        else:
            later[position] = step
    assert wave, "the first step has room"
    return wave, list(later.values())


def _leaves_room(step: Step, free: Counter[str], wave: Sequence[Step], passed: Sequence[Step]) -> bool:
    """Whether the steps that this one overtakes still have room on its target, each in its turn."""
    if not any(other.target == step.target for other in passed):
        return True
    free = free.copy()
    free.subtract(step.replacement.requests if step.replacement else {})
    for other in wave:
        if other.pod.node == step.target:
            free.update(other.pod.requests)
    for other in passed:
        if other.pod.node == step.target:
            free.update(other.pod.requests)
        elif other.target == step.target and other.replacement:
            if shortfall(other.replacement.requests, free):
                return False
            free.subtract(other.replacement.requests)
    return True
