"""The namespace that kubectl would use."""

import os
from pathlib import Path
from typing import Any

from reberth.cli.options.common import Connection
from reberth.model.objects import dig

_OF_THIS_POD = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def default_namespace(connection: Connection) -> str:
    """For a connection that has been made, so that its kubeconfig is known to be sound."""
    paths = connection.kubeconfig or os.environ.get("KUBECONFIG", "")
    if not paths and not connection.context and "KUBERNETES_SERVICE_HOST" in os.environ:
        return _OF_THIS_POD.read_text().strip()

    import kubernetes.aio

    package: Any = kubernetes.aio
    merged = package.config.kube_config.KubeConfigMerger(paths or "~/.kube/config").config
    loader = package.config.kube_config.KubeConfigLoader(merged, active_context=connection.context)
    return str(dig(loader.current_context, "context", "namespace") or "default")
