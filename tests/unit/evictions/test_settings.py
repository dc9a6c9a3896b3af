"""The admin's options, from the chart to the NodeDrain, and the reviews that the API server sends."""

import json

import pytest

from reberth.api import names
from reberth.api.nodedrain import NodeDrainOptions
from reberth_controller.webhook.evictions.creator import drain_name
from reberth_controller.webhook.evictions.review import Eviction, read_eviction
from reberth_controller.webhook.evictions.settings import _RULED_OUT, Fallback, Interception, read_options
from tests.support.chart import CHART, helm, render

WEBHOOK = ("ValidatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)


def flags(chart):
    (container,) = chart["Deployment", "reberth-controller"]["spec"]["template"]["spec"]["containers"]
    return dict(flag.partition("=")[::2] for flag in container["args"] if "evict" in flag.partition("=")[0])


def test_chart_intercepts_nothing_unless_asked_and_then_fails_open():
    off = render()
    assert (WEBHOOK in off, flags(off)) == (False, {})

    on = render("--set", "evictions.enabled=true,evictions.drain.moveStrategy=SurgeFirst")

    (entry,) = on[WEBHOOK]["webhooks"]
    assert (entry["failurePolicy"], entry["sideEffects"]) == ("Ignore", "NoneOnDryRun")
    given = flags(on)
    assert read_options(given.pop("--eviction-drain")).move_strategy == "SurgeFirst"
    defaults = {"--eviction-delay-seconds": f"{Interception.max_delay:g}", "--eviction-fallback": "Allow"}
    assert given == {"--intercept-evictions": "", **defaults}


def test_chart_takes_exactly_the_options_that_the_controller_does():
    schema = json.loads((CHART / "values.schema.json").read_text())
    offered = schema["properties"]["evictions"]["properties"]["drain"]["properties"]
    assert offered.keys() == NodeDrainOptions.model_json_schema()["properties"].keys() - _RULED_OUT.keys()
    assert "maxExtraMoves" in helm("template", "--set", "evictions.drain.maxExtraMoves=2").stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ('{"maxExtraMoves": 2}', "maxExtraMoves would let whoever may evict one pod restart other"),
        ('{"preemptNegativePriority": true}', "preemptNegativePriority would let"),
        ('{"cordon": "Immediately"}', "cordon is up to the tool"),
        ('{"nodeNames": ["n1"]}', "nodeNames: Extra inputs"),
        ('{"gangs": "Maybe"}', "gangs: Input should be"),
        ('{"podReadyTimeout": "0s"}', "must be above zero"),
        ('{"waitTimeout": null}', "waitTimeout must be set"),
        ('{"ttlSecondsAfterFinished": 0}', "greater than or equal to 600"),
        ('{"podRules": [{"action": "Skip", "namespace": "a"}]}', "podRules.0.namespace"),
        ("moveStrategy: SurgeFirst", "the options: Invalid JSON"),
    ],
)
def test_bad_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        read_options(options)


def test_defaults_suit_the_fallback_and_give_way_to_the_admins_options():
    def chosen(fallback, options="{}"):
        spec = Interception(fallback=fallback, options=read_options(options)).drain_options()
        return spec["allowPartial"], spec["whenBlocked"], spec["gangs"]

    assert chosen(Fallback.ALLOW) == (True, "Refuse", "Restart")
    assert chosen(Fallback.REFUSE) == (False, "Wait", "Restart")
    assert chosen(Fallback.ALLOW, '{"allowPartial": false, "gangs": "Wait"}') == (False, "Refuse", "Wait")


@pytest.mark.parametrize(
    ("request_fields", "expected"),
    [
        ({"object": {"metadata": {"name": "p"}, "deleteOptions": None}}, {}),
        ({"object": {}, "dryRun": True}, {"dry_run": True}),
        ({"object": {"deleteOptions": {"dryRun": ["All"]}}, "dryRun": False}, {"dry_run": True}),
        ({"object": {"deleteOptions": {"preconditions": {"uid": "u"}}}}, {"uid": "u"}),
        ({"object": {"metadata": {"annotations": {"requested-by": "x"}}}}, {"sender": "x"}),
    ],
)
def test_review_is_read(request_fields, expected):
    request = {"namespace": "ml", "name": "p", "userInfo": {"username": "alice"}, **request_fields}
    assert read_eviction(json.dumps({"request": request}).encode()) == Eviction(
        "ml", "p", "alice", **expected
    )


def test_nodes_with_the_longest_names_get_drains_of_their_own():
    first, second = (drain_name(f"{'n' * 199}.{'x' * 52}{last}", 12) for last in "ab")
    assert first != second
    assert (len(first) <= 253, ".-" in first) == (True, False)
