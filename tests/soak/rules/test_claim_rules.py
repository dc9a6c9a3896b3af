"""The judge passes a sound drain of a pod with a claim, and fails each way of spoiling it."""

import pytest

from reberth.api import names
from reberth.sandbox.dra import A100, H100, claim_template, gpu, resource_slice
from tests.soak.devices import ANY, SELECTORS
from tests.soak.feasible import EITHER, FEASIBLE, INFEASIBLE, feasibility
from tests.soak.rules import claim_rules
from tests.soak.rules.gang_rules import has_room
from tests.soak.rules.judge import Excuses, judge
from tests.soak.rules.shuffle_rules import is_possible
from tests.soak.rules.test_judge import EVICTED, drain, gone, history, hold, pod
from tests.support import build, dra

TEMPLATES = [
    claim_template(f"{count} {model}", count, selector=selector)
    for count in (1, 2)
    for model, selector in SELECTORS.items()
]


def devices(node, *models):
    return resource_slice(node, [gpu(node, minor, product=model) for minor, model in enumerate(models)])


def dra_node(name, *models):
    return [build.node(name, gpu=0), devices(name, *models)]


def claiming(name, node, count=2, model=A100, **keywords):
    entry = {"name": "gpu", "resourceClaimTemplateName": f"{count} {model}"}
    return pod(name, node, 0, spec={"resourceClaims": [entry]}, **keywords)


def claim(owner, node=None, *minors, count=2):
    namespace = names.DEFAULT_NAMESPACE if owner.startswith("hold") else "ml"
    body = dra.claim(f"{owner}-gpu", dra.request(count=count), namespace=namespace)
    body["metadata"]["ownerReferences"] = [{"uid": owner}]
    status = {"allocation": dra.allocation(node, *(f"gpu-{minor}" for minor in minors))} if node else {}
    return body | {"status": status}


SOUND = {
    "source": build.node("s", gpu=0),
    "its_devices": devices("s", A100, A100),
    "target": build.node("t", gpu=0),
    "devices": devices("t", A100, A100, H100),
    "workload": build.deployment("w"),
    "old_claim": claim("old", "s", 0, 1),
    "old": claiming("old", "s"),
    "asked": drain(),
    "cordon": build.node("s", gpu=0, unschedulable=True),
    "hold": hold(gpu=0),
    "held": claim("hold", "t", 0, 1),
    "reserved": drain("Moving", Reserved=True),
    "before": None,
    "eviction": claiming("old", "s", disrupted=EVICTED),
    "late": None,
    "old_goes": gone(claiming("old", "s")),
    "freed": gone(claim("hold")),
    "hold_goes": gone(hold(gpu=0)),
    "new_claim": claim("new", "t", 0, 1),
    "new": claiming("new", "t"),
    "end": drain("Succeeded"),
    "after": None,
}
UNTOUCHED = dict.fromkeys(list(SOUND)[list(SOUND).index("cordon") :])
STUCK = {"new": claiming("new", "t", phase="Pending")}

SPOILED = {
    "rival-gpu was allocated t/gpu-1 at 19, which hold-gpu had": {"before": claim("rival", "t", 1, 2)},
    "new-gpu was allocated t/gpu-0, t/gpu-1": {"freed": None, "after": gone(claim("hold"))},
    "old was stopped at 19 with no devices held for old": {"held": claim("hold"), "late": SOUND["held"]},
    "with no devices held for old": {"held": claim("hold", "t", 0, 2)},
    "no devices held for old": {"before": claim("hold")},
    "with no room held for old": {"held": None, "freed": None},
    "new started on t at 23 without the devices": {"new_claim": None, "after": SOUND["new_claim"]},
    "new started on t": {"new_claim": claim("new", "t", 1, 2)},
    "new is left on t without the devices": {**STUCK, "new_claim": claim("new")},
    "new has its devices on t, but is left Pending": STUCK,
    "hold-gpu is left, with 0 devices": {"freed": claim("hold")},
    "was feasible, but is Refused": {**UNTOUCHED, "end": drain("Refused")},
    "though it was infeasible": {"devices": devices("t", A100, H100, H100)},
}


def breaches(steps, **excuses):
    return judge(history([*TEMPLATES, *(SOUND | steps).values()]), Excuses(**excuses))


def test_sound_drain_and_sound_refusal_pass():
    assert breaches({}) == []
    assert breaches({**UNTOUCHED, "devices": devices("t", A100, H100), "end": drain("Refused")}) == []


@pytest.mark.parametrize("words", SPOILED)
def test_spoiled_drain_fails(words):
    found = breaches(SPOILED[words])
    assert any(words in line for line in found), found


def test_a_device_of_two_pods_is_the_schedulers_fault_unless_reberth_let_one_in():
    clash = {"after": claim("rival", "t", 1)}
    gated = claiming("new", None, phase="Pending")
    gated["spec"]["schedulingGates"] = [{"name": names.GATE}]
    assert breaches(clash) == []
    assert any("which new-gpu had" in line for line in breaches(clash | {"late": gated}))


def test_a_bound_pods_deleted_claim_is_the_schedulers_fault_only_for_an_extended_resource_and_no_gate():
    special = claim("new", "t", 0, 1)
    special["metadata"]["name"] = "new-extended-resources-x"
    deleted = {"new_claim": special, "after": gone(special)}
    gated = claiming("new", None, phase="Pending")
    gated["spec"]["schedulingGates"] = [{"name": names.GATE}]
    assert breaches(deleted) == []
    for steps in deleted | {"late": gated}, {"after": gone(SOUND["new_claim"])}:
        assert any("new is left on t without the devices" in line for line in breaches(steps))


def test_every_rule_is_shown_to_fail():
    failed = {line.partition(":")[0] for steps in SPOILED.values() for line in breaches(steps)}
    assert failed >= {rule.__name__ for rule in claim_rules.RULES}


def test_a_deleted_claim_excuses_an_eviction_only_if_it_had_its_devices():
    deleted = {"before": gone(SOUND["held"])}
    assert breaches(deleted)
    assert breaches(deleted, may_take_room=True) == []
    assert breaches(deleted | {"held": claim("hold")}, may_take_room=True)


def test_nothing_excuses_a_device_with_two_claims():
    everything = {"may_stop": True, "may_take_room": True, "webhook_was_down": True, "cancelled": True}
    assert breaches({"before": claim("rival", "t", 1)}, **everything)


def test_no_pod_goes_before_the_devices_of_the_drains_other_pods_are_held():
    marks = {"labels": {names.HOLD_LABEL: "d"}, "annotations": {names.HOLD_POD_ANNOTATION: "other"}}
    others = [claiming("other", "s", 1, H100), pod("hold2", "t", 0, **marks), claim("hold2", count=1)]
    nodes = SOUND["source"], SOUND["target"]
    found = judge(history([*TEMPLATES, *nodes, *others, *SOUND.values()]), Excuses())
    assert any("with no devices held for other" in line for line in found)


def test_a_pod_need_not_start_on_a_broken_node():
    assert breaches({**STUCK, "after": build.node("t", gpu=0, fault="never-starts")}) == []


def test_a_pod_that_asks_for_the_extended_resource_needs_devices_on_a_dra_node():
    asks = {"old": pod("old", "s", 2), "eviction": pod("old", "s", 2, disrupted=EVICTED)}
    asks["new"] = pod("new", "t", 2)
    assert breaches(asks) == []
    assert any("new started on t" in line for line in breaches(asks | {"new_claim": None}))


@pytest.mark.parametrize(
    ("wanted", "targets", "answer"),
    [
        ([(1, ANY), (1, H100)], [[H100, A100]], FEASIBLE),
        ([(1, H100), (1, H100)], [[H100, A100]], INFEASIBLE),
        ([(2, ANY), (1, H100)], [[H100, A100]], INFEASIBLE),
        ([(2, ANY), (1, H100)], [[H100, A100], [H100]], FEASIBLE),
        ([(2, A100)], [[H100, A100], [A100, H100]], INFEASIBLE),
    ],
)
def test_brute_force_knows_which_devices_suit(wanted, targets, answer):
    nodes = [item for n, models in enumerate(targets) for item in dra_node(f"t{n}", *models)]
    pods = [claiming(f"p{n}", "s", *one) for n, one in enumerate(wanted)]
    assert feasibility(history([*TEMPLATES, *nodes, *pods, drain()]), "d") == answer


def test_dra_serves_the_extended_resource_but_a_device_plugin_serves_no_claim():
    assert feasibility(history([*dra_node("t", A100, H100), pod("p", "s", 2), drain()]), "d") == FEASIBLE
    claims = [*TEMPLATES, build.node("t", gpu=8), claiming("p", "s", 1, ANY), drain()]
    assert feasibility(history(claims), "d") == INFEASIBLE


def test_it_matters_which_device_a_bystander_has_and_a_claim_with_no_pod_leaves_the_answer_open():
    def answer(*others):
        start = [*TEMPLATES, *dra_node("t", A100, H100), claiming("p", "s", 1, H100)]
        return feasibility(history([*start, *others, drain()]), "d")

    bystander = claiming("b", "t", 1, ANY)
    assert answer(bystander, claim("b", "t", 0)) == FEASIBLE
    assert answer(bystander, claim("b", "t", 1)) == INFEASIBLE
    assert answer(claim("b", "t", 1)) == EITHER


@pytest.mark.parametrize(("models", "fits"), [((A100, A100), True), ((A100, H100, H100), False)])
def test_gangs_and_shuffles_count_only_the_devices_that_suit(models, fits):
    start = [*TEMPLATES, *dra_node("s", A100, A100), *dra_node("t", *models), claiming("p", "s", app="d")]
    assert has_room(history([*start, build.node_drain("s", name="d", gangs="Restart")]), "d") is fits
    assert is_possible(history([*start, build.node_drain("s", name="d", maxExtraMoves=1)]), "d") is fits
