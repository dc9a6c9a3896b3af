"""Prometheus metrics of the cluster's GPUs and waiting pods, which both servers compute at each scrape."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from reberth.api import names
from reberth.kube.cache.cluster import ClusterCache
from reberth.model.ledger import Ledger
from reberth.placement.gpu_usage import Room, gpu_kinds, held_by_node, survey

_STATES = ("used", "held", "free", "closed")
_WAITS = ("gated", "too_big", "full", "fragmented", "other")


class ClusterCollector(Collector):
    """Reports the cache's health and the cluster's metrics. Collect on the cache's event loop."""

    def __init__(self, cache: ClusterCache, namespace: str) -> None:
        self._cache, self._namespace = cache, namespace

    def collect(self) -> Iterator[Metric]:
        cache = self._cache
        about = "Time since all watches of the cache were known to be alive."
        yield GaugeMetricFamily("reberth_cache_age_seconds", about, cache.age)
        about = "Times that a pod, a node or a DRA object could not be read."
        yield CounterMetricFamily("reberth_cache_skipped", about, cache.skipped)
        if cache.synced:  # half a list would look like free room
            yield from cluster_metrics(cache.ledger, self._namespace)


def cluster_metrics(ledger: Ledger, namespace: str) -> Iterator[Metric]:
    gpus = GaugeMetricFamily("reberth_gpus", "GPUs, by state.", labels=["resource", "state"])
    about = "Free GPUs on nodes that are partly taken, or at their pod limit."
    stranded = GaugeMetricFamily("reberth_stranded_gpus", about, labels=["resource"])
    about = "The most GPUs that one new pod could have."
    largest = GaugeMetricFamily("reberth_largest_fit_gpus", about, labels=["resource"])
    about = "GPU pods with no node, by what the counts of GPUs alone say of them."
    waiting = GaugeMetricFamily("reberth_waiting_pods", about, labels=["resource", "cause"])
    slots = ledger.slots.values()
    for resource in sorted({*ledger.gpu_resources, *gpu_kinds(ledger, slots)}):
        room = survey(slots, resource, held_by_node(ledger, resource, namespace))
        for state in _STATES:
            gpus.add_metric([resource, state], getattr(room, state))
        stranded.add_metric([resource], room.stranded)
        largest.add_metric([resource], room.largest_fit)
        waits = _waits(ledger, resource, room)
        for cause in _WAITS:
            waiting.add_metric([resource, cause], waits[cause])
    yield from (gpus, stranded, largest, waiting)
    gated = sum(names.GATE in pod.gates and not pod.terminating for pod in ledger.waiting.values())
    yield GaugeMetricFamily("reberth_gated_pods", "Pods behind Reberth's own scheduling gate.", gated)


def _waits(ledger: Ledger, resource: str, room: Room) -> Counter[str]:
    waits = Counter[str]()
    for pod in ledger.waiting.values():
        needed = pod.requests.get(resource, 0)
        if not needed or pod.terminating:
            continue
        if pod.gates:
            waits["gated"] += 1
        elif needed > room.largest_node:
            waits["too_big"] += 1
        elif needed > room.free:
            waits["full"] += 1
        else:
            waits["fragmented" if needed > room.largest_fit else "other"] += 1
    return waits
