"""Reads Kubernetes' versions, for the scheduling rules that differ among them."""

import re

from reberth.model.pod import PodInfo

SERVER_VERSION = "ServerVersion"
"""The kind and the name under which the API server's `/version` is kept among a plan's objects."""
EMPTY_SPREAD_SELECTOR_MATCHES_SINCE = 38
DRA_EXTENDED_RESOURCES_BETA_SINCE = 36

_VERSION = re.compile(r"v?1\.([0-9]{1,4})\b")


def minor_version(version: str) -> int:
    """Returns 34 for `v1.34.2-gke.100`, or 0 if the text is no version of Kubernetes."""
    return int(found[1]) if (found := _VERSION.match(version)) else 0


def depends_on_version(pod: PodInfo) -> bool:
    """True if the pod has a topology spread constraint whose `labelSelector` is `{}`."""
    return any(spread.selector is not None and not spread.selector.requirements for spread in pod.spread)
