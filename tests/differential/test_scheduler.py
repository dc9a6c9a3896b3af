"""A quick slice of the comparison with kube-scheduler. `make differential` runs the whole."""

import pytest

from tests.differential.compare import PROBES, compare
from tests.differential.oracle import RULES


@pytest.mark.control_plane
def test_the_fit_rules_name_the_same_nodes_as_kube_scheduler():
    score = compare(range(3))

    assert not score.disagreements, "\n\n".join(score.disagreements)
    assert score.pairs == 3 * PROBES
    assert [rule for rule in RULES if not score.alone[rule]] == []
