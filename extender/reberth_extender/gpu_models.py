"""Finds the models of GPU that a pod prefers or cannot use, from its annotations and its GpuProfile."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn, TypeVar

from reberth.api import names
from reberth.api.kinds import GPU_PROFILE
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import KubeError, NotFound
from reberth.kube.retry import Backoff
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement import speeds
from reberth.placement.scoring.strategies import ByModel, Strategy
from reberth.placement.speeds import Profile, preference_rank
from reberth_extender.events import PodEvents

T = TypeVar("T")
log = logging.getLogger(__name__)

_FIRST_SYNC_SECONDS = 2.0
_ABSENT_SECONDS = 30.0


class Profiles:
    """Watches the cluster's GpuProfiles. The extender works without their CRD, or the right to read them."""

    def __init__(self, api: Api, changed: Callable[[], object]) -> None:
        self._watch = Watch(api, GPU_PROFILE, Json, self._put, self._remove)
        self._changed = changed
        self._by_namespace: dict[str, dict[str, Profile]] = {}  # then by UID
        self._synced = asyncio.Event()

    def of(self, pod: PodInfo) -> Profile | None:
        profiles = self._by_namespace.get(pod.namespace)
        return speeds.profile_for(pod, profiles.values()) if profiles else None

    async def first_sync(self) -> None:
        """Waits up to 2 s for the first list of GpuProfiles, lest a pod go to a GPU that it cannot use."""
        if not self._synced.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._synced.wait(), _FIRST_SYNC_SECONDS)
            self._synced.set()

    async def run(self) -> NoReturn:
        """Lists the GpuProfiles until that works, and then watches them until it is cancelled."""
        backoff = Backoff(longest=1.0)
        while not self._watch.synced:
            try:
                await self._watch.load()
            except KubeError as error:
                if not isinstance(error, NotFound):
                    log.warning("Cannot list GpuProfiles: %s", error)
                if not error.temporary:
                    self._synced.set()
                await asyncio.sleep(backoff.next() if error.temporary else _ABSENT_SECONDS)
        self._synced.set()
        await self._watch.run()

    def _put(self, body: Json) -> None:
        uid, namespace = body["metadata"]["uid"], body["metadata"]["namespace"]
        profile = Profile.from_json(body)
        self._by_namespace.setdefault(namespace, {})[uid] = profile
        self._changed()

    def _remove(self, uid: str) -> None:
        for namespace, profiles in list(self._by_namespace.items()):
            if profiles.pop(uid, None):
                if not profiles:
                    del self._by_namespace[namespace]
                self._changed()


@dataclass(frozen=True)
class GpuPreference:
    label: str
    """The node label that names the model."""
    profile: Profile | None
    preferred: tuple[str, ...]
    duration: float | None
    """Its stated duration, set only if the strategy completion-time is to queue it."""
    by_speed: bool
    _objections: dict[str, str | None] = field(default_factory=dict, compare=False, init=False)
    """By model, since filter asks about every node."""

    def speed_on(self, model: str) -> float:
        return self.profile.guess_on(model) if self.profile else 1.0

    def objection(self, node: NodeInfo) -> str | None:
        model = node.labels.get(self.label, "")
        if model not in self._objections:
            self._objections[model] = None
            if self.profile and self.profile.speed_on(model) == 0:
                self._objections[model] = (
                    f"the pod cannot run on {model}, by the GpuProfile {self.profile.name}"
                )
        return self._objections[model]

    def strategy(self, within_a_model: Strategy) -> Strategy:
        if self.preferred:
            return ByModel(within_a_model, partial(preference_rank, self.preferred))
        return ByModel(within_a_model, lambda m: -self.speed_on(m)) if self.by_speed else within_a_model


class GpuPreferences:
    def __init__(self, ledger: Ledger, profiles: Profiles, events: PodEvents, *, timed: bool) -> None:
        """Starts with no GPU models counted. `timed` is True if the strategy is completion-time."""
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
        """Returns the pod's preferred GPU models, GpuProfile and duration; None without any, or a GPU.

        An unusable annotation is ignored, and with `warn` gets an Event.
        """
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

        preferred = read(speeds.preferred_models, "InvalidGpuPreference") or ()
        if preferred and all(preference_rank(preferred, model) == len(preferred) for model in models):
            post_once("UnknownGpuModel", f"No node has {' or '.join(preferred)}. {self._describe(models)}")
        duration = read(speeds.expected_duration, "InvalidDuration") if self._timed else None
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
