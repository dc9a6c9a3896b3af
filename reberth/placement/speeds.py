"""Reads what GpuProfiles and pods' annotations say about models of GPU: speeds, preferences, durations."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import Self

from reberth.api import names
from reberth.model.decode import selector_from_json
from reberth.model.objects import Json
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector

_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_. ]{0,62}")
_PART = r"([0-9]+(?:\.[0-9]+)?)(ms|d|h|m|s)"
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_LONGEST = 3650 * 86400
_MOST_PREFERENCES = 32


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return "-{}-".format("-".join(re.findall(r"[a-z0-9]+", name.lower())))


def names_model(name: str, model: str) -> bool:
    """True if `name` is in the GPU `model` by whole words, in any case: A100, not A10, is in NVIDIA-A100."""
    return _words(name) in _words(model)


def preference_rank(preferred: Sequence[str], model: str) -> int:
    """Returns the position of the first preferred name that matches the model. Others come last."""
    return next((place for place, name in enumerate(preferred) if names_model(name, model)), len(preferred))


@dataclass(frozen=True)
class Profile:
    name: str
    selector: Selector
    speeds: tuple[tuple[str, float], ...]
    """Speeds by model name, the longest name first, so that A100-SXM4-80GB wins over A100."""

    @classmethod
    def from_json(cls, profile: Json) -> Self:
        spec = profile["spec"]
        speeds = sorted(spec["speeds"].items(), key=lambda pair: (-len(pair[0]), pair[0]))
        selector = selector_from_json(spec["podSelector"]) or Selector()
        return cls(profile["metadata"]["name"], selector, tuple((n, float(speed)) for n, speed in speeds))

    def speed_on(self, model: str) -> float | None:
        """Returns the speed on this model, or None if the profile does not list it."""
        return next((speed for name, speed in self.speeds if names_model(name, model)), None)

    def guess_on(self, model: str) -> float:
        """Returns the speed on this GPU model, or the profile's lowest speed above 0 if it is not listed."""
        speed = self.speed_on(model)
        return min((known for _, known in self.speeds if known), default=1.0) if speed is None else speed


def profile_for(pod: PodInfo, profiles: Iterable[Profile]) -> Profile | None:
    """Returns the first by name of its namespace's `profiles` that selects the pod."""
    matching = (profile for profile in profiles if profile.selector.matches(pod.labels))
    return min(matching, key=lambda profile: profile.name, default=None)


def expected_duration(pod: PodInfo) -> float | None:
    """Returns the pod's stated duration in seconds at speed 1. Raises ValueError if it is malformed."""
    text = pod.annotations.get(names.DURATION_ANNOTATION)
    return None if text is None else _seconds(text.strip()[:80])


@lru_cache(maxsize=4096)
def _seconds(text: str) -> float:
    if re.fullmatch(f"(?:{_PART})+", text):
        seconds = sum(float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(_PART, text))
        if 0 < seconds <= _LONGEST:
            return seconds
    wanted = "a duration such as 90m or 1h30m, above zero and up to ten years"
    raise ValueError(f"{names.DURATION_ANNOTATION} is {text!r}, not {wanted}")


def duration_at(stated: float, speed: float) -> float:
    """Returns `stated` seconds divided by `speed`: inf at 0, else at most a century, so its end is a date."""
    return min(stated / speed, 10 * _LONGEST) if speed else inf


def preferred_models(pod: PodInfo) -> tuple[str, ...]:
    """Returns the models that the pod prefers, best first. Raises ValueError if the list is malformed."""
    text = pod.annotations.get(names.PREFERENCE_ANNOTATION)
    if text is None:
        return ()
    listed = tuple(filter(None, map(str.strip, text.split(","))))
    if not 0 < len(listed) <= _MOST_PREFERENCES or not all(map(_NAME.fullmatch, listed)):
        wanted = f"a list of up to {_MOST_PREFERENCES} models such as H100,A100"
        raise ValueError(f"{names.PREFERENCE_ANNOTATION} is {text[:80]!r}, not {wanted}")
    return listed
