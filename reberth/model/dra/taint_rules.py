"""Finds the devices of a node that DeviceTaintRules taint."""

from collections.abc import Iterable, Iterator, Mapping

from reberth.model.dra.layout import NodeDevices, members
from reberth.model.dra.objects import DeviceClass, TaintRule
from reberth.model.dra.selectors import Matcher, SelectorError
from reberth.model.node import Taint


def taints_by_rules(
    node: NodeDevices, rules: Iterable[TaintRule], classes: Mapping[str, DeviceClass]
) -> Iterator[tuple[int, Taint]]:
    """Yields the position of a device, and a taint, for each that a rule puts on it."""
    layout, matcher = node.layout, Matcher()
    for rule in rules:
        pools = [
            at
            for (driver, name), at in node.pools.items()
            if rule.driver in ("", driver) and rule.pool in ("", name)
        ]
        if not pools or rule.taint is None or (rule.device_class and rule.device_class not in classes):
            continue
        selectors = [*(classes[rule.device_class].selectors if rule.device_class else ()), *rule.selectors]
        for at in members(layout.everything):
            device = layout.devices[at]
            if device.pool in pools and rule.device in ("", device.listed.name):
                try:
                    if matcher.matching(selectors, layout, node, among=1 << at):
                        yield at, rule.taint
                except SelectorError as error:
                    # Kubernetes passes over a device on which a selector fails. In doubt, none is counted on.
                    if not error.is_about_device:
                        yield at, rule.taint
