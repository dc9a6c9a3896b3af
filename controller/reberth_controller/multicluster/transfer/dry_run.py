"""Asks the target, without changing it, whether it has what a clone needs and would admit it."""

from reberth.api import kinds, names
from reberth.api.moves import Blocker
from reberth.kube.client.api import Api, Json
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth.planner.transfer.references import references
from reberth.planner.transfer.unknowns import INDEX_LABEL

_KINDS = {
    kind.kind: kind
    for kind in (kinds.SERVICE_ACCOUNT, kinds.CONFIG_MAP, kinds.SECRET, kinds.CLAIM, kinds.SERVICE)
}
_MOST_NAMED = 5


async def missing(account: Api, api: Api, clone: Json) -> Blocker | None:
    """Returns a blocker if the target lacks an object that the clone names. It reads no contents.

    `api` has the rights with which the clone is created. Reberth's `account` looks only for the namespace.
    """
    namespace, wanted = clone["metadata"]["namespace"], references(clone["spec"]["template"]["spec"])

    async def exists(reference: tuple[str, str]) -> bool:
        kind, name = reference
        possible = bool(name.strip(".")) and not {"/", "%"} & set(name)  # a template may name anything
        return possible and await api.exists(_KINDS[kind], name, namespace)

    if not await account.exists(kinds.NAMESPACE, namespace):
        message = f"there is no namespace {namespace}. Create it, or set the member's context.namespace."
        return Blocker(reason="MissingNamespace", message=message)
    found = await each(wanted, exists)
    lacking = [f"the {kind} {name}" for (kind, name), ok in zip(wanted, found, strict=True) if not ok]
    if not lacking:
        return None
    more = f" and {len(lacking) - _MOST_NAMED} more" if lacking[_MOST_NAMED:] else ""
    message = (
        f"the namespace {namespace} lacks {', '.join(lacking[:_MOST_NAMED])}{more}. "
        f"Create {'them' if lacking[1:] else 'it'} there; Reberth copies nothing but the Job."
    )
    return Blocker(reason="MissingReference", message=message)


async def admitted_pod(api: Api, clone: Json, name: str, transfer_uid: str) -> Json:
    """Dry-runs creating the clone and one of its pods. Returns the pod as admitted, or raises the denial."""
    prefix, meta = f"{name[:40].rstrip('.-')}-", clone["metadata"]
    labels = {**meta["labels"], names.CLONE_LABEL: transfer_uid or "dry-run"}
    body = {**clone, "metadata": {**meta, "generateName": prefix, "labels": labels}}
    job = await api.create(kinds.JOB, body, dry_run=True)
    template = job["spec"]["template"]
    owner = {"apiVersion": "batch/v1", "kind": "Job", "controller": True}
    index = {INDEX_LABEL: "0"} if job["spec"].get("completionMode") == "Indexed" else {}
    metadata = {
        "namespace": meta["namespace"],
        "generateName": prefix,
        "ownerReferences": [owner | {key: job["metadata"][key] for key in ("name", "uid")}],
        **{part: dig(template, "metadata", part, default={}) | index for part in ("labels", "annotations")},
    }
    return await api.create(kinds.POD, {"metadata": metadata, "spec": template["spec"]}, dry_run=True)
