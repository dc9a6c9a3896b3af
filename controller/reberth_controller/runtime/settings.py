"""The controller's settings, from its flags."""

from dataclasses import dataclass

from reberth.api import names
from reberth.api.gang_kinds import DescribedKind
from reberth.api.gangs import Gangs
from reberth.api.pod_rules import PodRule


@dataclass(frozen=True)
class Settings:
    namespace: str = names.DEFAULT_NAMESPACE
    hold_image: str = "registry.k8s.io/pause:3.10"
    settle: float = 0.25
    """Seconds that every scheduler is given to see a change, and to finish the binds that it had begun."""
    guard_time: float = 5.0
    """Seconds for which a guard outlasts its fence: the most that a scheduler may hear of pods late."""
    planning_time: float = 30.0
    pod_rules: tuple[PodRule, ...] = ()
    gangs: Gangs = Gangs.REFUSE
    gang_kinds: tuple[DescribedKind, ...] = ()
    may_recreate: bool = False
    may_suspend_jobs: bool = False
    max_draining_nodes: int = 0
    """0: no cap."""
    hold_labels: tuple[tuple[str, str], ...] = ()
    hold_pull_secrets: tuple[str, ...] = ()
    multi_cluster: bool = False
    allow_unsafe_kubeconfigs: bool = False
