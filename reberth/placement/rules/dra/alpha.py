"""DynamicResources: the nodes on which kube-scheduler 1.34 cannot serve an extended resource through DRA."""

from collections.abc import Hashable

from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.versions import DRA_EXTENDED_RESOURCES_BETA_SINCE
from reberth.placement.rules.base import NodeRule
from reberth.placement.rules.dra.rules import RULE
from reberth.placement.rules.misfit import Misfit

_BEFORE = f"before Kubernetes 1.{DRA_EXTENDED_RESOURCES_BETA_SINCE}"


class ExtendedResourcesInAlpha(NodeRule):
    def applies_to(self, pod: PodInfo) -> bool:
        return bool(self._served(pod)) and self.context.demands.is_alpha

    def shape(self, pod: PodInfo) -> Hashable:
        return self.applies_to(pod) and (
            self._served(pod),
            bool(self.context.demands.of(pod).claims),
            pod.has_init_devices,
        )

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        served = self._served(pod)
        dynamic = list(filter(node.is_dynamic, served))
        if listed := next((name for name in dynamic if name in (node.advertised or {})), None):
            return Misfit(
                RULE, f"asks for {listed}, which DRA does not serve {_BEFORE} on a node that lists 0 of it"
            )
        if dynamic and pod.has_init_devices:
            return Misfit(RULE, f"has an init container with devices, which DRA counts apart {_BEFORE}")
        if not dynamic and self.context.demands.of(pod).claims:
            return Misfit(
                RULE, f"cannot have a ResourceClaim beside {served[0]} from a device plugin {_BEFORE}"
            )
        return None

    def _served(self, pod: PodInfo) -> tuple[str, ...]:
        serving = self.context.ledger.dra.inventory.serving
        return tuple(filter(serving.__contains__, pod.own_requests)) if serving else ()
