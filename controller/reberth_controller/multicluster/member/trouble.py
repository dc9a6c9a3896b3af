"""Why a member cannot be used: the reason and the message of its condition Reachable."""

from typing import NamedTuple

from reberth.api.member_cluster import Reachability
from reberth.kube.auth.kubeconfig import UnsafeKubeconfig
from reberth.kube.client.errors import ApiError, ConfigError, KubeError

_LONGEST = 600


class Trouble(NamedTuple):
    reason: Reachability
    message: str


CONNECTING = Trouble(Reachability.CONNECTING, "Its nodes, pods and Jobs are not listed yet.")
STALE = Trouble(Reachability.UNREACHABLE, "Its watches have fallen silent.")


def of_call(error: KubeError) -> Trouble:
    text = str(error)[:_LONGEST]
    if isinstance(error, ApiError) and (error.status == 401 or (error.status == 403 and not error.temporary)):
        way_out = "Renew the credentials in its Secret" if error.status == 401 else "Grant it that right"
        return Trouble(Reachability.FORBIDDEN, f"The API server refuses Reberth: {text}. {way_out}.")
    return Trouble(Reachability.UNREACHABLE, f"{text.rstrip('.')}.")


def of_kubeconfig(secret: str, error: ConfigError) -> Trouble:
    if isinstance(error, UnsafeKubeconfig):
        return Trouble(
            Reachability.UNSAFE_KUBECONFIG,
            f"The kubeconfig in the Secret {secret} is refused: {error}. Put the credentials in it, "
            "or start the controller with --allow-unsafe-kubeconfigs.",
        )
    return Trouble(
        Reachability.INVALID_KUBECONFIG, f"The kubeconfig in the Secret {secret} cannot be used: {error}."
    )


def of_secret(secret: str, cause: str) -> Trouble:
    return Trouble(Reachability.SECRET_MISSING, f"The Secret {secret} {cause}.")


def of_nonsense(error: BaseException) -> Trouble:
    """By its type alone, since its text may quote anything."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = type(error).__name__
    return Trouble(Reachability.UNREACHABLE, f"It does not answer as a Kubernetes API server does ({cause}).")
