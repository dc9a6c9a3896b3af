"""Larger clusters made of copies of the saved fleet of 40 nodes."""

import json
from pathlib import Path

from benchmarks.support.fleet import HOSTNAME
from reberth.model.objects import Json


def fleet_copies(data: Path, copies: int) -> list[Json]:
    items = json.loads((data / "fleet" / "fleet.json").read_text())["items"]
    return [_copy(item, number) for number in range(copies) for item in items]


def _copy(item: Json, number: int) -> Json:
    """Returns the object for one more copy of the fleet, which shares only the pools with the others."""
    item = json.loads(json.dumps(item))
    meta, spec = item["metadata"], item.get("spec", {})
    places = [(meta, "namespace" if "namespace" in meta else "name"), (spec, "nodeName")]
    places += [(owner, "uid") for owner in (meta, *meta.get("ownerReferences", ()))]
    for holder, key in (*places, (meta.get("labels", {}), HOSTNAME)):
        if key in holder:
            holder[key] += f"-{number}"
    return item
