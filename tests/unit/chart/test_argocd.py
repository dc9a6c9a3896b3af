from pathlib import Path

import yaml
from lupa.lua51 import LuaRuntime  # the version that Argo CD embeds

from reberth.api.moves import Phase

PATCH = Path(__file__).parents[3] / "deploy" / "argocd-cm.yaml"


def health(generation=1, **status):
    script = yaml.safe_load(PATCH.read_text())["data"]["resource.customizations.health.reberth.dev_NodeDrain"]
    drain = {"metadata": {"generation": generation}} | ({"status": status} if status else {})
    lua = LuaRuntime()
    lua.globals().obj = lua.table_from(drain, recursive=True)
    return dict(lua.execute(script))


def test_every_phase_has_a_health():
    assert {phase.value: health(phase=phase.value, observedGeneration=1)["status"] for phase in Phase} == {
        **dict.fromkeys(["Waiting", "Reserving", "Moving"], "Progressing"),
        **dict.fromkeys(["Previewed", "Succeeded"], "Healthy"),
        **dict.fromkeys(["PartiallyDrained", "Refused", "Failed"], "Degraded"),
    }
    assert health()["status"] == "Progressing"


def test_a_defrag_and_a_rollout_are_judged_as_a_drain_is():
    scripts = yaml.safe_load(PATCH.read_text())["data"]
    prefix = "resource.customizations.health.reberth.dev_"
    assert scripts[f"{prefix}Defrag"] == scripts[f"{prefix}NodeDrain"] == scripts[f"{prefix}NodeRollout"]
    assert [health(phase=phase)["status"] for phase in ("Running", "Paused")] == ["Progressing", "Suspended"]


def test_a_preview_is_healthy_only_while_it_is_current_and_unblocked():
    preview = {"phase": "Previewed", "observedGeneration": 1, "message": "why"}
    assert health(**preview, blockers=[]) == {"status": "Healthy", "message": "why"}
    assert health(**preview, blockers=[{"reason": "InsufficientGPU"}])["status"] == "Degraded"
    assert health(2, **preview)["status"] == "Progressing"
