"""Reads openb, Alibaba's 2023 GPU cluster trace, from a folder of its CSV files.

They are published in github.com/hkust-adsl/kubernetes-scheduler-simulator, under data/csv.
"""

from collections.abc import Iterator
from pathlib import Path

from reberth.api.names import MODEL_LABEL
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU, MEMORY
from reberth.simulation import csv_table
from reberth.simulation.csv_table import TraceError

NODE_FILE = "openb_node_list_gpu_node.csv"
_POD_PREFIX = "openb_pod_list_"
_MIB = 2**20
_MOST = 10**12


def read_nodes(folder: Path) -> list[NodeInfo]:
    """Returns the GPU nodes in the file's order, each labelled with its GPU model and with no pod limit."""
    return [
        NodeInfo(name=name, allocatable=sizes, labels={MODEL_LABEL: row["model"]} if row.get("model") else {})
        for name, sizes, row in _read(folder / NODE_FILE, "sn", "gpu")
    ]


def pod_lists(folder: Path) -> list[str]:
    """Returns the names of the pod lists in the folder."""
    return sorted(path.stem.removeprefix(_POD_PREFIX) for path in folder.glob(f"{_POD_PREFIX}*.csv"))


def read_pods(folder: Path, pod_list: str = "default") -> list[PodInfo]:
    """Returns the pods of one list, such as `multigpu20`, unbound and in order. Some ask for no GPU.

    A share of a GPU counts as a whole one, since a device plugin hands out nothing smaller.
    """
    return [
        PodInfo(uid=name, name=name, requests={key: amount for key, amount in sizes.items() if amount})
        for name, sizes, _ in _read(folder / f"{_POD_PREFIX}{pod_list}.csv", "name", "num_gpu")
    ]


def _read(
    path: Path, name_column: str, gpu_column: str
) -> Iterator[tuple[str, dict[str, int], dict[str, str]]]:
    units = {CPU: ("cpu_milli", 1), MEMORY: ("memory_mib", _MIB), GPU: (gpu_column, 1)}
    if not path.exists():
        present = ", ".join(sorted(found.name for found in path.parent.glob("openb_*.csv")))
        hint = f"The folder has {present}" if present else "Name the folder that holds openb's CSV files"
        raise TraceError(f"{path} does not exist. {hint}.")
    numeric = [column for column, _ in units.values()]
    found, seen = csv_table.read(path, [name_column, *numeric], numeric), set()
    for row in found.rows:
        if (name := row.name(name_column)) in seen:
            raise row.fault(name_column, "but each row needs a name of its own")
        seen.add(name)
        sizes = {key: found.count(row, column, 0, _MOST) * unit for key, (column, unit) in units.items()}
        yield name, sizes, row.cells
