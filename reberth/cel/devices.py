"""Evaluates the CEL selectors of Dynamic Resource Allocation, as kube-scheduler 1.34 does.

The libraries for URLs, IP addresses, CIDRs and formats are left out, as is `string()` of a timestamp: a
selector that uses one does not compile. Otherwise the checker is laxer than the API server's, which has
already accepted any selector in a cluster.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from reberth.cel import values as v
from reberth.cel.kubernetes.cost import MOST_COST, tree_size
from reberth.cel.kubernetes.quantities import parse_quantity
from reberth.cel.kubernetes.semvers import parse_semver
from reberth.cel.kubernetes.values import DEVICE, Domains, Failed
from reberth.cel.parser import parse
from reberth.cel.programs import Meter, Program, Scope
from reberth.cel.values import CelError, TooCostly, Value

__all__ = ["CelError", "DeviceSelector", "TooCostly", "compile_selector", "device_value"]

Json = dict[str, Any]

LONGEST_SELECTOR = 10 * 1024
"""In bytes. It is the API server's limit."""

_TOO_COSTLY = f"the selector takes more than {MOST_COST} steps for one device"
_TOO_DEEP = "the selector nests too deep"


@dataclass(frozen=True)
class DeviceSelector:
    text: str
    attributes: frozenset[str] | None
    """The names, without domain, of the attributes whose value it may read. None if that cannot be told.

    A test for presence, with `has()` or `in`, reads no value. So two devices get the same verdict if they
    have attributes of the same names, and differ only in the values of those that are not listed here.
    """
    _program: Program = field(repr=False, compare=False)
    _size: int = field(repr=False, compare=False)

    def evaluate(self, device: Value) -> tuple[bool, int]:
        """Returns whether a `device_value` matches, and the cost in tree nodes. Raises CelError."""
        meter = Meter(MOST_COST, _TOO_COSTLY)
        meter.spend(self._size)
        try:
            verdict = self._program.run(Scope({"device": device}, {}, meter))
        except RecursionError:
            raise TooCostly(_TOO_DEEP) from None
        if not isinstance(verdict, bool):
            raise CelError(f"a selector must give a bool, not {v.type_of(verdict)}")
        return verdict, meter.spent


def compile_selector(text: str) -> DeviceSelector:
    """Compiles a selector's expression, or raises CelError."""
    # These are slow to import, and most clusters have no selector.
    from reberth.cel.kubernetes.attributes_read import attributes_read
    from reberth.cel.kubernetes.compiler import SelectorCompiler

    if len(text.encode(errors="replace")) > LONGEST_SELECTOR:
        raise CelError(f"a selector may be at most {LONGEST_SELECTOR} bytes long")
    try:
        tree = parse(text, optionals=True)
        program = SelectorCompiler({"device": DEVICE}, {}, 0).compile(tree)
        attributes = attributes_read(tree)
    except RecursionError:
        raise CelError(_TOO_DEEP) from None
    except CelError as error:
        raise CelError(" ".join(str(error).splitlines())) from None
    if program.type not in (v.BOOL, v.DYN):
        raise CelError(f"a selector must give a bool, not {program.type}")
    return DeviceSelector(text, attributes, program, tree_size(tree))


def device_value(
    driver: str,
    attributes: Mapping[str, Json],
    capacity: Mapping[str, Json],
    allow_multiple_allocations: bool = False,
) -> Value:
    """Returns the value of `device` for a ResourceSlice's device. A bad entry fails only when it is read."""
    return {
        "driver": driver,
        "attributes": _by_domain(driver, attributes, _attribute),
        "capacity": _by_domain(driver, capacity, _capacity),
        "allowMultipleAllocations": allow_multiple_allocations,
    }


def _by_domain(driver: str, entries: Mapping[str, Json], decode: Callable[[object], Value]) -> Domains:
    domains = Domains()
    for qualified, entry in entries.items():
        domain, name = qualified.split("/", 1) if "/" in qualified else (driver, qualified)
        try:
            value = decode(entry)
        except CelError as error:
            value = Failed(f"cannot read {qualified!r}: {error}")
        domains.setdefault(domain, {})[name] = value
    return domains


def _attribute(entry: object) -> Value:
    match entry:
        case {"int": int(number)} if not isinstance(number, bool):
            return v.as_int(number)
        case {"bool": bool(truth)}:
            return truth
        case {"string": str(text)}:
            return text
        case {"version": str(text)}:
            return parse_semver(text)
    raise CelError("it is no int, bool, string or version")


def _capacity(entry: object) -> Value:
    match entry:
        case {"value": str() | int() | float() as amount}:
            return parse_quantity(str(amount).strip())
    raise CelError("it has no value")
