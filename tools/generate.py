"""Write the generated files: the CRDs and the reference from the models, the plain manifests from the chart.

With --check, change nothing and fail if any of them is stale.
"""

import argparse
import difflib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from reberth.api import names
from reberth.api.resources import RESOURCES
from reberth.sandbox import binaries
from tools.definitions import definition
from tools.reference import reference

ROOT = Path(__file__).resolve().parent.parent
CHART = Path("charts/reberth")
DEFINITIONS = CHART / "definitions"
INSTALL = Path("deploy/install.yaml")
MULTI_CLUSTER = Path("deploy/multi-cluster.yaml")
EVICTIONS = Path("deploy/evictions.yaml")
HEADING = f"# Generated from {CHART.as_posix()} by `make generate`. Do not edit.\n"
REFERENCE = Path("docs/reference.md")

NAMESPACE = {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {
        "name": names.DEFAULT_NAMESPACE,
        "labels": {"app.kubernetes.io/name": "reberth", "pod-security.kubernetes.io/warn": "restricted"},
    },
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _dump(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=110, allow_unicode=True)


def generated_files() -> dict[Path, str]:
    """Return what each generated file should hold, by its path from the repository's root."""
    definitions = {
        DEFINITIONS / f"{resource.kind.plural}.yaml": (
            f"# Generated from {resource.__module__} by `make generate`. Do not edit.\n"
            + _dump(definition(resource))
        )
        for resource in RESOURCES
    }
    install = HEADING + _dump(NAMESPACE) + _render_chart(definitions)
    multi_cluster = HEADING + _render_chart(
        definitions, "--set=multiCluster.enabled=true", "--show-only=templates/multi-cluster-rbac.yaml"
    )
    evictions = HEADING + _render_chart(
        definitions, "--set=evictions.enabled=true", "--show-only=templates/evictions-webhook.yaml"
    )
    docs = reference(map(definition, RESOURCES))
    return definitions | {
        INSTALL: install,
        MULTI_CLUSTER: multi_cluster,
        EVICTIONS: evictions,
        REFERENCE: docs,
    }


def _render_chart(definitions: dict[Path, str], *flags: str) -> str:
    """Render a copy of the chart that has the new CRDs in it, so that a check never touches the tree."""
    version = binaries.KUBERNETES_VERSIONS[0]
    helm = binaries.find(announce=print).helm
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        shutil.copytree(ROOT / CHART, copy / CHART, ignore=shutil.ignore_patterns(DEFINITIONS.name))
        _write(copy, definitions)
        command = [str(helm), "template", "reberth", str(copy / CHART), *flags]
        command += ["--namespace", names.DEFAULT_NAMESPACE, "--kube-version", version, "--no-hooks"]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if result.returncode:
        sys.exit(f"helm cannot render {CHART}:\n{result.stderr.strip()}")
    # Versions of Helm differ in the blank lines that they leave between documents.
    documents = f"\n{result.stdout}".split("\n---\n")
    return "".join(f"---\n{document.strip()}\n" for document in documents if document.strip())


def _write(root: Path, files: dict[Path, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def _current(path: Path) -> str:
    return (ROOT / path).read_text(encoding="utf-8") if (ROOT / path).exists() else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if a file is stale")
    check = parser.parse_args().check

    wanted = generated_files()
    stale = {path: text for path, text in wanted.items() if _current(path) != text}
    orphans = sorted({path.relative_to(ROOT) for path in (ROOT / DEFINITIONS).glob("*")} - wanted.keys())
    if not check:
        _write(ROOT, stale)
        for path in orphans:
            (ROOT / path).unlink()
    elif stale or orphans:
        for path, text in stale.items():
            old, new = _current(path).splitlines(keepends=True), text.splitlines(keepends=True)
            sys.stdout.writelines(difflib.unified_diff(old, new, str(path), f"{path} (generated)"))
        sys.exit(f"Stale: {', '.join(map(str, [*stale, *orphans]))}. Run `make generate`.")


if __name__ == "__main__":
    main()
