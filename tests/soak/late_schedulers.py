"""More stock kube-schedulers, which hear late of pods, of nodes or of ResourceClaims."""

from contextlib import ExitStack, closing, contextmanager

from tests.support.proxy import FaultProxy

LATE_PODS, LATE_NODES = "late-pods", "late-nodes"
LATE_CLAIMS, LATE_ALL = "late-claims", "late-all"
LAGS = (0.2, 0.5, 1, 2)
_WATCHES = {
    LATE_PODS: r"/pods\?",
    LATE_NODES: r"/nodes\?",
    LATE_CLAIMS: r"/resourceclaims\?",
    LATE_ALL: r"/(pods|nodes|resourceclaims)\?",
}


@contextmanager
def late_schedulers(sandbox, lag, names=(LATE_PODS, LATE_NODES)):
    """Runs them meanwhile, each behind a proxy that delivers the events of its watches `lag` seconds late."""
    with ExitStack() as stack:
        started = []
        for name in names:
            proxy = stack.enter_context(closing(FaultProxy(sandbox)))
            proxy.delay_events(lag, _WATCHES[name])
            started.append(scheduler := sandbox.add_scheduler(name))
            stack.callback(scheduler.kill)
            scheduler.start(via=proxy.url, wait=False)
        for scheduler in started:
            scheduler.wait_until_ready()
        yield
