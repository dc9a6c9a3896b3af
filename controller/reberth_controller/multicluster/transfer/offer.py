"""Works out whether a Job would start in another cluster, as what, and at what cost. It writes nothing."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api import kinds
from reberth.api.member_cluster import LOCAL
from reberth.api.moves import Blocker
from reberth.kube.auth.member_tokens import MemberToken
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ApiError, Forbidden, NotFound, Unreachable
from reberth.kube.gather import gather_to_place
from reberth.model.decode import pod_from_json
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.planner.result import OutOfTime
from reberth.planner.transfer import unknowns
from reberth.planner.transfer.clone import add_node_requirement, clone_of, names_job_among_others
from reberth.planner.transfer.fit import Fit, fit, queue_of, still_to_come, too_few_gpus
from reberth.planner.transfer.jobs import gpus_of, parallel_pods
from reberth.planner.transfer.models import cost_of, profile_and_affinity
from reberth.planner.transfer.quota import over_quota
from reberth_controller.multicluster.balance_policy.candidate import OfferFacts
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.tokens import RBAC_DENIAL, TokenError, check_token, client_for
from reberth_controller.multicluster.transfer.dry_run import admitted_pod, missing
from reberth_controller.runtime.context import Context

_SEARCH_SECONDS = 3.0
_SOURCE_SECONDS = 2.0  # short, since other sources' Jobs wait for the target's lock meanwhile
_LONGEST_DENIAL = 600


@dataclass(frozen=True)
class Offer:
    """What a cluster would run for a Job that fits there: the clone, its pods, and their cost and speed."""

    clone: Json  # suspended; it lacks only its name, and the label of its transfer
    pods: Sequence[PodInfo]  # all of its parallel pods, as admission would make them
    facts: OfferFacts


async def offer(
    context: Context,
    source: Member,
    target: Member,
    job: Json,
    *,
    token: MemberToken | None,
    token_is_checked: bool = False,
    transfer_uid: str = "",
    threads: Executor | None = None,
) -> Offer | Blocker:
    """Checks whether the Job would start in `target`. Returns an Offer, or a Blocker saying why not.

    With the namespace's own `token`, all that concerns the clone's namespace is asked with that alone.
    Raises temporary errors. To act on the answer, call `check_token` and then hold `target.admission`.
    The search runs in `threads`, or else in the loop's default executor.
    """
    namespace, name = job["metadata"]["namespace"], job["metadata"]["name"]
    for member in (target,) if source.name == LOCAL else (target, source):
        if not (member.spec.allows(namespace) or (token and member is target)):
            way = "sent to" if member is target else "taken from"
            message = (
                f"Jobs of the namespace {namespace} may not be {way} {member.name}. "
                "An admin can add it to spec.namespaces of that MemberCluster."
            )
            return Blocker(reason="NamespaceNotAllowed", message=message)
    if problem := target.problem_for(namespace):
        raise Unreachable(problem)
    try:
        if token and not token_is_checked:  # first, or a made-up token would learn what room there is
            await check_token(target, token)
        async with client_for(target, token) as api:
            answer = await _offer(context, source, target, api, job, transfer_uid, threads)
    except TokenError as error:
        return error.blocker
    except ApiError as error:
        if error.temporary:
            raise
        answer = _denial(error)
    if isinstance(answer, Offer):
        return answer
    verb = "might" if answer.reason in (unknowns.NOT_MODELLED, "OutOfTime", "TooManyPods") else "would"
    message = f"The Job {namespace}/{name} {verb} not start in {target.name}: {answer.message}"
    return Blocker(reason=answer.reason, message=message)


async def _offer(
    context: Context, source: Member, target: Member, api: Api, job: Json, uid: str, threads: Executor | None
) -> Offer | Blocker:
    # 1. What needs no request.
    meta, template, spec, count = job["metadata"], job["spec"]["template"], target.spec, parallel_pods(job)
    labels, shapes = dig(template, "metadata", "labels"), spec.node_shapes or ()
    marks = {"labels": labels, "annotations": dig(template, "metadata", "annotations")}
    original = pod_from_json({**template, "metadata": {"namespace": meta["namespace"], **marks}})
    clone = clone_of(job, source.name, spec.context)
    if refusal := unknowns.spec_blocker(original) or too_few_gpus(original, count, target.ledger, shapes):
        return refusal
    if not 0 < count <= unknowns.MOST_PODS:
        message = (
            f"it runs {count} pods at once, and Reberth plans 1 to {unknowns.MOST_PODS}. Change parallelism."
        )
        return Blocker(reason="TooManyPods" if count else "Suspended", message=message)
    if names_job_among_others(clone, meta["name"]):
        return unknowns.not_modelled("its affinity or spread lists its own name among those of other Jobs")

    # 2. What it refers to, and what admission says.
    namespace = clone["metadata"]["namespace"]
    refusal, profiles = await asyncio.gather(
        missing(target.api, api, clone), _profiles(context, source, meta["namespace"])
    )
    if refusal:
        return refusal
    profile, required = profile_and_affinity(original, profiles, target.ledger, shapes)
    if required:
        add_node_requirement(clone, required)
    admitted = await admitted_pod(api, clone, meta["name"], uid)
    pod = replace(pod_from_json(admitted), owner=None)
    if refusal := unknowns.spec_blocker(pod):
        return refusal
    pods = copies(pod, count)

    # 3. Quotas and room, by one snapshot.
    others = [*_incoming_pods(target, uid), *queue_of(target.ledger)]
    quotas, objects = await asyncio.gather(
        api.list(kinds.RESOURCE_QUOTA, namespace), gather_to_place(target.api, pod, others)
    )
    expected = _incoming_pods(target, uid)
    unborn = [other for other in expected if other.uid not in target.ledger.pods]
    found = over_quota(pods, admitted["spec"], quotas, unborn) or await _search(
        context, target, objects, pods, expected, threads
    )
    if isinstance(found, Blocker):
        return found
    models = [target.ledger.model_of(node) for node in found.nodes]
    speed = min(map(profile.guess_on, models)) if profile else None
    cost = cost_of(gpus_of([pod]), models, spec.costs or {})
    return Offer(clone, pods, OfferFacts(cost, speed, found.new_nodes))


def copies(pod: PodInfo, count: int) -> list[PodInfo]:
    return [replace(pod, uid=f"{pod.uid}-{number}", name=f"{pod.name}-{number}") for number in range(count)]


async def _search(
    context: Context,
    target: Member,
    objects: Objects,
    pods: Sequence[PodInfo],
    expected: Sequence[PodInfo],
    threads: Executor | None,
) -> Fit | Blocker:
    snapshot = target.snapshot(objects)
    shapes, now, abandoned = target.spec.node_shapes or (), context.clock.monotonic, False

    def search() -> Fit | Blocker | OutOfTime:
        deadline = now() + _SEARCH_SECONDS  # from here, since the wait for a thread is no part of it

        def expired() -> bool:
            context.pause_search()
            return abandoned or now() > deadline

        doubt = unknowns.volume_blocker(snapshot, pods, expected)
        return doubt or fit(snapshot, pods, expected, shapes, expired)

    try:
        found = await asyncio.get_running_loop().run_in_executor(threads, search)
    finally:
        abandoned = True
    if isinstance(found, OutOfTime):
        message = f"no placement was found or ruled out within {_SEARCH_SECONDS:g} s. Try again later."
        return Blocker(reason="OutOfTime", message=message)
    return found


def _incoming_pods(target: Member, own_uid: str) -> list[PodInfo]:
    return [
        pod
        for uid, other in target.incoming.items()
        if uid != own_uid
        for pod in still_to_come(other.pods, target.cache.pods_of(other.clone_uid))
    ]


async def _profiles(context: Context, source: Member, namespace: str) -> list[Json]:
    if source.name != LOCAL:
        try:
            async with asyncio.timeout(_SOURCE_SECONDS):
                return await source.api.list(kinds.GPU_PROFILE, namespace)
        except (NotFound, Forbidden):  # nothing has to be installed in a member
            pass
        except TimeoutError:
            late = f"{source.name} did not list GpuProfiles within {_SOURCE_SECONDS:g} s"
            raise Unreachable(late) from None
    return await context.api.list(kinds.GPU_PROFILE, namespace)


def _denial(error: ApiError) -> Blocker:
    said = error.one_line[:_LONGEST_DENIAL].rstrip(".")
    if "exceeded quota" in said:
        return Blocker(reason="Quota", message=f"{said}. Raise the quota.")
    if RBAC_DENIAL.search(said):
        return Blocker(reason="Denied", message=f"{said}. An admin must grant that to Reberth's account.")
    return Blocker(reason="Denied", message=f"{said}. Change the Job, or have that allowed there.")
