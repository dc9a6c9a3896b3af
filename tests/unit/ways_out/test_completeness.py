"""Every reason that a blocker can have has a case whose ways out are followed."""

import re
from pathlib import Path

import reberth
from reberth.api.reasons import Reason
from tests.unit.ways_out.cases import CASES

EXEMPT = {
    "Cancelled": "it is what the user asked for",
    "InternalError": "it is a bug",
    "NodeResourcesFit": "it is reported as InsufficientGPU, or the like",
}
_RULE_NAME = re.compile(r'(?:Misfit\(\s*|\b_?RULE = )"(\w+)"')


def fit_rule_reasons():
    """Returns the name of each rule under which the source makes a `Misfit`."""
    sources = (path.read_text() for path in Path(reberth.__file__).parent.rglob("*.py"))
    return {name for source in sources for name in _RULE_NAME.findall(source)}


def test_each_reason_has_a_case_or_is_exempt():
    covered = {case.reason for case in CASES if case.ways_out}
    assert covered == {*Reason, *fit_rule_reasons()} - EXEMPT.keys()


def test_no_exemption_outlives_its_reason():
    assert EXEMPT.keys() <= {*Reason, *fit_rule_reasons()}
