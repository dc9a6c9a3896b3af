"""Reads the manifests of deploy/, which a wheel carries in this folder so that it needs no chart or Helm."""

from pathlib import Path
from typing import Any

import yaml

_HERE = Path(__file__).parent
_FOLDER = _HERE if (_HERE / "install.yaml").exists() else _HERE.parents[1] / "deploy"
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def install_objects() -> list[dict[str, Any]]:
    """Returns a fresh copy of every object of an install, in an order in which they can be applied."""
    return _objects("install.yaml")


def multi_cluster_objects() -> list[dict[str, Any]]:
    """Returns the RBAC that `multiCluster.enabled` adds."""
    return _objects("multi-cluster.yaml")


def eviction_objects() -> list[dict[str, Any]]:
    """Returns the webhook configuration and the RBAC that `evictions.enabled` adds."""
    return _objects("evictions.yaml")


def member_objects() -> list[dict[str, Any]]:
    """Returns the ServiceAccount and the roles for a member cluster."""
    return _objects("member.yaml")


def _objects(name: str) -> list[dict[str, Any]]:
    text = (_FOLDER / name).read_text(encoding="utf-8")
    return [document for document in yaml.load_all(text, _Loader) if document]


def scheduler_config(url: str) -> dict[str, Any]:
    """Returns the chart's KubeSchedulerConfiguration, for an extender at `url`."""
    [config_map] = (item for item in install_objects() if item["kind"] == "ConfigMap")
    config: dict[str, Any] = yaml.load(config_map["data"]["config.yaml"], _Loader)
    for extender in config["extenders"]:
        extender["urlPrefix"] = url.rstrip("/")
    return config
