"""Reads the recorded scenes. A scene is what a release's cluster held at one moment."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

RELEASES = Path(__file__).parent / "releases"
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@cache
def read(path):
    """Returns the objects in a file, or none if the scene has no such file. They must not be changed."""
    return list(yaml.load_all(path.read_text(), _Loader)) if path.exists() else []


def of_kind(objects, *kinds):
    return [item for item in objects if item["kind"] in kinds]


def resources(objects):
    """Returns the objects of Reberth's own kinds."""
    return [item for item in objects if item["apiVersion"].startswith("reberth.dev/")]


def moves(objects):
    return [move for item in resources(objects) for move in item.get("status", {}).get("moves", ())]


@dataclass(frozen=True)
class Scene:
    folder: Path

    def __str__(self):
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def cluster(self):
        """The objects of the cluster in which the controller ran."""
        return read(self.folder / "cluster.yaml")

    @property
    def member(self):
        """The objects of the cluster that Jobs were sent to."""
        return read(self.folder / "member.yaml")

    @property
    def everything(self):
        return [item for path in sorted(self.folder.glob("*.yaml")) for item in read(path)]


def scenes(*patterns, release="*"):
    """Returns the scenes whose names match."""
    paths = (path for pattern in patterns for path in sorted(RELEASES.glob(f"{release}/{pattern}")))
    found = [Scene(path) for path in paths if path.is_dir()]
    assert found, f"no scene matches {patterns}"
    return found
