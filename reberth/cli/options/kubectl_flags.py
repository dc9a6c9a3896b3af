"""The flags that scripts pass to `kubectl drain`. One that cannot be honoured says so."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from reberth.cli.failure import tell
from reberth.cli.options.common import option
from reberth.cli.options.drain import DrainOptions
from reberth.views import Failure

_TRUTH = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)
_option = partial(option, show_default=False)


class KubectlSyntax(TyperCommand):
    """A command that takes `--flag=true`, `--flag=false` and a bare `--dry-run`, as kubectl does."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.rich_markup_mode = None  # Rich's columns cut kubectl's long names short
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        switches = {name: p for p in self.params if getattr(p, "is_flag", False) for name in p.opts}
        end = args.index("--") if "--" in args else len(args)
        plain: list[str] = []
        for position, argument in enumerate(args[:end]):
            name, equals, value = argument.partition("=")
            truth = _TRUTH.get(value.lower()) if equals else True
            if name == "--dry-run" and truth is not None:
                if not equals and args[position + 1 : position + 2] in (["client"], ["server"], ["none"]):
                    plain.append(name)
                else:
                    plain.append(f"{name}={'client' if truth else 'none'}")
            elif not (equals and name in switches):
                plain.append(argument)
            elif truth is None:
                raise typer.BadParameter(f"{value!r} is neither true nor false", ctx, param_hint=name)
            elif truth:
                plain.append(name)
            else:
                switch = switches[name]
                plain = [earlier for earlier in plain if earlier not in switch.opts] + switch.secondary_opts
        return super().parse_args(ctx, plain + args[end:])


@dataclass(frozen=True)
class KubectlFlags:
    dry_run: Annotated[
        Literal["none", "client", "server"],
        _option("client, or no value: as `reberth plan`. server: ask the controller."),
    ] = "none"
    timeout: Annotated[str, _option("Cancel the drain after this long, such as 30m. 0 is never.")] = "0"
    force: Annotated[bool, _option("The same as --unmanaged-pods Delete.", "--force")] = False
    ignore_daemonsets: Annotated[bool, _option("DaemonSet pods are always left in place.")] = True
    grace_period: Annotated[int, _option("Warns: each pod gets its own grace period.")] = -1
    skip_wait_for_delete_timeout: Annotated[int, _option("Warns: terminating pods are waited for.")] = 0
    chunk_size: Annotated[int | None, _option("Warns: it has no effect.")] = None
    disable_eviction: Annotated[bool, _option("An error: budgets always apply.", "--disable-eviction")] = (
        False
    )

    def applied_to(self, options: DrainOptions) -> DrainOptions:
        if self.disable_eviction:
            raise Failure(
                "--disable-eviction cannot be honoured: Reberth always evicts, so disruption budgets apply. "
                "Relax the budget, or try --move-strategy SurgeFirst."
            )
        if self.force and options.unmanaged_pods not in (None, "Delete"):
            raise Failure(f"--force means --unmanaged-pods Delete, not {options.unmanaged_pods}. Drop one.")
        ignored = {
            "--ignore-daemonsets=false": (not self.ignore_daemonsets, "DaemonSet pods stay, and never block"),
            "--grace-period": (self.grace_period >= 0, "each pod gets its own terminationGracePeriodSeconds"),
            "--skip-wait-for-delete-timeout": (
                self.skip_wait_for_delete_timeout > 0,
                "a terminating pod is waited for, until --pod-ready-timeout",
            ),
            "--chunk-size": (self.chunk_size is not None, "lists are read in pages of a fixed size"),
        }
        for flag, (given, why) in ignored.items():
            if given:
                tell(f"warning: {flag} is ignored: {why}.")
        return replace(options, unmanaged_pods="Delete") if self.force else options
