"""Writes short pod rules that match some pods of a node, and none of its others."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from reberth.api.pod_rules import PodRule, RuleAction
from reberth.model.objects import Json
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.pod_rules import matches
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.views.report.trials import Trial
from reberth.workloads.owners import chain_of


def rules_for(pods: Sequence[PodInfo], action: RuleAction, trial: Trial) -> tuple[PodRule, ...]:
    """Returns rules that match these pods and no other of the node, or none if there are no such rules."""
    uids, rules = {pod.uid for pod in pods}, list[PodRule]()
    others = [pod for pod in pods_to_clear(trial.ledger, trial.request) if pod.uid not in uids]

    def applies(rule: PodRule, pod: PodInfo) -> bool:
        return matches(rule, pod, chain_of(pod, trial.objects))

    for pod in pods:
        if not any(applies(rule, pod) for rule in rules):
            try:
                candidates = (
                    PodRule.model_validate({"action": action, **c}) for c in _conditions(pod, trial)
                )
                rules.append(next(r for r in candidates if not any(applies(r, other) for other in others)))
            except (StopIteration, ValidationError):
                return ()
    return tuple(rules)


def _conditions(pod: PodInfo, trial: Trial) -> Iterator[Json]:
    """Yields conditions that the pod meets, the shortest first."""
    kinds = [link.owner.kind for link in chain_of(pod, trial.objects)[-1:]]
    if kinds:
        yield {"ownerKinds": kinds}
    yield {"namespaces": [pod.namespace], **({"ownerKinds": kinds} if kinds else {})}
    # The commonest label first, which the rest of its workload or gang has too.
    neighbours, own = trial.ledger.pods_in(pod.namespace).values(), pod.labels.items()
    shared = Counter(own)
    shared.update(label for other in neighbours for label in own if other.labels.get(label[0]) == label[1])
    for labels in [*([label] for label, _ in shared.most_common()), own]:
        yield {"namespaces": [pod.namespace], "selector": {"matchLabels": dict(labels)}}
