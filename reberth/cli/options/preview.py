"""The options of a preview, which `plan` and `roll --dry-run` share: what to read, and what to assume."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from reberth.cli.options.common import AssumeConsent, Connection, Files, ModelLabel, option
from reberth.serving.flags import finite
from reberth.views import syntax

if TYPE_CHECKING:
    from reberth.views.source import Source


@dataclass(frozen=True)
class PreviewOptions:
    files: Files = None
    operator_namespace: Annotated[str | None, option("Where Reberth runs, or would.")] = None
    allow_recreate: Annotated[bool, option("As the chart's drain.allowRecreate.", "--allow-recreate")] = False
    planning_seconds: Annotated[
        float | None, option("The longest search. Unset: 30.", min=0, callback=finite)
    ] = None
    model_label: ModelLabel = None
    assume_consent: AssumeConsent = False

    def source(self, connection: Connection) -> "Source":
        from reberth.views.source import Source

        label, home = syntax.model_label(self.model_label), syntax.operator_namespace(self.operator_namespace)
        return Source(connection.kubeconfig, connection.context, self.files or (), home, label)

    def first_given(self) -> str | None:
        """Returns one of the flags that were given, if any was."""
        flags = {
            "--filename": self.files,
            "--operator-namespace": self.operator_namespace,
            "--allow-recreate": self.allow_recreate,
            "--planning-seconds": self.planning_seconds is not None,
            "--gpu-model-label": self.model_label,
            "--assume-consent": self.assume_consent,
        }
        return next((flag for flag, given in flags.items() if given), None)
