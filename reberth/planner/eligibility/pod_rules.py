"""Finds the pod rule that applies to a pod."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.api.pod_rules import PodRule, RuleAction
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.planner.request import PlanRequest, selector_of
from reberth.workloads.base import Link


@dataclass(frozen=True)
class MatchedRule:
    action: RuleAction
    source: str
    """Where the rule is written."""


def rule_for(pod: PodInfo, chain: Sequence[Link], request: PlanRequest) -> MatchedRule | None:
    kinds = {link.owner.kind for link in chain}
    for where, rules in (
        ("spec.podRules", request.policy.pod_rules),
        ("the chart's drain.podRules", request.default_rules),
    ):
        for position, rule in enumerate(rules):
            if _matches(rule, pod, kinds):
                return MatchedRule(rule.action, f"{where}[{position}]")
    return None


def _matches(rule: PodRule, pod: PodInfo, kinds: set[str]) -> bool:
    return (
        (rule.namespaces is None or pod.namespace in rule.namespaces)
        and (rule.owner_kinds is None or not kinds.isdisjoint(rule.owner_kinds))
        and (selector_of(rule.selector) or Selector()).matches(pod.labels)
    )
