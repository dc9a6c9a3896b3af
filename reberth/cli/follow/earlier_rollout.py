"""Finds the NodeRollout that `reberth roll` goes on with, and the patch that makes it go on."""

import hashlib
import json
import re
from datetime import UTC, datetime, timedelta

from reberth.api.base import LabelSelector
from reberth.api.kinds import NODE_ROLLOUT
from reberth.api.node_rollout import NodeRolloutSpec, RolloutPhase, RolloutStatus
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import NotFound
from reberth.model.objects import dig
from reberth.model.selectors import Selector
from reberth.planner.request import selector_of
from reberth.views import Failure

ROLL_AGAIN = "To roll the pool once more, give a new --name."
_IS_THE_SAME_RUN_FOR = timedelta(days=1)


def default_name(spec: NodeRolloutSpec) -> str:
    """Returns the same name for the same selector, such as roll-a100-3f2c1a."""
    terms = _terms_of(spec.node_selector)
    values = " ".join(value for key, _, values in terms for value in values or [key])
    stem = "-".join(re.findall("[a-z0-9]+", values.lower()[:24]))
    digest = hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:6]
    return "-".join(filter(None, ("roll", stem, digest)))


async def find_earlier(api: Api, spec: NodeRolloutSpec, name: str | None) -> Json | None:
    """Returns the rollout of the name, or else the pool's latest. Raises if it is no use to this command."""
    try:
        rollouts = await api.list(NODE_ROLLOUT)
    except NotFound:  # creating one says that Reberth is not installed
        return None
    of_pool = [body for body in rollouts if _is_for(body, spec)]
    of_pool = [body for body in of_pool if dig(body, "status", "phase") != RolloutPhase.REFUSED]
    if name is None and of_pool:
        body = max(of_pool, key=lambda body: body["metadata"]["creationTimestamp"])
    elif named := [body for body in rollouts if body["metadata"]["name"] == (name or default_name(spec))]:
        body = named[0]
    else:
        return None
    title, status = f"noderollout/{body['metadata']['name']}", status_of(body)
    if status.phase == RolloutPhase.REFUSED:
        return body
    if body["metadata"].get("deletionTimestamp"):
        raise Failure(f"{title} is being cancelled. Run this again once it has gone.")
    if not _is_for(body, spec):
        raise Failure(f"{title} exists already, as a dry run or for other nodes. Choose another --name.")
    # Next month's upgrade, started with the same words, must not pass for done.
    finished = status.finished_at if status.phase == RolloutPhase.SUCCEEDED else None
    if (
        name is None
        and finished
        and datetime.now(UTC) - datetime.fromisoformat(finished) > _IS_THE_SAME_RUN_FOR
    ):
        raise Failure(f"{title} has serviced this pool, at {finished}. {ROLL_AGAIN}")
    return body


def status_of(body: Json) -> RolloutStatus:
    return RolloutStatus.model_validate(body.get("status") or {})


def changes_to(earlier: Json, spec: NodeRolloutSpec) -> list[Json]:
    """Returns the patch that makes a rollout go on, with the options that were given now. Others are kept."""
    given = spec.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    del given["nodeSelector"]
    drain = {f"drain/{field}": value for field, value in given.pop("drain", {}).items()}
    values = given | drain | {"paused": False}
    if dig(earlier, "status", "failure"):
        values["retries"] = max(earlier["spec"].get("retries", 0), status_of(earlier).retries) + 1
    return [{"op": "add", "path": f"/spec/{path}", "value": value} for path, value in values.items()]


def _is_for(body: Json, spec: NodeRolloutSpec) -> bool:
    own = LabelSelector.model_validate(body["spec"]["nodeSelector"])
    return _terms_of(own) == _terms_of(spec.node_selector) and not body["spec"].get("dryRun")


def _terms_of(selector: LabelSelector) -> list[tuple[str, str, tuple[str, ...]]]:
    """Returns the selector's requirements, alike however they were written or ordered."""
    requirements = (selector_of(selector) or Selector()).requirements
    return sorted({(one.key, one.operator, tuple(sorted(set(one.values)))) for one in requirements})
