"""Totals the nodes of a report by model of GPU, and ranks their blockers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from reberth.model.pod import PodInfo
from reberth.placement.gpu_usage import gpu_kinds, held_by_node, survey
from reberth.views.closed_nodes import ClosedNodes
from reberth.views.report.result import ModelTotals, NodeEntry, RankedBlocker, Verdict
from reberth.views.report.trials import Trial
from reberth.workloads.owners import chain_of


def by_model(nodes: Sequence[NodeEntry], cluster: Trial) -> list[ModelTotals]:
    """Returns the totals of each model, the one with the most GPUs first. They count as in `reberth top`."""
    ledger, namespace, groups = cluster.ledger, cluster.request.operator_namespace, defaultdict(list)
    for node in nodes:
        groups[node.model, bool(node.model or node.gpus)].append(node)
    is_open, totals = ClosedNodes(ledger).is_open, []
    for (model, _), own in sorted(groups.items()):
        slots = [ledger.slots[node.name] for node in own]
        rooms = [
            survey(slots, r, held_by_node(ledger, r, namespace), is_open) for r in gpu_kinds(ledger, slots)
        ]
        fields = ("total", "used", "held", "free", "closed", "stranded")
        counts = (sum(getattr(room, name) for room in rooms) for name in fields)
        totals.append(ModelTotals(model, len(own), sum(node.drainable for node in own), *counts))
    return sorted(totals, key=lambda one: -one.gpus)


def ranked_blockers(nodes: Sequence[NodeEntry], cluster: Trial) -> list[RankedBlocker]:
    """Returns each reason that blocks a node, the one with the most nodes first."""
    pinned, only, workloads = Counter[str](), Counter[str](), defaultdict[str, Counter[str]](Counter)
    for node in (node for node in nodes if node.verdict == Verdict.BLOCKED):
        pods = cluster.asking(replace(cluster.request, nodes=(node.name,))).pods_by_key()
        # The others tell why no pod of another node makes room, which pins no node by itself.
        own = [found for found in node.blockers if (found.namespace, found.pod) in pods] or node.blockers[:1]
        reasons = dict.fromkeys(found.reason for found in own)
        pinned.update(list(reasons))
        only.update(list(reasons) if len(reasons) == 1 else ())
        for reason in reasons:
            blocked = (pods.get((found.namespace, found.pod)) for found in own if found.reason == reason)
            workloads[reason].update(sorted({_workload(pod, cluster) for pod in blocked if pod}))
    return [RankedBlocker(reason, n, only[reason], workloads[reason]) for reason, n in pinned.most_common()]


def _workload(pod: PodInfo, cluster: Trial) -> str:
    if gang := cluster.gangs.of(pod):
        return gang.title
    chain = chain_of(pod, cluster.objects)
    return f"{chain[-1].owner.kind} {pod.namespace}/{chain[-1].owner.name}" if chain else f"Pod {pod.key}"
