"""The checks with which a kubelet admits a pod.

They share no code with Reberth's ledger and fit rules, on purpose: tests check those against these.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from reberth.sandbox.client import Json

_QUANTITY = re.compile(r"(.*?)([KMGTPE]i|[numkMGTPE])?")
_SCALES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate("num kMGTPE", -3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}


class Rejection(NamedTuple):
    reason: str
    message: str


@functools.lru_cache(4096)
def amount(resource: str, quantity: str) -> int:
    """Parses a quantity into millicores for CPU, else into whole units, rounded up."""
    match = _QUANTITY.fullmatch(quantity)
    assert match
    return math.ceil(Fraction(match[1]) * _SCALES[match[2] or " "] * (1000 if resource == "cpu" else 1))


def amounts(quantities: Json | None) -> Counter[str]:
    return Counter({name: amount(name, str(quantity)) for name, quantity in (quantities or {}).items()})


def requests(pod: Json) -> Counter[str]:
    """Returns a pod's total resource requests, with its overhead and one of the resource "pods".

    An extended resource that the scheduler has turned into a resource claim is left out.
    """
    spec = pod["spec"]
    running: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers", ()):
        with_it = running + _requested(container)
        peak |= with_it
        if container.get("restartPolicy") == "Always":
            running = with_it
    for container in spec["containers"]:
        running += _requested(container)
    total = running | peak
    for name, whole_pod in _requested(spec).items():
        total[name] = whole_pod
    for mapping in pod.get("status", {}).get("extendedResourceClaimStatus", {}).get("requestMappings", ()):
        del total[mapping["resourceName"]]
    return total + amounts(spec.get("overhead")) + Counter(pods=1)


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def lack_of_room(needs: Counter[str], used: Counter[str], node: Json) -> Rejection | None:
    allocatable = amounts(node["status"].get("allocatable"))
    for name, need in needs.items():
        if used[name] + need > allocatable[name]:
            message = f"{name}: the pod needs {need}, and {used[name]} of {allocatable[name]} are in use"
            return Rejection(f"OutOf{name}", message)
    return None


def mismatch(pod: Json, node: Json, neighbours: Iterable[Json]) -> Rejection | None:
    """Returns why a kubelet would reject the pod for node affinity, host ports or NoExecute taints, if so."""
    spec = pod["spec"]
    if not _selects(spec, node):
        return Rejection("NodeAffinity", "the node does not match the pod's selector or affinity")
    if (ports := _host_ports(pod)) and any(
        port == other and (address == other_address or "0.0.0.0" in (address, other_address))
        for neighbour in neighbours
        for other, other_address in _host_ports(neighbour)
        for port, address in ports
    ):
        return Rejection("NodePorts", "a host port of the pod is in use")
    if "kubernetes.io/config.mirror" not in pod["metadata"].get("annotations", {}):
        for taint in node["spec"].get("taints", ()):
            if taint["effect"] == "NoExecute" and not tolerates(pod, taint):
                return Rejection("TaintToleration", f"the pod does not tolerate the taint {taint['key']}")
    return None


def tolerates(pod: Json, taint: Json) -> bool:
    return any(_tolerates(toleration, taint) for toleration in pod["spec"].get("tolerations", ()))


def _requested(holder: Json) -> Counter[str]:
    return amounts(holder.get("resources", {}).get("requests"))


def _host_ports(pod: Json) -> list[tuple[tuple[str, int], str]]:
    return [
        ((port["protocol"], port["hostPort"]), port.get("hostIP") or "0.0.0.0")
        for container in pod["spec"]["containers"]
        for port in container.get("ports", ())
        if port.get("hostPort")
    ]


def _tolerates(toleration: Json, taint: Json) -> bool:
    return (
        toleration.get("effect") in (None, taint["effect"])
        and toleration.get("key") in (None, taint["key"])
        and (toleration.get("operator") == "Exists" or toleration.get("value") == taint.get("value"))
    )


def _selects(spec: Json, node: Json) -> bool:
    labels = node["metadata"].get("labels", {})
    fields = {"metadata.name": node["metadata"]["name"]}
    affinity = spec.get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution")
    if not spec.get("nodeSelector", {}).items() <= labels.items():
        return False
    return not required or any(
        bool(term)
        and all(_matches(rule, labels) for rule in term.get("matchExpressions", ()))
        and all(_matches(rule, fields) for rule in term.get("matchFields", ()))
        for term in required["nodeSelectorTerms"]
    )


def _matches(rule: Json, labels: dict[str, str]) -> bool:
    value, operator = labels.get(rule["key"]), rule["operator"]
    if operator in ("In", "NotIn"):
        return (value in rule["values"]) is (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) is (operator == "Exists")
    try:
        difference = int(value or "") - int(rule["values"][0])
    except ValueError:
        return False
    return difference > 0 if operator == "Gt" else difference < 0
