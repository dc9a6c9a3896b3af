"""Translates a claim into sets of one node's devices: those that each request may have."""

from collections.abc import Hashable, Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

from reberth.model.dra.claim_spec import ClaimSpec, Constraint, DeviceRequest
from reberth.model.dra.layout import Device, Layout, NodeDevices, members
from reberth.model.dra.objects import DeviceClass
from reberth.model.dra.selectors import Matcher, reads_uuid
from reberth.placement.rules.dra.search import Agreement, Option, Wanted


class Translated(NamedTuple):
    wanted: Wanted
    objection: str | None
    """Why the node can never serve the claim, as the rest of a sentence that starts with the pod's name."""
    is_count: bool
    """True if it only asks for numbers of devices, each from among all that count as one resource."""
    unmodelled: str = ""
    """What Reberth cannot judge of devices that it matches, as the rest of `devices that`."""


def refused(objection: str) -> Translated:
    """Returns the translation of a claim that no devices meet."""
    return Translated(Wanted(((),)), objection, False)


def selectors_of(request: DeviceRequest, classes: Mapping[str, DeviceClass]) -> tuple[str, ...]:
    return classes[request.device_class].selectors + request.selectors


def differs_by_node(spec: ClaimSpec, layout: Layout, classes: Mapping[str, DeviceClass]) -> bool:
    """True if the claim's translation for one node does not hold for the others of that layout."""
    requests = (request for alternatives in spec.requests for request in alternatives)
    return any(reads_uuid(selectors_of(request, classes), layout) for request in requests)


def translate(
    spec: ClaimSpec, node: NodeDevices, classes: Mapping[str, DeviceClass], matcher: Matcher
) -> Translated:
    """Returns the claim in terms of the node's devices, or raises SelectorError. Its classes must exist."""
    layout, requests, objection, matched = node.layout, [], None, 0
    for alternatives in spec.requests:
        matching = [matcher.matching(selectors_of(one, classes), layout, node) for one in alternatives]
        found = [_option(one, layout, own) for one, own in zip(alternatives, matching, strict=True)]
        requests.append(tuple(option for option in found if isinstance(option, Option)))
        objection = objection or (None if requests[-1] else str(found[0]))
        matched |= reduce(or_, matching)
    wanted = Wanted(tuple(requests), tuple(_agreement(one, layout) for one in spec.constraints))
    unmodelled = max((layout.devices[at].listed.unmodelled for at in members(matched)), default="")
    return Translated(wanted, objection, not objection and _is_count(spec, wanted, layout), unmodelled)


def _option(request: DeviceRequest, layout: Layout, matching: int) -> Option | str:
    """Returns the devices that the request may have, or why it can have none."""
    of_class = f"of the class {request.device_class}"
    if not layout.is_complete and (request.count is None or not matching):
        return f"needs devices {of_class}, and the node's ResourceSlices are incomplete or invalid"
    if not matching:
        which = " that its selector matches" if request.selectors else ""
        return f"needs devices {of_class}{which}, and the node has none"
    eligible = matching
    for at in members(matching):
        device = layout.devices[at]
        if why := device.listed.unmodelled:
            return f"needs devices {of_class}, and Reberth does not model the node's, which {why}"
        for taint in device.taints:
            if not any(toleration.tolerates(taint) for toleration in request.tolerations):
                eligible &= ~(1 << at)
                if not eligible or request.count is None:
                    return f"does not tolerate the device taint {taint}"
    return Option(eligible, request.count or matching.bit_count(), request.constraints)


def _agreement(constraint: Constraint, layout: Layout) -> Agreement:
    values = (_value(device, constraint.attribute, layout) for device in layout.devices)
    return Agreement(tuple(values), constraint.distinct)


def _value(device: Device, attribute: str, layout: Layout) -> Hashable:
    """Returns the attribute's type and value, or None if the device lacks it."""
    attributes, bare = device.attributes(layout.uuids), attribute.removeprefix(f"{device.driver}/")
    value = attributes.get(attribute) or attributes.get(bare)
    return repr(value) if value else None


def _is_count(spec: ClaimSpec, wanted: Wanted, layout: Layout) -> bool:
    if any(len(alternatives) > 1 or alternatives[0].count is None for alternatives in spec.requests):
        return False
    options = [option for (option,) in wanted.requests]
    for position, agreement in enumerate(wanted.agreements):
        covered = (option.eligible for option in options if position in option.constraints)
        values = {agreement.values[at] for devices in covered for at in members(devices)}
        if agreement.distinct or len(values) > 1 or None in values:
            return False
    alone = {devices for devices in layout.named.values() if not devices & layout.partitions}
    return all(option.eligible in alone for option in options)
