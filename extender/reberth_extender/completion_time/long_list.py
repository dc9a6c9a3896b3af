"""Answers filter for a pod that states a duration, without a full verdict on each of many candidates.

The scheduler has checked their room already. So they are sorted by free GPUs alone, through the ledger's
index, and only the nodes that the pod is then given are checked in full.
"""

from collections.abc import Callable, Collection
from itertools import filterfalse

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth_extender import rules
from reberth_extender.protocol import Candidates, Filtered
from reberth_extender.shortlist import LONGEST


def filter_long_list(
    admit: Callable[[PodInfo, Filtered], Filtered],
    ledger: Ledger,
    demand: rules.Demand,
    request: Candidates,
    quarantined: Collection[str],
) -> Filtered | None:
    """Returns filter's answer, or None if it takes a full verdict on every node."""
    pod, names = demand.pod, request.names
    if len(names) <= LONGEST or request.whole is not None or demand.may_use_dra:
        return None

    def checked(nodes: list[str]) -> list[str]:
        return rules.filter_nodes(demand, nodes, ledger.slots, ()).passed

    resource = next(name for name in ledger.gpu_resources if name in pod.requests)
    enough = (nodes for free, nodes in ledger.by_free(resource).items() if free >= pod.requests[resource])
    roomy = set[str]().union(*enough)
    avoided = dict.fromkeys(filter(quarantined.__contains__, names if quarantined else ()), rules.QUARANTINED)
    roomy.difference_update(avoided)
    passed = list(filter(roomy.__contains__, names))
    if not checked(passed[:: len(passed) // LONGEST + 1]):
        return None
    full = filterfalse(avoided.__contains__, filterfalse(roomy.__contains__, names))
    answer = admit(pod, Filtered(passed, dict.fromkeys(full, f"Insufficient {resource}"), avoided))
    if not answer.passed:
        return answer
    given = checked(answer.passed if request.has_preferences else answer.passed[:LONGEST])
    return Filtered(given) if given else None
