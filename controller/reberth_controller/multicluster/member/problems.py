"""Says why a member cannot be used, as the reason and the message of its condition Reachable."""

from typing import NamedTuple

from reberth.api.member_cluster import Reachability
from reberth.kube.auth.kubeconfig import UnsafeKubeconfig
from reberth.kube.client.errors import ApiError, ConfigError, KubeError

_LONGEST = 600


class ConnectionProblem(NamedTuple):
    reason: Reachability
    message: str

    def __str__(self) -> str:
        return self.message

    @property
    def in_brief(self) -> str:
        """Returns only the reason. The message may name the admin's Secret, account or proxy."""
        return f"its state is {self.reason}. An admin can see why in its MemberCluster"


CONNECTING = ConnectionProblem(Reachability.CONNECTING, "Its nodes, pods and Jobs are not listed yet.")
STALE = ConnectionProblem(Reachability.UNREACHABLE, "Its watches have fallen silent.")


def of_call(error: KubeError) -> ConnectionProblem:
    text = str(error)[:_LONGEST]
    if isinstance(error, ApiError) and (error.status == 401 or (error.status == 403 and not error.temporary)):
        way_out = "Renew the credentials in its Secret" if error.status == 401 else "Grant it that right"
        message = f"The API server refuses Reberth: {text}. {way_out}."
        return ConnectionProblem(Reachability.FORBIDDEN, message)
    return ConnectionProblem(Reachability.UNREACHABLE, f"{text.rstrip('.')}.")


def of_kubeconfig(secret: str, error: ConfigError) -> ConnectionProblem:
    subject = f"The kubeconfig in the Secret {secret}"
    if isinstance(error, UnsafeKubeconfig):
        way_out = "Put the credentials in it, or start the controller with --allow-unsafe-kubeconfigs."
        return ConnectionProblem(Reachability.UNSAFE_KUBECONFIG, f"{subject} is refused: {error}. {way_out}")
    return ConnectionProblem(Reachability.INVALID_KUBECONFIG, f"{subject} cannot be used: {error}.")


def of_secret(secret: str, cause: str) -> ConnectionProblem:
    return ConnectionProblem(Reachability.SECRET_MISSING, f"The Secret {secret} {cause}.")


def of_unexpected(error: BaseException) -> ConnectionProblem:
    """Describes an error by its type alone, since its text may quote a credential."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    message = f"It does not answer as a Kubernetes API server does ({type(error).__name__})."
    return ConnectionProblem(Reachability.UNREACHABLE, message)
