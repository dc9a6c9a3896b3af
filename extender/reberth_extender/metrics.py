"""The extender's Prometheus metrics. No label takes a pod's or a node's name."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from reberth.kube.cache.cluster import ClusterCache
from reberth.serving.collectors import ClusterCollector

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    def __init__(self, cache: ClusterCache, namespace: str) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(ClusterCollector(cache, namespace))
        self.verb_seconds = Histogram(
            "reberth_extender_verb_duration_seconds",
            "Time taken to answer the scheduler.",
            ["verb"],
            buckets=_BUCKETS,
            registry=registry,
        )
        binds = Counter("reberth_extender_binds", "Calls of bind.", ["outcome"], registry=registry)
        self.bound, self.not_bound = binds.labels("bound"), binds.labels("failed")
