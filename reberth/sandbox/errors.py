"""The sandbox's errors."""

from reberth.kube.client.errors import KubeError


class SandboxError(KubeError):
    """The sandbox could not get its binaries, start a process, or do what it was asked."""


class RequestFailed(SandboxError):
    """An API request failed. `status` is the HTTP status, or 0 when no answer came."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
