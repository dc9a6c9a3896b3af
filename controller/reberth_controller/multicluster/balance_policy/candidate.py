"""The facts on which a cluster is chosen for a Job. CEL sees them under the same names, in camel case."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class JobFacts:
    name: str
    namespace: str
    labels: Mapping[str, str]
    gpus: int  # of all its parallel pods
    pods: int
    priority: int
    waited: timedelta


@dataclass(frozen=True)
class ClusterFacts:
    name: str
    labels: Mapping[str, str]
    free_gpus: int
    """The free GPUs that no transfer in flight will take. Negative if those count on new nodes."""
    waiting_jobs: int


@dataclass(frozen=True)
class OfferFacts:
    cost: float | None  # of the GPUs as placed, for an hour; None if a model has no cost
    speed: float | None  # by the Job's GpuProfile, on the slowest model that it is placed on
    new_nodes: int  # that the autoscaler would have to add for it


@dataclass(frozen=True)
class Candidate:
    """The facts for ranking one cluster for a Job: the Job, its source, that cluster, and cost and speed."""

    job: JobFacts
    source: ClusterFacts
    cluster: ClusterFacts
    offer: OfferFacts
