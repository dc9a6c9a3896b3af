"""Posts Events on pods, each reason once: the scheduler may ask about a pod many times a second."""

import logging

from reberth.api.kinds import POD
from reberth.kube.client.api import Api
from reberth.kube.client.events import Events, reference
from reberth.model.pod import PodInfo

log = logging.getLogger(__name__)

_MOST_KEPT = 20_000


class PodEvents(Events):
    def __init__(self, api: Api) -> None:
        super().__init__(api, "reberth-extender")
        self._posted: dict[tuple[str, str], None] = {}

    def post_once(self, pod: PodInfo, reason: str, message: str, *, warning: bool = True) -> None:
        if (pod.uid, reason) in self._posted:
            return
        if len(self._posted) >= _MOST_KEPT:
            del self._posted[next(iter(self._posted))]
        self._posted[pod.uid, reason] = None
        level = logging.WARNING if warning else logging.INFO
        log.log(level, "%s: %s", pod.key, message, extra={"pod": pod.key, "reason": reason})
        if pod.name and pod.namespace.strip(".") and "/" not in pod.namespace:  # it came in a request
            self.post(reference(POD, pod.name, pod.uid, pod.namespace), reason, message, warning=warning)
