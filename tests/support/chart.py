"""Runs Helm on the chart, with no cluster."""

import subprocess
from pathlib import Path

import yaml

from reberth.sandbox import binaries

CHART = Path(__file__).parents[2] / "charts" / "reberth"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def helm(verb, *flags):
    command = [binaries.find().helm, verb, CHART, "--kube-version", binaries.KUBERNETES_VERSIONS[0], *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def render(*flags):
    """Returns the chart's objects by kind and name."""
    result = helm("template", *flags)
    assert result.returncode == 0, result.stderr
    documents = filter(None, yaml.load_all(result.stdout, _LOADER))
    return {(item["kind"], item["metadata"]["name"]): item for item in documents}
