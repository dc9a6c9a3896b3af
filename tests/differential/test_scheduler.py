"""A quick slice of the comparison with kube-scheduler. `make differential` runs the whole."""

import pytest

from reberth.sandbox.binaries import find
from tests.differential import dra_compare
from tests.differential.compare import PROBES, compare
from tests.differential.oracle import RULES
from tests.support import dra


@pytest.mark.control_plane
def test_the_fit_rules_name_the_same_nodes_as_kube_scheduler():
    score = compare(range(3))

    assert not score.disagreements, "\n\n".join(score.disagreements)
    assert score.pairs == 3 * PROBES
    assert [rule for rule in RULES if not score.alone[rule]] == []


@pytest.mark.control_plane
def test_claims_fit_the_same_nodes_as_for_kube_scheduler():
    dra.skip_unless_served(find())

    score = dra_compare.compare(range(3))

    assert not score.disagreements, "\n\n".join(score.disagreements)
    assert score.total.pairs == 3 * dra_compare.PROBES
    assert [name for name in dra_compare.FEATURES if not score.features[name].pairs] == []
