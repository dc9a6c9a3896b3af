"""Lists the objects that a pod needs in its namespace in order to start."""

from collections.abc import Iterator

from reberth.model.objects import Json, dig
from reberth.planner.transfer.clone import containers

_IN_CONTAINERS = {
    "configMapKeyRef": "ConfigMap",
    "configMapRef": "ConfigMap",
    "secretKeyRef": "Secret",
    "secretRef": "Secret",
}


def references(spec: Json) -> list[tuple[str, str]]:
    """Returns the kind and name of each object that a pod spec needs, but the ServiceAccount `default`."""
    found = {(kind, name) for kind, name in _named(spec) if name}
    return sorted(found - {("ServiceAccount", "default")})


def _named(spec: Json) -> Iterator[tuple[str, str | None]]:
    yield "ServiceAccount", spec.get("serviceAccountName") or spec.get("serviceAccount")
    yield "Service", spec.get("subdomain")  # without it the pods start, but never find one another
    for secret in spec.get("imagePullSecrets") or ():
        yield "Secret", secret.get("name")
    for container in containers(spec):
        variables = [variable.get("valueFrom") for variable in container.get("env") or ()]
        for source in (*variables, *(container.get("envFrom") or ())):
            for field, kind in _IN_CONTAINERS.items():
                yield kind, _needed(dig(source, field), "name")
    for volume in spec.get("volumes") or ():
        yield "PersistentVolumeClaim", dig(volume, "persistentVolumeClaim", "claimName")
        yield "ConfigMap", _needed(volume.get("configMap"), "name")
        for source in dig(volume, "projected", "sources", default=()):
            yield "ConfigMap", _needed(source.get("configMap"), "name")
            yield "Secret", _needed(source.get("secret"), "name")
        for source in (value for value in volume.values() if isinstance(value, dict)):
            yield "Secret", _needed(source, "secretName")
            yield "Secret", dig(source, "secretRef", "name") or dig(source, "nodePublishSecretRef", "name")


def _needed(reference: Json | None, field: str) -> str | None:
    return None if reference is None or reference.get("optional") else reference.get(field)
