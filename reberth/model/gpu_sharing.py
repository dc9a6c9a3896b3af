"""Recognises a pod that asks a GPU-sharing scheduler for part of a GPU.

Such a scheduler keeps its own account of each card, which a node's allocatable resources do not show.
Time-slicing, MPS and MIG through a device plugin are not meant: their shares are counted like any resource.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec

from reberth.model.resources import Resources, is_gpu
from reberth.model.selectors import Labels

# Memory or compute of a card: HAMi, Volcano, Alibaba, Tencent, Koordinator, Intel and their like.
_PART_OF_A_CARD = r"(gpu|vcuda|dcu|mlu|gcu|xpu|ascend|iluvatar).*(mem|core|percent)"
# Cards that only these schedulers can assign.
_ASSIGNED = r"^(volcano\.sh/v?gpu|koordinator\.sh/gpu|aliyun\.com/gpu-count|hami\.io/)"
_RESOURCES = re.compile(f"{_PART_OF_A_CARD}|{_ASSIGNED}", re.IGNORECASE)

_RESERVED = r"gpu-fraction|gpu-memory|nvidia\.com/container\.[^.]+\.gpu-\w+\.request|nvidia\.com/mig-.+"
_BY_RESERVATION = re.compile(f"({_RESERVED})=")  # KAI and Run:ai
KUBESHARE = "sharedgpu/gpu_request"
_ANNOTATIONS = re.compile(
    rf"{_RESERVED}|{KUBESHARE}|hami\.io/[\w-]+-devices-allocated"
    r"|tensor-fusion\.ai/(tflops|vram|compute-percent)-request"
)
_HAMI_SCHEDULER = "hami-scheduler"


def gpu_share(
    requests: Resources, annotations: Mapping[str, msgspec.Raw] | None, labels: Labels, scheduler: str
) -> str:
    """Returns how the pod asks for a share of a GPU, such as `gpu-fraction=0.5`, or "" if it does not."""
    for resource in requests:
        if _is_share(resource):
            return f"{resource}={requests[resource]}"
    for key, text in annotations.items() if annotations else ():
        if asks_for_share(key) and (value := msgspec.json.decode(text, type=str)).strip("0.;"):
            return f"{key}={value[:40]}"
    if KUBESHARE in labels:
        return f"{KUBESHARE}={labels[KUBESHARE]}"
    # Its nodes advertise each card many times over, so even a whole one cannot be counted.
    if scheduler == _HAMI_SCHEDULER and any(map(is_gpu, requests)):
        return f"schedulerName={scheduler}"
    return ""


def has_reservation_pod(share: str) -> bool:
    """True if the share's scheduler takes the whole card with a pod of its own, which the ledger counts."""
    return _BY_RESERVATION.match(share) is not None


@lru_cache(maxsize=1024)
def _is_share(resource: str) -> bool:
    return _RESOURCES.search(resource) is not None


@lru_cache(maxsize=4096)
def asks_for_share(annotation: str) -> bool:
    return _ANNOTATIONS.fullmatch(annotation) is not None
