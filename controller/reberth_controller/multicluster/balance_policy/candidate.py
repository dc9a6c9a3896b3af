"""The facts on which a cluster is chosen for a Job. CEL sees them under the same names, in camel case."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class JobFacts:
    name: str
    namespace: str
    labels: Mapping[str, str]
    gpus: int
    """Of all its parallel pods."""
    pods: int
    priority: int
    waited: timedelta


@dataclass(frozen=True)
class ClusterFacts:
    name: str
    labels: Mapping[str, str]
    free_gpus: int
    """Less those that transfers in flight will take. Below zero if they count on nodes yet to be added."""
    waiting_jobs: int


@dataclass(frozen=True)
class OfferFacts:
    cost: float | None
    speed: float | None
    new_nodes: int


@dataclass(frozen=True)
class Candidate:
    """A cluster in which a Job would start."""

    job: JobFacts
    source: ClusterFacts
    cluster: ClusterFacts
    offer: OfferFacts
