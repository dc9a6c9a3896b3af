"""How today's code reads stored objects. The tests of the recordings import its internals only here."""

from reberth.actions.bare_pods import StoredPod
from reberth.actions.cordon import cordoned_by
from reberth.actions.gate import is_gated
from reberth.api import names
from reberth.api.resources import RESOURCES
from reberth.manifests import install_objects
from reberth.model.decode import node_from_json, pod_from_json
from reberth.planner.eligibility.sources import is_hold
from reberth.workloads.deployment import detached_from

__all__ = ["cordoned_by", "is_gated"]

_MODELS = {model.__name__: model for model in RESOURCES}


def round_trip(resource):
    """Reads the resource, and returns its spec as understood and its status as it would be written."""
    model = _MODELS[resource["kind"]].model_validate(resource)
    # A spec is never written back, so a default that the model adds to it changes nothing.
    return model.to_json() | {"spec": model.spec.model_dump(mode="json", by_alias=True, exclude_unset=True)}


def schemas():
    """Returns the schema of each CRD, by apiVersion and kind."""
    crds = [item["spec"] for item in install_objects() if item["kind"] == "CustomResourceDefinition"]
    return {
        (f"{crd['group']}/{version['name']}", crd["names"]["kind"]): version["schema"]["openAPIV3Schema"]
        for crd in crds
        for version in crd["versions"]
    }


def counts_as_hold(pod):
    return is_hold(pod_from_json(pod), names.DEFAULT_NAMESPACE)


def former_deployment(pod):
    """Returns the name of the Deployment that the pod is detached from, or None."""
    return detached_from(pod_from_json(pod))


def stored_pod(secret):
    """Returns the namespace, name and UID of the pod that the Secret keeps."""
    stored = StoredPod.read(secret)
    return stored.namespace, stored.name, stored.uid


def is_fenced(node):
    return any(taint.key == names.FENCE for taint in node_from_json(node).taints)
