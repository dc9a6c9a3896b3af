"""Which NodeRollout `reberth roll` goes on with, and what it changes in that one."""

import asyncio
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from reberth.cli.commands.roll import RolloutOptions
from reberth.cli.follow.earlier_rollout import changes_to, default_name, find_earlier
from reberth.cli.options.drain import MoveOptions
from reberth.views import Failure

SPEC = RolloutOptions(selector="pool=a").spec(MoveOptions(), given=())


def rollout(name, phase, days_ago=0, meta=None, **spec):
    when = f"{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"
    return {
        "metadata": {"name": name, "creationTimestamp": when, **(meta or {})},
        "spec": SPEC.to_json() | spec,
        "status": {"phase": phase, "finishedAt": when},
    }


def found(*rollouts, name=None):
    async def listed(_):
        return list(rollouts)

    body = asyncio.run(find_earlier(SimpleNamespace(list=listed), SPEC, name))
    return body and body["metadata"]["name"]


def test_it_goes_on_with_the_latest_real_rollout_of_the_pool_unless_it_is_given_a_name():
    rollouts = (
        rollout("spring", "Succeeded", 90),
        rollout("autumn", "Failed", 3),
        rollout("look", "Previewed", 2, dryRun=True),
        rollout("too-soon", "Refused", 1),
        rollout("other", "Running", nodeSelector={"matchLabels": {"pool": "b"}}),
    )
    assert [found(*rollouts, name=name) for name in (None, "spring", "new")] == ["autumn", "spring", None]


def test_a_selector_is_the_same_however_it_is_written():
    assert found(rollout("by-hand", "Running", nodeSelector={"matchLabels": {"pool": "a"}})) == "by-hand"
    specs = (
        RolloutOptions(selector=text).spec(MoveOptions(), ()) for text in ("a=1,b in (2,3)", "b in (3,2),a=1")
    )
    assert len(set(map(default_name, specs))) == 1


@pytest.mark.parametrize(
    ("earlier", "name", "words"),
    [
        (rollout("old", "Succeeded", 2), None, "old has serviced this pool, at 20.* give a new --name"),
        (rollout("old", "Running", meta={"deletionTimestamp": "now"}), None, "is being cancelled"),
        (rollout("old", "Previewed", dryRun=True), "old", "as a dry run or for other nodes"),
    ],
)
def test_a_rollout_that_cannot_go_on_is_named_with_the_way_out(earlier, name, words):
    with pytest.raises(Failure, match=words):
        found(earlier, name=name)


def test_only_given_options_are_changed_even_back_to_their_defaults_and_a_failure_is_retried():
    spec = RolloutOptions(selector="pool=a", when_no_room="Wait").spec(MoveOptions(), ["max_extra_moves"])
    earlier = rollout("old", "Failed", retries=2)
    earlier["status"]["failure"] = {"reason": "MaintenanceFailed", "message": "n1"}
    assert {change["path"]: change["value"] for change in changes_to(earlier, spec)} == {
        "/spec/whenNoRoom": "Wait",
        "/spec/drain/maxExtraMoves": 0,
        "/spec/paused": False,
        "/spec/retries": 3,
    }
