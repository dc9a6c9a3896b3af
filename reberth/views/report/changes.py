"""Proposes the changes that might lift a drain's blockers, the mildest first. A plan tells if they do."""

import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from reberth.api.gangs import Gangs
from reberth.api.moves import MOST_EXTRA_MOVES
from reberth.api.nodedrain import UnmanagedPods
from reberth.api.pod_rules import PodRule, RuleAction
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.wording import listed
from reberth.planner.eligibility.consent import consent_in
from reberth.planner.eligibility.pdbs import budget_selectors
from reberth.planner.eligibility.victims import negative_priority_pods
from reberth.views.report.pod_rules import rules_for
from reberth.views.report.result import Change, ChangeKind
from reberth.views.report.spare_node import with_spare_node
from reberth.views.report.trials import Trial
from reberth.workloads.owners import chain_of, ends_by_itself

_MOVE, _WAIT, _EVICT = RuleAction.MOVE, RuleAction.WAIT, RuleAction.EVICT
_RULES: dict[str, tuple[RuleAction, ...]] = {
    Reason.POD_GROUP: (_WAIT,),
    Reason.UNKNOWN_OWNER: (_MOVE, _WAIT, _EVICT),
    Reason.DO_NOT_DISRUPT: (_MOVE, _WAIT),
    Reason.REFUSED_BY_RULE: (_MOVE,),
    Reason.JOB_WOULD_FAIL: (_WAIT,),
    Reason.KUEUE_TOPOLOGY: (_WAIT,),
    Reason.WOULD_NOT_BE_REPLACED: (_WAIT, _EVICT),
    Reason.NOT_MODELLED: (_WAIT, _EVICT),
    "VolumeBinding": (_WAIT, _EVICT),
    "NodeAffinity": (_WAIT, _EVICT),
}
_USUAL_EXTRA_MOVES = 8


@dataclass(frozen=True)
class Proposal:
    """A change, and how to make it in a trial."""

    change: Change
    apply: Callable[[Trial], Trial]
    flags: tuple[str, ...] = ()
    rules: tuple[PodRule, ...] = ()
    is_slow: bool = False


class Proposer:
    def __init__(self, cluster: Trial, *, may_surge: bool) -> None:
        """`may_surge` says that the objects include what a plan with SurgeFirst reads."""
        self._cluster, self._may_surge = cluster, may_surge

    def for_pods(self, reason: str, pods: Sequence[PodInfo], trial: Trial) -> Iterator[Proposal]:
        """Yields what might let these pods go, which have a blocker of this reason."""
        match reason:
            case Reason.POD_GROUP if trial.request.gangs != Gangs.RESTART:
                yield _flag("--gangs Restart", gangs=Gangs.RESTART)
            case Reason.EMPTY_DIR_DATA:
                yield _flag("--delete-emptydir-data", delete_empty_dir_data=True)
            case Reason.NO_CONTROLLER:
                recreate = _flag("--unmanaged-pods Recreate", unmanaged_pods=UnmanagedPods.RECREATE)
                delete = _flag("--unmanaged-pods Delete", unmanaged_pods=UnmanagedPods.DELETE)
                yield from (recreate, delete) if trial.request.may_recreate else (delete, recreate)
            case Reason.RECREATE_NOT_ALLOWED:
                words = "set the chart's drain.allowRecreate"
                yield Proposal(Change(ChangeKind.FLAG, words, words), _recreating, ("--allow-recreate",))
            case Reason.DISRUPTION_BUDGET:
                if self._may_surge and not trial.request.policy.surge:
                    yield _flag("--move-strategy SurgeFirst", surge=True)
                yield _lifting_budgets(pods, trial)
            case _ if reason.startswith("Surge") and trial.request.policy.surge:
                yield _flag("--move-strategy EvictFirst", surge=False)
        chains = [chain_of(pod, trial.objects) for pod in pods]
        for action in _RULES.get(reason, ()):
            may_help = action != _WAIT or all(map(ends_by_itself, pods, chains))
            if may_help and (rules := rules_for(pods, action, trial)):
                kinds = sorted({chain[-1].owner.kind if chain else "bare" for chain in chains})
                yield _ruling(rules, kinds, trial.request.policy.pod_rules)

    def for_room(self, trial: Trial, *, too_few_moves: bool) -> Iterator[Proposal]:
        """Yields what might give the pods of the trial's node somewhere to go."""
        (name,), policy = trial.request.nodes, trial.request.policy
        if closed := self._best_to_uncordon(name):
            change = Change(ChangeKind.UNCORDON, f"uncordon {closed}", f"uncordon {closed}", (closed,))
            yield Proposal(change, partial(_uncordoned, closed))
        if self._any_negative and not policy.preempt_negative_priority:
            yield _flag("--preempt-negative-priority", preempt_negative_priority=True)
        most = MOST_EXTRA_MOVES if too_few_moves else _USUAL_EXTRA_MOVES
        if self._any_consent and policy.max_extra_moves < most:
            yield replace(_flag(f"--max-extra-moves {most}", max_extra_moves=most), is_slow=True)
        change = Change(ChangeKind.ADD_NODE, "add a node like it", f"add a node like {name}", (name,))
        yield Proposal(change, lambda trial: replace(trial, ledger=with_spare_node(trial.ledger, name)))

    @cached_property
    def _any_negative(self) -> bool:
        return bool(negative_priority_pods(self._cluster.ledger))

    @cached_property
    def _any_consent(self) -> bool:
        return bool(consent_in(self._cluster.objects, self._cluster.request).pods(self._cluster.ledger))

    @cached_property
    def _cordoned(self) -> list[str]:
        """The Ready nodes that are cordoned, those with the most GPUs free first."""
        ledger = self._cluster.ledger
        closed = [name for name, slot in ledger.slots.items() if slot.node.unschedulable and slot.node.ready]
        return sorted(closed, key=lambda name: (-ledger.gpus(ledger.slots[name].free), name))

    def _best_to_uncordon(self, source: str) -> str | None:
        ledger = self._cluster.ledger
        model, others = ledger.model_of(ledger.slots[source].node), (n for n in self._cordoned if n != source)
        return next((name for name in others if ledger.model_of(ledger.slots[name].node) == model), None)


def rules_flag(rules: Sequence[PodRule]) -> tuple[str, str]:
    return "--pod-rules", json.dumps([rule.to_json() for rule in rules], separators=(",", ":"))


def _flag(text: str, **fields: Any) -> Proposal:
    def apply(trial: Trial) -> Trial:
        return trial.asking(replace(trial.request, policy=replace(trial.request.policy, **fields)))

    return Proposal(Change(ChangeKind.FLAG, text, text), apply, tuple(text.split()))


def _ruling(rules: tuple[PodRule, ...], kinds: Sequence[str], earlier: tuple[PodRule, ...]) -> Proposal:
    def apply(trial: Trial) -> Trial:
        policy = replace(trial.request.policy, pod_rules=rules + trial.request.policy.pod_rules)
        return trial.asking(replace(trial.request, policy=policy))

    summary = f"a pod rule that says {rules[0].action} for {listed(kinds)} pods"
    message = shlex.join(rules_flag(rules + earlier))  # the flag replaces one that was given
    return Proposal(Change(ChangeKind.POD_RULE, summary, message), apply, rules=rules)


def _recreating(trial: Trial) -> Trial:
    return trial.asking(replace(trial.request, may_recreate=True))


def _uncordoned(name: str, trial: Trial) -> Trial:
    ledger = trial.ledger.copy()
    ledger.put_node(ledger.slots[name].node.uncordoned())
    return replace(trial, ledger=ledger)


def _lifting_budgets(pods: Sequence[PodInfo], trial: Trial) -> Proposal:
    """Proposes to do without the budgets of the pods, and of their gangs."""
    members = [member for pod in pods if (gang := trial.gangs.of(pod)) for member in gang.running]
    budgets = sorted(
        {
            (pod.namespace, name)
            for pod in (*pods, *members)
            for name, selector in budget_selectors(trial.objects, pod.namespace).items()
            if selector.matches(pod.labels)
        }
    )

    def apply(trial: Trial) -> Trial:
        objects = trial.objects.copy()
        for namespace, name in budgets:  # with no selector, a budget covers no pod
            meta = {"namespace": namespace, "name": name}
            objects.add({"kind": "PodDisruptionBudget", "metadata": meta, "spec": {}})
        return replace(trial, objects=objects)

    keys = tuple(map("/".join, budgets))
    message = f"lift the PodDisruptionBudget{'s' * (len(keys) > 1)} {listed(keys)}"
    return Proposal(Change(ChangeKind.LIFT_BUDGET, "lift a PodDisruptionBudget", message, keys), apply)
