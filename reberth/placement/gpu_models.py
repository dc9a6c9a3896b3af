"""Finds the models of GPU that a pod cannot run on, and those that would slow it down."""

from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.selectors import Labels, NodeTerm, Requirement
from reberth.placement.rules.misfit import Misfit
from reberth.placement.speeds import Profile, preference_rank, preferred_models, profile_for

RULE = "GpuModel"
ADDED_MARK = "reberth.dev-cannot-run"
"""A dummy value that marks a node affinity requirement as added by Reberth, not the pod's own."""


class GpuModels:
    def __init__(self, ledger: Ledger, objects: Objects) -> None:
        self._ledger = ledger
        self._objects = objects
        self._profiles: dict[str, list[Profile]] = {}  # by namespace
        self._matched: dict[str, tuple[Labels, Profile | None]] = {}  # by UID
        self._verdicts: dict[tuple[str, str, str], Misfit | None] = {}
        self._ruled_out: dict[tuple[str, str], frozenset[str]] = {}

    def profile_of(self, pod: PodInfo) -> Profile | None:
        """Returns the pod's GpuProfile. A pod that asks for no GPU has none."""
        if (profiles := self._profiles.get(pod.namespace)) is None:
            found = self._objects.all("GpuProfile", pod.namespace).values()
            profiles = self._profiles[pod.namespace] = list(map(Profile.from_json, found))
        if not profiles or not self._ledger.wants_gpus(pod):
            return None
        known = self._matched.get(pod.uid)
        if known is None or known[0] is not pod.labels:
            known = self._matched[pod.uid] = pod.labels, profile_for(pod, profiles)
        return known[1]

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        if (profile := self.profile_of(pod)) is None:
            return None
        model = self._ledger.model_of(node)
        if (key := (pod.namespace, profile.name, model)) not in self._verdicts:
            message = f"has speed 0 on {model} in the GpuProfile {pod.namespace}/{profile.name}"
            self._verdicts[key] = Misfit(RULE, message) if profile.speed_on(model) == 0 else None
        return self._verdicts[key]

    def ruled_out(self, pod: PodInfo) -> frozenset[str]:
        """Returns the cluster's GPU models on which the pod's GpuProfile gives it the speed 0."""
        if (profile := self.profile_of(pod)) is None:
            return frozenset()
        if (key := (pod.namespace, profile.name)) not in self._ruled_out:
            self._ruled_out[key] = frozenset(m for m in self._models if profile.speed_on(m) == 0)
        return self._ruled_out[key]

    def model_affinity(self, pod: PodInfo) -> Requirement | None:
        """Returns a node affinity requirement barring GPU models with speed 0, on future nodes too."""
        profile = self.profile_of(pod)
        named = [name for name, speed in profile.speeds if not speed] if profile else ()
        if not named:
            return None
        values = self.ruled_out(pod).union(name for name in named if name[-1].isalnum())
        return Requirement(self._ledger.model_label, "NotIn", (*sorted(values), ADDED_MARK))

    def with_model_affinity(self, pod: PodInfo) -> PodInfo:
        """Returns the pod with its required node affinity narrowed to bar the GPU models it cannot use."""
        if (added := self.model_affinity(pod)) is None:
            return pod
        if pod.node_affinity is None:
            return replace(pod, node_affinity=(NodeTerm((added,)),))
        terms = (term for term in pod.node_affinity if term.match_expressions or term.match_fields)
        narrowed = (replace(term, match_expressions=(*term.match_expressions, added)) for term in terms)
        return replace(pod, node_affinity=tuple(narrowed))

    def slower(self, pod: PodInfo, than: str | None) -> frozenset[str]:
        """Returns the GPU models that are slower or less preferred for the pod than that of node `than`."""
        profile = self.profile_of(pod)
        preferred = () if profile else self._preference(pod)
        if not (profile or preferred) or (source := self._ledger.slots.get(than or "")) is None:
            return frozenset()

        def speed(model: str) -> float:
            return profile.guess_on(model) if profile else -preference_rank(preferred, model)

        now = speed(self._ledger.model_of(source.node))
        return frozenset(model for model in self._models if speed(model) < now)

    def model_on(self, node: str | None) -> str:
        return self._ledger.model_of(self._ledger.slots[node or ""].node)

    @cached_property
    def _models(self) -> set[str]:
        return {self._ledger.model_of(slot.node) for slot in self._ledger.slots.values()}

    def _preference(self, pod: PodInfo) -> tuple[str, ...]:
        """Returns the models that a GPU pod prefers. A malformed annotation counts as none."""
        if pod.annotations and self._ledger.wants_gpus(pod):
            with suppress(ValueError):
                return preferred_models(pod)
        return ()
