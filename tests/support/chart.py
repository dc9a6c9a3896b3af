"""Runs Helm on the chart, with no cluster."""

import subprocess
from pathlib import Path

import yaml

from reberth.sandbox import binaries

CHART = Path(__file__).parents[2] / "charts" / "reberth"


def helm(verb, *flags):
    command = [binaries.find().helm, verb, CHART, "--kube-version", binaries.KUBERNETES_VERSIONS[0], *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def render(*flags):
    result = helm("template", *flags)
    assert result.returncode == 0, result.stderr
    documents = filter(None, yaml.safe_load_all(result.stdout))
    return {(item["kind"], item["metadata"]["name"]): item for item in documents}
