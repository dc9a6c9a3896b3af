"""Every case of a blocker."""

from tests.unit.ways_out import (
    admission,
    budgets,
    devices,
    extra_moves,
    gang_drains,
    gang_kinds,
    making_room,
    order,
    pods,
    room,
    shared_disks,
    stops,
    waiting_gangs,
)

TOPICS = (
    room,
    order,
    pods,
    shared_disks,
    devices,
    budgets,
    admission,
    making_room,
    extra_moves,
    gang_drains,
    gang_kinds,
    waiting_gangs,
    stops,
)
CASES = [case for topic in TOPICS for case in topic.CASES]
