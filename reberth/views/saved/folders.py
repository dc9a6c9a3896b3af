"""Finds the files with a cluster's objects in a folder: a dump, a support bundle, or the user's own."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reberth.views.saved.documents import Unreadable, read_file
from reberth.views.saved.shapes import SHAPES
from reberth.workloads.gangs.kinds.all_kinds import GANG_KINDS

_SUFFIXES = (".json", ".yaml", ".yml")
_TROUBLESHOOT = "cluster-resources"
_MUST_GATHER = ("cluster-scoped-resources", "namespaces")
_GANG_RESOURCES = {f"{each.kind.plural}.{each.kind.group}" for each in GANG_KINDS}
_KINDS = {"pvcs": "PersistentVolumeClaim", "pvs": "PersistentVolume"} | {
    spelling: kind
    for _, kind in SHAPES
    for spelling in (kind.lower(), re.sub("y$", "ie", re.sub("s$", "se", kind.lower())) + "s")
}
"""The kinds that a plan reads, by the names of bundles' files, less their hyphens."""


class SavedFile(NamedTuple):
    name: str
    data: bytes
    kind: str = ""
    """That of its objects, in a support bundle. Older ones do not write it."""


def read_files(paths: Iterable[str], notes: list[str]) -> Iterator[SavedFile]:
    """Reads files, and those in folders, one at a time. It adds a note for what a bundle is known to lack."""
    for path in paths:
        found = _in_folder(Path(path), notes) if path not in ("", "-") and Path(path).is_dir() else {path: ""}
        for name, kind in found.items():
            yield SavedFile(*read_file(name), kind)


def _in_folder(folder: Path, notes: list[str]) -> dict[str, str]:
    """Returns the files to read, each with the kind of its objects if a bundle's layout tells it."""
    files = {file: (folder.resolve().name, *file.relative_to(folder).parts) for file in _walk(folder)}
    if any(_TROUBLESHOOT in parts for parts in files.values()):
        found = dict(_from_troubleshoot(files, notes))
    elif any(_is_must_gather(parts) for parts in files.values()):
        found = dict(_from_must_gather(files))
        notes.append(
            f"{folder} is a must-gather, which has the pods of some namespaces only; assumed that the "
            "others have none. `oc adm inspect ns/NAME` saves another, for a further -f."
        )
    else:
        found = {str(file): "" for file in files if file.stem != "events"}
    if not found:
        raise Unreadable(f"The folder {folder} has no .json or .yaml file with a cluster's objects.")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise Unreadable(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, below, names in os.walk(folder, onerror=refuse):
        below[:] = sorted(name for name in below if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def _from_troubleshoot(files: dict[Path, tuple[str, ...]], notes: list[str]) -> Iterator[tuple[str, str]]:
    """Yields RESOURCE.json and RESOURCE/NAMESPACE.json, in cluster-resources and its custom-resources."""
    for file, parts in files.items():
        if _TROUBLESHOOT not in parts or (file.suffix != ".json" and file.with_suffix(".json") in files):
            continue
        match parts[parts.index(_TROUBLESHOOT) + 1 :]:
            case (name,) if name.endswith("-errors.json"):
                if _kind(name.removesuffix("-errors.json")) and b'"' in read_file(str(file))[1]:
                    notes.append(
                        f"The bundle may lack objects, as it could not collect them all: see {file}."
                    )
            case ("custom-resources", resource, _):
                if (resource.endswith(".reberth.dev") or resource in _GANG_RESOURCES) and (
                    kind := _kind(resource)
                ):
                    yield str(file), kind
            case (resource,) | (resource, _) if kind := _kind(resource):
                yield str(file), kind


def _is_must_gather(parts: tuple[str, ...]) -> bool:
    return _MUST_GATHER[0] in parts or (parts[-4:-3], parts[-2:]) == (("namespaces",), ("core", "pods.yaml"))


def _from_must_gather(files: dict[Path, tuple[str, ...]]) -> Iterator[tuple[str, str]]:
    """Yields GROUP/RESOURCE.yaml and GROUP/RESOURCE/NAME.yaml, and each namespace's and pod's own file."""
    for file, parts in files.items():
        start = next((at for at, part in enumerate(parts) if part in _MUST_GATHER), len(parts))
        match parts[start:]:
            case ("namespaces", name, _) | ("namespaces", _, "pods", name, _):
                wanted = file.stem == name
            case ("namespaces", _, _, resource, *rest) | ("cluster-scoped-resources", _, resource, *rest):
                wanted = len(rest) < 2 and bool(_kind(resource))
            case _:
                wanted = False
        if wanted:
            yield str(file), ""


def _kind(resource: str) -> str:
    return _KINDS.get(resource.partition(".")[0].replace("-", ""), "")
