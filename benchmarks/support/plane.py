"""etcd and an API server alone, so that the cores go to what is being measured."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

from reberth.manifests import install_objects
from reberth.sandbox import builders
from reberth.sandbox.binaries import find
from reberth.sandbox.client import Json
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import Workspace

T = TypeVar("T")

_RIGHTS = ("Namespace", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")


@contextmanager
def bare_plane() -> Iterator[tuple[Workspace, ControlPlane]]:
    with closing(Workspace()) as workspace:
        plane = ControlPlane(workspace, find())
        with closing(plane.client):
            plane.etcd.start()
            plane.apiserver.start()
            for item in install_objects():
                if item["kind"] in _RIGHTS:
                    plane.client.apply(item)
            plane.client.create(
                {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
            )
            yield workspace, plane


def concurrently(call: Callable[[Json], T], objects: Iterable[Json]) -> list[T]:
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(call, objects))


def gpu_nodes(numbers: Iterable[int]) -> list[Json]:
    """Of 8 GPUs each, with names as long as a cloud gives them."""
    return [
        builders.node(f"gpu-pool-a100-7c9f41d2-{number:05}", zone=f"zone-{number % 3}") for number in numbers
    ]
