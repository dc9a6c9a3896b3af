"""Asks the controller, by a TransferReview, which clusters are open and where a Job would start."""

import asyncio
import secrets
from contextlib import suppress

from pydantic import ValidationError

from reberth.api.job_transfer import TransferReviewSpec, TransferReviewStatus
from reberth.api.kinds import TRANSFER_REVIEW
from reberth.api.member_cluster import LOCAL
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import KubeError, NotFound
from reberth.model.object_names import is_name, is_namespace
from reberth.model.objects import dig
from reberth.views import Failure

ANSWER_SECONDS = 15.0
_FIRST_POLL, _LONGEST_POLL, _DELETE_SECONDS = 0.05, 0.5, 3.0


async def review_transfer(
    api: Api, namespace: str, job: str | None, source: str = LOCAL
) -> TransferReviewStatus:
    """Returns the clusters that the namespace can use, best first; with a Job, whether it would start there.

    It needs the rights to create, get and delete transferreviews in the namespace.
    """
    check_namespace(namespace)
    if job is not None and not is_name(job):
        raise Failure(f"{job[:253]!r} is not the name of a Job.")
    check_member(source)
    name = f"review-{secrets.token_hex(6)}"
    spec = TransferReviewSpec(job=job, from_cluster=source).to_json()
    try:
        await _create(api, {"metadata": {"name": name, "namespace": namespace}, "spec": spec})
        return await _wait_for_answer(api, namespace, name)
    finally:
        with suppress(KubeError, TimeoutError):  # the controller deletes what is left
            async with asyncio.timeout(_DELETE_SECONDS):
                await api.delete(TRANSFER_REVIEW, name, namespace)


def check_namespace(namespace: str) -> None:
    if not is_namespace(namespace):
        raise Failure(f"{namespace[:63]!r} is not the name of a namespace.")


def check_member(member: str) -> None:
    if not is_name(member):
        raise Failure(f"{member[:253]!r} is not the name of a MemberCluster.")


async def _create(api: Api, body: Json) -> None:
    try:
        await api.create(TRANSFER_REVIEW, body)
    except NotFound as error:
        if error.message.startswith("namespaces "):
            raise Failure(f"There is no namespace {body['metadata']['namespace']}.") from error
        raise Failure(
            f"The cluster at {api.transport.server} has no TransferReview resource. "
            "Install or upgrade Reberth, with multiCluster.enabled=true."
        ) from error


async def _wait_for_answer(api: Api, namespace: str, name: str) -> TransferReviewStatus:
    deadline, delay = api.clock.monotonic() + ANSWER_SECONDS, _FIRST_POLL
    while api.clock.monotonic() < deadline:
        await asyncio.sleep(delay)
        delay = min(delay * 1.5, _LONGEST_POLL)
        if (body := await api.find(TRANSFER_REVIEW, name, namespace)) is None:
            raise Failure(f"Somebody deleted the TransferReview {namespace}/{name}. Try again.")
        if dig(body, "status", "answeredAt"):
            try:
                return TransferReviewStatus.model_validate(body["status"])
            except ValidationError as error:
                raise Failure("Cannot read the controller's answer. Upgrade this command.") from error
    raise Failure(
        f"No controller said within {ANSWER_SECONDS:g} s which clusters are open to {namespace}. It must run "
        "with --multi-cluster (chart value multiCluster.enabled), and be of a release with TransferReviews."
    )
