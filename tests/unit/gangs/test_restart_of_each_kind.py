"""A drain restarts a gang of any kind once and whole, while rivals wait for its nodes."""

import json

import pytest

from reberth.api.gang_kinds import read_gang_kinds
from tests.support.gangs import custom
from tests.support.gangs.cases import CASES, FAKE_ONLY


@pytest.mark.parametrize("case", [*CASES, *FAKE_ONLY], ids=str)
def test_gang_restarts_once_and_whole_with_no_failure_counted(fake, case):
    fake.controller.settings = {"gang_kinds": read_gang_kinds(json.dumps([custom.DESCRIPTION]))}
    fake.add(*case.nodes(), *case.residents())
    owner = fake.place(case.gang(stop_delay=2), list(map(case.node, case.on)))
    before = fake.pods(case.name)
    fake.add(*case.rivals())
    status = fake.finish(fake.add(case.drain()), within=300)
    assert status["phase"] == "Succeeded", status
    case.assert_moved(before, fake.pods(case.name))
    assert list(fake.operators.starts(case.name).values()) == [2] * len(case.on)
    assert fake.operators.failures(owner) == 0
    case.assert_no_rival_gained(fake.pods(f"{case.name}-rival"))
