"""What goes wrong between the controller and the API server. A fault hits the requests that `match` picks."""

import math
from dataclasses import dataclass, field

from reberth.kube.client.errors import Unreachable
from tests.support.fake.server import api_error


def is_eviction(request):
    return request.is_write and request.subresource == "eviction"


def is_status_write(request):
    """True for a write to the status of one of Reberth's own resources."""
    return request.is_write and request.subresource == "status" and request.kind.kind != "Pod"


@dataclass
class Fault:
    match: object
    handle: object
    times: float
    hits: list = field(default_factory=list)
    """The requests that it has hit."""

    def end(self):
        self.times = 0


class Faults:
    def __init__(self, server):
        self._server = server
        self._faults = []

    def send(self, request):
        """Returns the reply. Of the faults that match, the one added first applies."""
        for fault in self._faults:
            if len(fault.hits) < fault.times and fault.match(request):
                fault.hits.append(request)
                return fault.handle(request)
        return request.send_to(self._server)

    def intercept(self, match, handle, *, times=math.inf):
        """Has `handle(request)` reply in the server's place."""
        self._faults.append(Fault(match, handle, times))
        return self._faults[-1]

    def throw(self, match, error, *, times=math.inf):
        """Raises the error, and does not carry the request out."""

        def handle(request):
            raise error.with_traceback(None)

        return self.intercept(match, handle, times=times)

    def fail(self, match, status, *, times=math.inf):
        return self.throw(match, api_error(status, f"injected {status}"), times=times)

    def hold_back(self, match, *, times=1):
        """Leaves the request unanswered. To deliver it late, take it from `hits` and call `send_to`."""
        return self.throw(match, Unreachable("no answer came"), times=times)

    def lose_reply(self, match, *, times=1, then=lambda: None):
        """Carries the request out, calls `then`, and leaves it unanswered."""

        def handle(request):
            try:
                request.send_to(self._server)
            finally:
                then()
            raise Unreachable("the reply was lost")

        return self.intercept(match, handle, times=times)
