"""Finds the pod rule that applies to a pod."""

from reberth.api.pod_rules import PodRule, RuleAction
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.planner.request import PlanRequest, selector_of
from reberth.workloads.base import OwnerLink


def rule_for(pod: PodInfo, chain: list[OwnerLink], request: PlanRequest) -> tuple[PodRule | None, str]:
    """Returns the first pod rule that matches the pod, and where that rule is written.

    Once the wait is over, a rule that says Wait says Move.
    """
    lists = {"spec.podRules": request.policy.pod_rules, "the chart's drain.podRules": request.default_rules}
    for where, rules in lists.items():
        for position, rule in enumerate(rules):
            if matches(rule, pod, chain):
                if request.wait_is_over and rule.action == RuleAction.WAIT:
                    rule = rule.model_copy(update={"action": RuleAction.MOVE})
                return rule, f"{where}[{position}]"
    return None, ""


def matches(rule: PodRule, pod: PodInfo, chain: list[OwnerLink]) -> bool:
    return (
        (rule.namespaces is None or pod.namespace in rule.namespaces)
        and (rule.owner_kinds is None or any(link.owner.kind in rule.owner_kinds for link in chain))
        and (selector_of(rule.selector) or Selector()).matches(pod.labels)
    )
