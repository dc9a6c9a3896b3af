"""Finds the devices that CEL selectors match, and remembers it for each layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from reberth.cel.devices import CelError, DeviceSelector, TooCostly, compile_selector, device_value
from reberth.model.dra.layout import Device, Layout, NodeDevices, members

_MOST_COST = 2_000_000
"""What one selector may cost over all devices in one plan. One that reads 40,000 UUIDs stays well below."""
_REMEMBERED_BY_SLICE, _REMEMBERED_BY_LAYOUT, _REMEMBERED_BY_NODE = 8192, 1024, 16


class SelectorError(ValueError):
    """A selector does not compile, fails, or costs too much. The text reads on from "a selector that"."""

    def __init__(self, text: str, *, is_about_device: bool = False) -> None:
        super().__init__(text)
        self.is_about_device = is_about_device
        """True if Kubernetes would fail to evaluate it there too."""


@dataclass
class _Compiled:
    selector: DeviceSelector | None
    failure: str = ""
    """Why it is never evaluated again."""


@lru_cache(maxsize=1024)
def _compiled(text: str) -> _Compiled:
    try:
        return _Compiled(compile_selector(text))
    except CelError as error:
        return _Compiled(None, f"Reberth cannot compile ({error})")


def reads_uuid(selectors: Sequence[str], layout: Layout) -> bool:
    """True if the selectors' verdicts can differ between nodes that have this layout."""
    compiled = (_compiled(text).selector for text in selectors) if layout.uuid_names else ()
    return any(one and (one.attributes is None or one.attributes & layout.uuid_names) for one in compiled)


class Matcher:
    """Evaluates selectors, with a budget for each. Make one for each plan, or each change of the cluster."""

    def __init__(self) -> None:
        self._spent: dict[str, int] = {}

    def matching(
        self, selectors: Sequence[str], layout: Layout, node: NodeDevices | None = None, among: int = -1
    ) -> int:
        """Returns the devices that pass all selectors, or raises SelectorError. A UUID needs the `node`.

        As in kube-scheduler, a selector sees only the devices that have passed those before it.
        """
        passing = layout.everything & among
        for text in selectors:
            remembered, most, uuids = layout.matches, _REMEMBERED_BY_LAYOUT, layout.uuids
            if reads_uuid([text], layout):
                if node is None:
                    raise SelectorError("reads a UUID")
                remembered = node.matches = {} if node.matches is None else node.matches
                most, uuids = _REMEMBERED_BY_NODE, node.uuids
            if (found := remembered.get((text, passing))) is None:
                if len(remembered) >= most:
                    remembered.clear()
                found = remembered[text, passing] = self._evaluate(text, layout, passing, uuids)
            passing = found
        return passing

    def _evaluate(self, text: str, layout: Layout, among: int, uuids: Sequence[bytes]) -> int:
        passing, is_shared = 0, not reads_uuid([text], layout)
        for at in members(among):
            device = layout.devices[at]
            verdicts, key = device.verdicts if is_shared else {}, (text, device.driver, device.listed.name)
            if (matches := verdicts.get(key)) is None:
                if len(verdicts) >= _REMEMBERED_BY_SLICE:
                    verdicts.clear()
                matches = verdicts[key] = self._matches(text, device, uuids)
            passing |= matches << at
        return passing

    def _matches(self, text: str, device: Device, uuids: Sequence[bytes]) -> bool:
        compiled, listed = _compiled(text), device.listed
        if compiled.selector is None or compiled.failure:
            raise SelectorError(compiled.failure)
        if self._spent.get(text, 0) > _MOST_COST:
            raise SelectorError("is too costly to evaluate (there are too many devices for it)")
        shared, capacity = bool(listed.allow_multiple_allocations), listed.capacity or {}
        try:
            value = device_value(device.driver, device.attributes(uuids), capacity, shared)
            matches, cost = compiled.selector.evaluate(value)
        except TooCostly as error:
            compiled.failure = f"is too costly to evaluate ({error})"
            raise SelectorError(compiled.failure) from None
        except CelError as error:
            where = f"{listed.name} of {device.driver}"
            raise SelectorError(f"fails on {where} ({error})", is_about_device=True) from None
        self._spent[text] = self._spent.get(text, 0) + cost
        return matches
