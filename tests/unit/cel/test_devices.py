"""What a device selector reads, what it costs, and how it ends when it is hostile."""

import random
import subprocess
import sys
from contextlib import suppress

import pytest

from reberth.cel.compiler import compile_expression
from reberth.cel.devices import CelError, TooCostly, compile_selector, device_value
from tests.support.sampling import seeds
from tests.unit.cel.test_selector_answers import ANSWERS, FACTS, answered

GPU = "device.attributes['gpu.nvidia.com']"
TEN = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"


def device(*, capacity=FACTS["capacity"], shared=False, **attributes):
    return device_value("gpu.nvidia.com", FACTS["attributes"] | attributes, capacity, shared)


def evaluate(text, **facts):
    return compile_selector(text).evaluate(device(**facts))


def grown(start, step, times, test):
    """Returns a selector that applies `step` to `x` again and again, and then tests it."""
    return f"cel.bind(x, {start}, " + f"cel.bind(x, {step}, " * times + test + ")" * (times + 1)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("device.driver == 'a' && device.capacity['a'].all(name, true)", ""),
        (f"{GPU}.type == 'gpu' && {GPU}['index'] > 1", "type index"),
        (f"{GPU}.?type.hasValue() || {GPU}[?'index'].orValue({GPU}.other) > 1", "type index other"),
        (f"cel.bind(g, {GPU}, g.healthy && [1].all(n, g.index > n))", "healthy index"),
        ("cel.bind(d, device, cel.bind(a, d.attributes, a[d.driver].healthy))", "healthy"),
        (f"cel.bind(g, {GPU}, cel.bind(g, {{'a': g.healthy}}, g.a))", "healthy"),
        ("device.?attributes[?'a'].orValue({}).healthy", "healthy"),
        (f"device.attributes[{GPU}.type].healthy", "type healthy"),
        (f"has({GPU}.uuid) && 'index' in {GPU} && 'a' in device.attributes", ""),
        (f"has({GPU}.type.part) || {GPU}.brand in {GPU}", "type brand"),
        ("cel.bind(device, 1, .device.attributes['a'].healthy)", "healthy"),
    ],
)
def test_attributes_are_those_whose_value_may_be_read(text, names):
    assert compile_selector(text).attributes == set(names.split())


@pytest.mark.parametrize(
    "text",
    [
        f"{GPU}[device.driver] == 1",
        f"{GPU}.exists(name, value, value == 1)",
        f"{GPU} == device.attributes['other']",
        f"[{GPU}][0].healthy",
        f"(true ? {GPU} : {{}}).healthy",
        f"optional.none().orValue({GPU}).healthy",
        "device.attributes[?'a'].optMap(g, g.healthy).value()",
        "dyn(device).attributes['a'].healthy",
    ],
)
def test_attributes_cannot_be_told_once_a_whole_map_is_passed_on(text):
    assert compile_selector(text).attributes is None


def test_attribute_that_is_not_listed_cannot_change_a_recorded_answer():
    for text in answered("true", "false"):
        try:
            selector = compile_selector(text)
        except CelError:
            continue
        if selector.attributes is not None:
            unread = [name for name in FACTS["attributes"] if name.split("/")[-1] not in selector.attributes]
            verdict, _ = selector.evaluate(device(**{name: {} for name in unread}))
            assert str(verdict).lower() == ANSWERS[text], text


@pytest.mark.parametrize("entry", [{}, None, {"ints": [1]}, {"int": "1"}, {"int": 2**63}, {"version": "1"}])
def test_malformed_attribute_fails_only_a_selector_that_reads_it(entry):
    assert evaluate(f"has({GPU}.odd) && {GPU}.healthy", odd=entry)[0]
    for text in f"{GPU}.odd != 1", f"{GPU}.?odd.hasValue()", f"{GPU}.all(k, x, x != 1)", f"{GPU} == {GPU}":
        with pytest.raises(CelError, match="cannot read 'odd'"):
            evaluate(text, odd=entry)


@pytest.mark.parametrize("entry", [{}, "1", {"value": "much"}, {"value": "1e999999999"}])
def test_malformed_capacity_fails_only_a_selector_that_reads_it(entry):
    assert evaluate(f"{GPU}.healthy", capacity={"memory": entry})[0]
    with pytest.raises(CelError, match="cannot read 'memory'"):
        evaluate("device.capacity[device.driver].memory.isInteger()", capacity={"memory": entry})


def test_selector_sees_whether_a_device_can_be_shared():
    assert evaluate("device.allowMultipleAllocations", shared=True)[0]
    assert not evaluate("device.allowMultipleAllocations")[0]


def test_cost_counts_the_tree_each_iteration_and_large_operands():
    assert evaluate(f"{GPU}.type == 'gpu'") == (True, 7)
    assert evaluate(f"{TEN}.all(n, n >= 0)")[1] - evaluate("[0].all(n, n >= 0)")[1] == 9 + 9 * 5
    assert evaluate(f"'{'a' * 1600}'.contains('b')") == (False, 3 + 100)


def test_cost_does_not_depend_on_what_ran_before():
    text = f"{GPU}.productName.matches('A1[0-9]+-never-seen')"
    assert evaluate(text) == evaluate(text)


def test_selector_may_list_two_hundred_devices():
    names = [f"GPU-{number:036}" for number in range(200)]
    uuid = {"string": names[-1]}
    assert evaluate(f"{GPU}.uuid in {names}", uuid=uuid)[0]
    assert evaluate(f"{GPU}.uuid.matches('^({'|'.join(names)})$')", uuid=uuid)[0]


RUNAWAYS = {
    "loops": f"{TEN}.all(n, " * 9 + "true" + ")" * 9,
    "loops over pairs": f"{TEN}.all(i, n, " * 9 + "true" + ")" * 9,
    "failing loops": f"{TEN}.all(n, " * 9 + "1 / 0 == 1" + ")" * 9,
    "strings": grown("'ab'", "x + x + x + x", 25, "x == ''"),
    "bytes": grown("b'ab'", "x + x + x + x", 25, "x == b''"),
    "lists": grown("[1]", "x + x + x + x", 25, "x == []"),
    "nested lists": grown("[1]", "[x, x, x, x]", 25, "x == x"),
    "nested maps": grown("{1: 1}", "{1: x, 2: x, 3: x}", 25, "x in [x]"),
    "nested optionals": grown("[1]", "[optional.of(x), optional.of(x)]", 25, "x == x"),
    "unused binding": grown("'ab'", "x + x + x + x", 25, "true"),
    "replace": grown(f"'{'a' * 5000}'", "x.replace('', x)", 2, "x == ''"),
    "join": grown(f"'{'a' * 5000}'", "x.split('').join(x)", 2, "x == ''"),
    "quote": grown("'\"'", "strings.quote(strings.quote(x))", 25, "x == ''"),
    "range": "lists.range(9223372036854775807) == []",
    "sets": "cel.bind(x, lists.range(3000), sets.equivalent(x, x))",
    "distinct": "lists.range(3000).distinct() == []",
    "flatten": grown("[1]", "[x, x, x, x]", 25, "x.flatten(99) == []"),
    "exponent": "quantity('1e2000000000').isGreaterThan(quantity('1e-2000000000'))",
    "digits": f"isQuantity('{'9' * 9000}')",
    "version": f"isSemver('{'9' * 9000}.0.0')",
    "duration": grown("'1s'", "x + x + x + x", 7, "duration(x) > duration('1s')"),
    "time zones": f"{TEN}.all(n, " * 3 + "timestamp(n).getHours('No/Where') > 0" + ")" * 3,
    "huge regex": "'a'.matches('(((a{1000}){1000}){1000}){1000}')",
    "empty regex": "'a'.matches('" + "(){1000}" * 1000 + "')",
    "unicode regex": "'a'.matches(r'" + r"\pL" * 3000 + "')",
    "slow regex": f"'{'a' * 5000}'.matches('(a?){{500}}b')",
    "many matches": f"'{'a' * 5000}'.findAll('a*b|a') == []",
}


@pytest.mark.parametrize("name", RUNAWAYS)
@pytest.mark.parametrize("form", ["{}", "({}) || true", "({}) && false", "[1, 2].exists(z, z == 2 || {})"])
def test_selector_that_runs_away_is_too_costly_even_beside_an_operand_that_decides(name, form):
    with pytest.raises(TooCostly):
        evaluate(form.format(RUNAWAYS[name]))


def test_value_that_nests_too_deep_to_compare_is_too_costly():
    deep = "[1]" + f".map(x, {'[' * 25}x{']' * 25})" * 60
    with pytest.raises(TooCostly, match="nests too deep"):
        evaluate(f"cel.bind(x, {deep}, x == x) || true")


@pytest.mark.parametrize(
    "text",
    ["(" * 5000, "1" + "+1" * 5000, "device" + ".?a" * 3000, "true" + " " * 10240, "'''\n\\q'''", "'\ud800'"],
    ids=["brackets", "sum", "fields", "long", "escape", "surrogate"],
)
def test_text_that_cannot_be_compiled_is_refused_in_one_line(text):
    with pytest.raises(CelError) as refusal:
        compile_selector(text)
    assert "\n" not in str(refusal.value)


def test_mangled_selector_raises_nothing_but_a_cel_error():
    texts, gpu = list(ANSWERS), device()
    for seed in seeds(3000):
        text = list((dice := random.Random(seed)).choice(texts))
        text[dice.randrange(len(text))] = dice.choice(
            ["", *"()[]{}.,'\\?:-^*|09é", ".?", GPU, f"{GPU}.index"]
        )
        with suppress(CelError):
            compile_selector("".join(text)).evaluate(gpu)


@pytest.mark.parametrize(
    "text",
    ["{'a': 1}.?a", "[1][?0]", "[?1]", "1 < 1.5", "quantity('1')", "'A'.lowerAscii()", "[1].all(i, x, true)"],
)
def test_standard_cel_has_none_of_the_extensions(text):
    with pytest.raises(CelError):
        compile_expression(text, {})


def test_importing_selectors_does_not_import_pydantic():
    check = "import sys, reberth.cel.devices; sys.exit('pydantic_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
