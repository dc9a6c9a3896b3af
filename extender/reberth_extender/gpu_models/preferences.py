"""Reads which models of GPU a pod prefers. An unusable annotation is ignored, with a warning Event."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.scoring.strategies import ByModel, Strategy
from reberth.placement.speeds import Profile, expected_duration, preference_rank, preferred_models
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models.profiles import Profiles

T = TypeVar("T")


@dataclass(frozen=True)
class GpuPreference:
    label: str
    """The node label that names the model."""
    profile: Profile | None
    preferred: tuple[str, ...]
    duration: float | None
    """Its stated duration, set only if the strategy completion-time is to queue it."""
    by_speed: bool

    def speed_on(self, model: str) -> float:
        return self.profile.guess_on(model) if self.profile else 1.0

    def objection(self, node: NodeInfo) -> str | None:
        model = node.labels.get(self.label, "")
        if self.profile and self.profile.speed_on(model) == 0:
            return f"the pod cannot run on {model}, by the GpuProfile {self.profile.name}"
        return None

    def strategy(self, within_a_model: Strategy) -> Strategy:
        if self.preferred:
            return ByModel(within_a_model, partial(preference_rank, self.preferred))
        return ByModel(within_a_model, lambda m: -self.speed_on(m)) if self.by_speed else within_a_model


class GpuPreferences:
    def __init__(self, ledger: Ledger, profiles: Profiles, events: PodEvents, *, timed: bool) -> None:
        """`timed` is True if the strategy is completion-time."""
        self._ledger, self.profiles, self._events, self._timed = ledger, profiles, events, timed
        self._models = {resource: Counter[str]() for resource in ledger.gpu_resources}

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        for node, change in ((old, -1), (new, 1)):
            for resource, models in self._models.items():
                if node and node.allocatable.get(resource):
                    model = self._ledger.model_of(node)
                    models[model] += change
                    if not models[model]:
                        del models[model]

    def of(self, pod: PodInfo, *, warn: bool = False) -> GpuPreference | None:
        profile, said = self.profiles.of(pod), pod.annotations
        if not (profile or names.PREFERENCE_ANNOTATION in said or names.DURATION_ANNOTATION in said):
            return None
        kinds = [models for resource, models in self._models.items() if resource in pod.requests]
        if not kinds:
            return None
        models = {model for kind in kinds for model in kind}

        def post_once(reason: str, message: str) -> None:
            if warn:
                self._events.post_once(pod, reason, message)

        def read(annotation: Callable[[PodInfo], T], reason: str) -> T | None:
            try:
                return annotation(pod)
            except ValueError as error:
                post_once(reason, f"{error}. It is ignored.")
                return None

        preferred = read(preferred_models, "InvalidGpuPreference") or ()
        if preferred and all(preference_rank(preferred, model) == len(preferred) for model in models):
            post_once("UnknownGpuModel", f"No node has {' or '.join(preferred)}. {self._describe(models)}")
        duration = read(expected_duration, "InvalidDuration") if self._timed else None
        usable = self._timed and not (duration is None and names.DURATION_ANNOTATION in said)
        if usable and profile and (unlisted := [m for m in models if profile.speed_on(m) is None]):
            usable = len(unlisted) < len(models)
            then = "It counts as the slowest." if usable else "The pod goes by best fit."
            what = min(unlisted) or f"nodes with no label {self._ledger.model_label}"
            post_once("UnknownGpuModel", f"The GpuProfile {profile.name} has no speed for {what}. {then}")
        if not usable or preferred or len(kinds) > 1:
            duration = None
        by_speed = usable and profile is not None
        return GpuPreference(self._ledger.model_label, profile, preferred, duration, by_speed)

    def _describe(self, models: set[str]) -> str:
        found = ", ".join(sorted(filter(None, models))[:8])
        label = self._ledger.model_label
        return f"The label {label} has: {found}." if found else f"No GPU node has the label {label}."
