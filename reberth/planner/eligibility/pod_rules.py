"""Finds the pod rule that applies to a pod."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.api.base import LabelSelector
from reberth.api.pod_rules import PodRule, RuleAction
from reberth.model.pod import PodInfo
from reberth.model.selectors import Requirement, Selector
from reberth.planner.eligibility.owners import Link
from reberth.planner.request import PlanRequest


@dataclass(frozen=True)
class Ruling:
    action: RuleAction
    source: str
    """Where the rule is written."""


def ruling_for(pod: PodInfo, chain: Sequence[Link], request: PlanRequest) -> Ruling | None:
    kinds = {link.owner.kind for link in chain}
    for where, rules in (
        ("spec.podRules", request.policy.pod_rules),
        ("the chart's drain.podRules", request.default_rules),
    ):
        for position, rule in enumerate(rules):
            if _matches(rule, pod, kinds):
                return Ruling(rule.action, f"{where}[{position}]")
    return None


def _matches(rule: PodRule, pod: PodInfo, kinds: set[str]) -> bool:
    return (
        (rule.namespaces is None or pod.namespace in rule.namespaces)
        and (rule.owner_kinds is None or not kinds.isdisjoint(rule.owner_kinds))
        and (rule.selector is None or _selector(rule.selector).matches(pod.labels))
    )


def _selector(selector: LabelSelector) -> Selector:
    expressions = (
        Requirement(e.key, e.operator, tuple(e.values or ())) for e in selector.match_expressions or ()
    )
    return Selector.of(selector.match_labels or {}) & Selector(tuple(expressions))
