"""Blockers of extra moves that turn on the label `always`, or on a gang."""

from reberth.api import names
from tests.unit.ways_out.making_room import CONSENT, waiting
from tests.unit.ways_out.scene import Case, patch, patch_pods, web

ALWAYS = {names.MOVABLE_LABEL: "always"}

CASES = [
    Case(
        "NothingMovable",
        "of higher priority, and consenting",
        [web(labels=CONSENT, spec={"priority": 5}), *waiting()],
        {f"label that pod {names.MOVABLE_LABEL}=always": patch_pods("web", metadata={"labels": ALWAYS})},
    ),
    Case(
        "NothingMovable",
        "of higher priority, and unlabelled",
        [web(spec={"priority": 5}), patch("Pod", "resident", spec={"priority": 5}), *waiting()],
        {
            f"label them {names.MOVABLE_LABEL}=always": patch(
                "Namespace", "default", metadata={"labels": ALWAYS}
            )
        },
    ),
]
