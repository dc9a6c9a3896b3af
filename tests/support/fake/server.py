"""An API server in memory, with as much of Kubernetes' behaviour as the controller relies on.

A stored object is never changed in place, so one that a test has kept still shows what it was.
"""

import base64
import itertools
import math
import re
from collections import defaultdict

import jsonpatch
import msgspec

from reberth.api import kinds, names
from reberth.api.base import timestamp
from reberth.api.kinds import DISRUPTION_BUDGET, EVENT, POD, SECRET, Kind
from reberth.kube.client.errors import error_from_reply
from reberth.model.objects import controller_of, dig
from reberth.sandbox.kubelet.statuses import condition_status

FOREGROUND = "foregroundDeletion"
_REQUIREMENT = re.compile(r"(!?)([^=!]+)(?:(!?)==?(.*))?")
_SET_BY_SERVER = ("uid", "generation", "creationTimestamp", "deletionTimestamp", "resourceVersion")


class ApiServer:
    def __init__(self, now):
        self.kinds = [kind for kind in vars(kinds).values() if isinstance(kind, Kind)]
        self.changes = []
        """(type, kind, object) for every change. An object's resourceVersion is its position, from 1."""
        self.subscribers = []
        """Each is called with a change as it is made."""
        self.admit_first = lambda pod: None
        """The operators' webhooks, which change a new pod in place. Reberth's, `admit_pod`, comes after."""
        self.admit_pod = lambda pod: pod
        self.enforces_guards = True
        """False stands for a cluster that lacks the chart's admission policy."""
        self.events = []
        self.evicted = set()
        """The UIDs of the pods that a real API server would have given the condition DisruptionTarget."""
        self.version = "v1.34.0"
        self._now = now
        self._objects = defaultdict(dict)  # by kind, then (namespace, name)
        self._serials = itertools.count(1)

    def kind_of(self, body):
        """Returns the object's kind. One that Reberth does not know is served from now on."""
        for kind in self.kinds:
            if (kind.api_version, kind.kind) == (body["apiVersion"], body["kind"]):
                return kind
        self.kinds.append(Kind(body["apiVersion"], body["kind"], body["kind"].lower() + "s"))
        return self.kinds[-1]

    def find(self, kind, name, namespace="default"):
        return self._objects[kind].get((namespace if kind.namespaced else None, name))

    def get(self, kind, name, namespace="default"):
        if (found := self.find(kind, name, namespace)) is None:
            raise api_error(404, f'{kind.plural} "{name}" not found')
        return found

    def list(self, kind, namespace=None, *, labels="", fields=""):
        found = [obj for key, obj in self._objects[kind].items() if namespace in (None, key[0])]
        if kind == EVENT:
            found = [obj for obj in self.events if namespace in (None, obj["metadata"].get("namespace"))]
        return [obj for obj in found if selects(obj, labels, fields)] if labels or fields else found

    def create(self, body, namespace="default", *, dry_run=False):
        kind, body, serial = self.kind_of(body), clone(body), next(self._serials)
        meta = body["metadata"]
        if kind == EVENT:
            self.events.append(body)
            return body
        if kind.namespaced:
            meta.setdefault("namespace", namespace)
        meta.setdefault("name", f"{meta.get('generateName')}{serial}")
        meta |= {"uid": f"uid-{serial}", "generation": 1, "creationTimestamp": timestamp(self._now())}
        if kind == POD:
            self.admit_first(body)
            body = self.admit_pod({**body, "status": {"phase": "Pending"}})
        if self.find(kind, meta["name"], meta.get("namespace")):
            raise api_error(409, f'{kind.plural} "{meta["name"]}" already exists')
        return body if dry_run else self._store("ADDED", kind, body)

    def patch(self, kind, name, patch, namespace="default", *, subresource=None, dry_run=False):
        """Applies a JSON patch if it is a list, and a merge patch otherwise."""
        old = self.get(kind, name, namespace)
        try:
            new = json_patched(old, patch) if isinstance(patch, list) else _merged(old, clone(patch))
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException) as error:
            raise api_error(422, f"the patch does not apply: {error}") from None
        return self.replace(kind, new, subresource=subresource, dry_run=dry_run)

    def replace(self, kind, body, *, subresource=None, dry_run=False):
        meta = body["metadata"]
        old = self.get(kind, meta["name"], meta.get("namespace"))
        _check_preconditions(old, meta)
        if subresource == "status":
            new = {**old, "status": body.get("status")}
        else:
            kept = {key: old["metadata"][key] for key in _SET_BY_SERVER if key in old["metadata"]}
            kept["generation"] += body.get("spec") != old.get("spec")
            new = {**body, "metadata": meta | kept, "status": old.get("status")}
        new = {key: value for key, value in new.items() if value is not None}
        return new if dry_run or new == old else self._update(kind, new)

    def delete(self, kind, name, namespace="default", *, grace=None, preconditions=None, propagation=None):
        """A pod on a node stays, terminating, until its kubelet deletes it with no grace."""
        old = self.get(kind, name, namespace)
        meta = old["metadata"]
        _check_preconditions(old, preconditions or {})
        if kind != POD or not old["spec"].get("nodeName") or has_ended(old):
            grace = 0
        elif grace is None:
            grace = old["spec"].get("terminationGracePeriodSeconds", 30)
        if grace >= meta.get("deletionGracePeriodSeconds", grace + 1):
            return old
        marks = {"deletionTimestamp": timestamp(self._now() + grace), "deletionGracePeriodSeconds": grace}
        marks["generation"] = meta["generation"] + 1
        if propagation == "Foreground" and not is_terminating(old):
            marks["finalizers"] = [*meta.get("finalizers", ()), FOREGROUND]
        return self._update(kind, {**old, "metadata": meta | marks})

    def evict(self, name, namespace="default", *, preconditions=None, propagation=None, dry_run=False):
        """Deletes the pod, unless a PodDisruptionBudget forbids that."""
        pod = self.get(POD, name, namespace)
        _check_preconditions(pod, preconditions or {})
        for budget in self.list(DISRUPTION_BUDGET, namespace):
            labels = ",".join(map("=".join, budget["spec"]["selector"]["matchLabels"].items()))
            covered = self.list(POD, namespace, labels=labels)
            healthy, wanted = list(filter(is_ready, covered)), _wanted_ready(budget["spec"], covered)
            if pod in healthy and len(healthy) <= wanted:
                cause = f"The disruption budget {budget['metadata']['name']} needs {wanted} healthy pods"
                raise api_error(429, "Cannot evict pod", [{"reason": "DisruptionBudget", "message": cause}])
        if dry_run:
            return pod
        self.evicted.add(pod["metadata"]["uid"])
        return self.delete(POD, name, namespace, propagation=propagation)

    def guard_against(self, node, name, namespace="default"):
        """Returns the token of the node's guard if that denies this pod's Binding."""
        meta = self.get(kinds.NODE, node)["metadata"]
        if not self.enforces_guards or not (token := meta["labels"].get(names.GUARD_LABEL)):
            return None
        allowed = f" {namespace}/{name}=" in f" {meta['annotations'][names.GUARD_ALLOWS_ANNOTATION]}"
        expired = timestamp(self._now()) > meta["annotations"][names.GUARD_EXPIRES_ANNOTATION]
        return None if allowed or expired else token

    def _update(self, kind, body):
        meta = body["metadata"]
        gone = meta.get("deletionGracePeriodSeconds") == 0 and not meta.get("finalizers")
        return self._store("DELETED" if gone else "MODIFIED", kind, body)

    def _store(self, change, kind, body):
        meta = {**body["metadata"], "resourceVersion": str(len(self.changes) + 1)}
        body, key = {**body, "metadata": meta}, (meta.get("namespace"), meta["name"])
        if kind == SECRET and (texts := body.pop("stringData", None)):
            body["data"] = {name: base64.b64encode(text.encode()).decode() for name, text in texts.items()}
        self._objects[kind][key] = body
        if change == "DELETED":
            del self._objects[kind][key]
        self.changes.append((change, kind, body))
        for subscriber in tuple(self.subscribers):
            subscriber(change, kind, body)
        return body


def api_error(status, message, causes=()):
    return error_from_reply(status, msgspec.json.encode({"message": message, "details": {"causes": causes}}))


def clone(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def json_patched(obj, patch):
    return jsonpatch.apply_patch(clone(obj), clone(patch), in_place=True)


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_terminating(obj):
    return "deletionTimestamp" in obj["metadata"]


def is_ready(pod):
    return condition_status(pod, "Ready") == "True" and not is_terminating(pod)


def selects(obj, labels, fields):
    """True if the object meets both selectors, which may hold `a`, `!a`, `a=b` and `a!=b`."""
    return _meets(labels, lambda key: dig(obj, "metadata", "labels", key)) and _meets(
        fields, lambda key: dig(obj, *key.split("."), default="")
    )


def _wanted_ready(spec, pods):
    """Returns how many pods a budget wants Ready. It takes the live, owned pods for the replica count."""
    total = sum(controller_of(pod) is not None for pod in pods if not is_terminating(pod))
    value = spec.get("minAvailable", spec.get("maxUnavailable"))
    amount = value if isinstance(value, int) else math.ceil(int(value.rstrip("%")) * total / 100)
    return amount if "minAvailable" in spec else total - amount


def _meets(selector, read):
    for requirement in re.findall(r"(?:\\.|[^,])+", selector):
        absent, key, unequal, value = _REQUIREMENT.fullmatch(requirement).groups()
        holds = read(key) is not None if value is None else read(key) == re.sub(r"\\(.)", r"\1", value)
        if holds == bool(absent or unequal):
            return False
    return True


def _check_preconditions(old, wanted):
    meta = old["metadata"]
    if wanted.get("resourceVersion", meta["resourceVersion"]) != meta["resourceVersion"]:
        raise api_error(409, "the object has been modified; please apply your changes to the latest version")
    if wanted.get("uid", meta["uid"]) != meta["uid"]:
        raise api_error(409, f"Precondition failed: UID in precondition: {wanted['uid']}")


def _merged(old, patch):
    if not isinstance(patch, dict):
        return patch
    new = dict(old) if isinstance(old, dict) else {}
    for key, value in patch.items():
        if value is None:
            new.pop(key, None)
        else:
            new[key] = _merged(new.get(key), value)
    return new
