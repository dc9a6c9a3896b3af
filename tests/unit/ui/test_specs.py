"""What the page's forms stand for."""

import pytest

from reberth.ui.specs import Form, spec_of
from reberth.views import Failure

N1 = {"nodeNames": ["n1"]}


def test_further_fields_are_laid_over_the_forms_own():
    own = {"maxUnavailable": "25%", "drain": {"gangs": "Restart", "maxExtraMoves": "8"}}
    spec = spec_of("NodeRollout", Form(spec=own, selector="pool=a100", more="drain: {gangs: Wait}"))
    assert (spec.max_unavailable, spec.drain.gangs, spec.drain.max_extra_moves) == ("25%", "Wait", 8)
    assert spec.node_selector.match_expressions[0].values == ["a100"]
    assert spec_of("NodeRollout", Form(spec={"maxUnavailable": "3"}, selector="a")).max_unavailable == 3


@pytest.mark.parametrize(
    ("kind", "form", "complaint"),
    [
        ("NodeDrain", {"spec": {}}, "one or the other"),
        ("NodeDrain", {"spec": N1, "selector": "a=b"}, "one or the other"),
        ("NodeDrain", {"spec": {}, "selector": "a===b"}, "is not a label selector"),
        ("NodeDrain", {"spec": N1 | {"maxExtraMoves": "65"}}, "maxExtraMoves: Input should be less"),
        (
            "NodeDrain",
            {"spec": N1, "more": "podRules: [{action: Evict, namespace: a}]"},
            "0.namespace: There is no",
        ),
        ("NodeDrain", {"spec": N1, "more": "a: ["}, "not YAML"),
        ("NodeDrain", {"spec": N1, "more": "words"}, "such as podReadyTimeout"),
        ("NodeDrain", {"spec": N1, "more": "dryRun: true"}, "Leave out dryRun"),
        ("NodeDrain", {"spec": N1, "more": "podReadyTimeout: abc"}, "such as 20m"),
        ("NodeDrain", {"spec": {"nodeNames": list(map(str, range(1001)))}}, "Name up to 1,000 nodes"),
        ("Defrag", {"spec": {}}, "one or the other"),
        ("NodeRollout", {"spec": {}}, "Select the pool"),
        ("NodeRollout", {"spec": {"maxUnavailable": "0"}, "selector": "a"}, "from 1 up"),
    ],
)
def test_a_bad_form_names_its_fault(kind, form, complaint):
    with pytest.raises(Failure, match=complaint):
        spec_of(kind, Form(**form))
