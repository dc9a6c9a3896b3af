"""Registers a member cluster, and keeps a namespace's own token for one. No error quotes a credential."""

import base64
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from pydantic import ValidationError

from reberth.api import names
from reberth.api.kinds import MEMBER_CLUSTER, SECRET
from reberth.api.member_cluster import KUBECONFIG_KEY, LOCAL, MemberClusterSpec
from reberth.kube.auth.credentials import Credentials
from reberth.kube.auth.kubeconfig import UnsafeKubeconfig
from reberth.kube.auth.member_tokens import LONGEST_TOKEN, MemberToken, secret_keys
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import ApiError, ConfigError, Conflict, KubeError, NotFound
from reberth.model.object_names import is_namespace
from reberth.model.objects import dig
from reberth.views import Failure
from reberth.views.transfer_choices import check_member, check_namespace, review_transfer


async def register_member(
    api: Api,
    operator_namespace: str,
    name: str,
    kubeconfig: str,
    *,
    namespaces: Sequence[str],
    costs: Mapping[str, float] | None = None,
    allow_tokens: bool = True,
) -> None:
    """Creates a MemberCluster, and a Secret of a new name for its kubeconfig, which is deleted with it.

    The cluster that the kubeconfig names is not called: the member's status says whether it answers.
    """
    check_namespace(operator_namespace)
    check_member(name)
    if name == LOCAL:
        raise Failure(f"{LOCAL} is the name of Reberth's own cluster. Choose another.")
    secret_name = f"member-{name[:40].rstrip('.-')}-{secrets.token_hex(3)}"
    member = {"metadata": {"name": name}, "spec": _spec(secret_name, namespaces, costs, allow_tokens)}
    data = kubeconfig.encode(errors="replace")
    await _check_kubeconfig(data)
    checked = await _create_member(api, member, dry_run=True)
    if not allow_tokens and "allowTokens" not in checked["spec"]:
        raise Failure("This cluster's MemberCluster resource has no allowTokens. Upgrade Reberth first.")
    secret = {"metadata": {"name": secret_name}, "data": {KUBECONFIG_KEY: base64.b64encode(data).decode()}}
    stored = False
    try:
        with _never_quoting("the kubeconfig"):
            await api.create(SECRET, secret, operator_namespace)
        stored = True
        uid = (await _create_member(api, member))["metadata"]["uid"]
    except BaseException as error:
        if stored or not _changed_nothing(error):
            await _undo(api, name, secret_name, operator_namespace, member_too=not _changed_nothing(error))
        raise
    owner = {"apiVersion": MEMBER_CLUSTER.api_version, "kind": MEMBER_CLUSTER.kind, "name": name, "uid": uid}
    with suppress(KubeError):  # it works without, and the Secret then outlasts it
        await api.patch(SECRET, secret_name, {"metadata": {"ownerReferences": [owner]}}, operator_namespace)


async def set_namespace_token(api: Api, namespace: str, member: str, token: str) -> None:
    """Stores the namespace's token for the member, with the address that the member has now.

    Whether the member takes it is in the next `review_transfer`.
    """
    check_member(member)
    token = token.strip()
    if not re.fullmatch(r"[!-~]+", token) or len(token) > LONGEST_TOKEN:
        raise Failure("That is not a token, which is one word in ASCII, as `kubectl create token` prints it.")
    review = await review_transfer(api, namespace, None)
    choice = next((choice for choice in review.choices if choice.cluster == member), None)
    if choice is None or not choice.accepts_tokens:
        raise Failure(f"There is no MemberCluster {member} that takes a namespace's own token. Ask an admin.")
    if choice.server is None:
        raise Failure(f"{member} has no address yet: its state is {choice.state}. Ask an admin.")
    data, name = (
        MemberToken(namespace, member, choice.server, token).secret_data(),
        names.MEMBER_TOKENS_SECRET,
    )
    with _never_quoting("the token"):
        try:
            await api.create(SECRET, {"metadata": {"name": name}, "data": data}, namespace)
        except Conflict:
            await api.patch(SECRET, name, {"data": data}, namespace)


async def remove_namespace_token(api: Api, namespace: str, member: str) -> None:
    """Removes the namespace's token for the member, if it has one, and the Secret if that empties it."""
    check_namespace(namespace)
    check_member(member)
    name = names.MEMBER_TOKENS_SECRET
    with _never_quoting("the other tokens"):
        left = await edit(
            api, SECRET, name, namespace, lambda _: {"data": dict.fromkeys(secret_keys(member))}
        )
    if left and not left.get("data"):
        with suppress(KubeError):  # somebody has added another, or may not delete; an empty one does no harm
            await api.delete(SECRET, name, namespace, version=left["metadata"]["resourceVersion"])


def _spec(secret: str, namespaces: Sequence[str], costs: Mapping[str, float] | None, tokens: bool) -> Json:
    if odd := [each for each in namespaces if each != "*" and not is_namespace(each)]:
        raise Failure(f"{odd[0][:63]!r} is not the name of a namespace, or * for all.")
    try:
        return MemberClusterSpec(
            kubeconfig_secret=secret,
            namespaces=list(dict.fromkeys(namespaces)),
            costs=dict(costs) if costs else None,
            allow_tokens=tokens,
        ).to_json()
    except ValidationError as error:
        first = error.errors()[0]
        raise Failure(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from error


async def _check_kubeconfig(data: bytes) -> None:
    try:
        await Credentials.from_secret(data)
    except UnsafeKubeconfig as error:
        way_out = "Put a token and the certificate authority's data in it instead."
        raise Failure(f"The kubeconfig is refused: {error}. {way_out}") from None
    except ConfigError as error:
        raise Failure(f"The kubeconfig cannot be used: {error}.") from None


async def _create_member(api: Api, body: Json, *, dry_run: bool = False) -> Json:
    try:
        return await api.create(MEMBER_CLUSTER, body, dry_run=dry_run)
    except Conflict as error:
        name = body["metadata"]["name"]
        raise Failure(f"There is a MemberCluster {name} already. Choose another name.") from error
    except NotFound as error:
        problem = f"The cluster at {api.transport.server} has no MemberCluster resource."
        raise Failure(f"{problem} Install or upgrade Reberth, with multiCluster.enabled=true.") from error


def _changed_nothing(error: BaseException) -> bool:
    return isinstance(error, Failure) or (isinstance(error, ApiError) and error.is_refusal)


async def _undo(api: Api, name: str, secret: str, namespace: str, *, member_too: bool) -> None:
    """Deletes what a failed registration may have created. The member only if it names that Secret."""
    try:
        await api.delete(SECRET, secret, namespace)
        found = await api.find(MEMBER_CLUSTER, name) if member_too else None
        if found and dig(found, "spec", "kubeconfigSecret") == secret:
            await api.delete(MEMBER_CLUSTER, name, uid=found["metadata"]["uid"])
    except KubeError as error:
        raise Failure(
            f"Registering {name} failed, and so did undoing it: {error}. Delete the Secret "
            f"{namespace}/{secret} if it is there, and the MemberCluster {name} if it names that."
        ) from error


@contextmanager
def _never_quoting(what: str) -> Iterator[None]:
    """Withholds the text of a failed write of a Secret, unless it is RBAC's: a webhook may quote the data."""
    try:
        yield
    except ApiError as error:
        own = r'secrets( "[^"]+")? is forbidden: User "[^"]+" cannot |namespaces "[^"]+" not found'
        if error.status == 401 or re.match(own, error.message):
            raise
        message = (
            f"The Secret was not written. The API server's words are not shown, as they may quote {what}"
        )
        raise type(error)(error.status, "", message, (), error.call) from None
