"""The short way to the winners, held against a score for every node."""

from hypothesis import given, settings
from hypothesis import strategies as st

from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo, Taint
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU
from reberth.placement.scoring.strategies import BEST_FIT, STRATEGIES
from reberth_extender import rules
from reberth_extender.protocol import Candidates
from reberth_extender.shortlist import LONGEST_TIE, winners

OTHER = "amd.com/gpu"
ROLES = ("offered", "offered", "offered", "withheld", "quarantined", "expecting")


def pod(name, **requests):
    return PodInfo(uid=name, name=name, requests=requests)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.sampled_from(ROLES)), max_size=12),
    st.sampled_from([{GPU: 1}, {GPU: 2, "cpu": 2}, {GPU: 1, OTHER: 1}, {"cpu": 1}]),
    st.sampled_from(list(STRATEGIES.values())),
)
def test_the_winners_are_the_nodes_that_would_get_the_top_score(nodes, requests, strategy):
    ledger, roles = Ledger([GPU, OTHER]), {"unknown": "offered"}
    for index, (gpu, cpu, role) in enumerate(nodes):
        ledger.put_node(NodeInfo(name=f"n{index}", allocatable={GPU: gpu, OTHER: cpu, "cpu": cpu}))
        roles[f"n{index}"] = role
    guessed = {
        name: rules.what_if(slot, [pod("slow", **{GPU: 1})])
        for name, slot in ledger.slots.items()
        if roles[name] == "expecting"
    }
    quarantined = {name for name, role in roles.items() if role == "quarantined"}
    request = Candidates(pod("p", **requests), [name for name, role in roles.items() if role != "withheld"])
    demand = rules.Demand(request.pod, ledger.gpu_resources)

    slots = [s for name, s in (ledger.slots | guessed).items() if roles[name] in ("offered", "expecting")]
    scores = rules.score(strategy, ledger, demand, slots, ())
    found = winners(strategy, ledger, demand, request, guessed, quarantined)
    assert sorted(found) == sorted(name for name, points in scores.items() if points == rules.TOP_SCORE)


def test_a_long_tie_is_cut_in_the_schedulers_order_but_not_for_a_pod_with_preferences():
    ledger, names = Ledger(), [f"n{index:03}" for index in reversed(range(300))]
    avoid = (Taint("DeletionCandidateOfClusterAutoscaler", effect="PreferNoSchedule"),)
    for index, name in enumerate(names):
        ledger.put_node(NodeInfo(name=name, allocatable={GPU: 8}, taints=avoid if index < 170 else ()))
    demand = rules.Demand(pod("p", **{GPU: 1}), [GPU])

    def tie(offered, **fields):
        return winners(BEST_FIT, ledger, demand, Candidates(demand.pod, offered, **fields), {}, ())

    assert tie(names) == names[170 : 170 + LONGEST_TIE]
    assert tie(names[:171]) == [names[170], *names[85 : 85 + LONGEST_TIE - 1]]
    assert sorted(tie(names, has_preferences=True)) == sorted(names)
