"""Reberth's CEL gives what Google's library gives, and fails where that fails."""

import random
import re
from datetime import timedelta
from pathlib import Path

import pytest

from reberth.cel import values as v
from reberth.cel.compiler import compile_expression
from tests.support.sampling import seeds

TYPES = {
    "job.name": v.STRING,
    "job.labels": v.map_of(v.STRING, v.STRING),
    "job.gpus": v.INT,
    "job.waited": v.DURATION,
    "offer.cost": v.DYN,
    "offer.speed": v.DYN,
}
FACTS = {"job.name": "train", "job.labels": {"team": "v", "a": "1"}, "job.gpus": 4}
FACTS |= {"offer.cost": 2.0, "offer.speed": None}
FAILS, REFUSED = "fails", "does not compile"


def lines_of(name):
    return (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()


GRAMMAR = [line.partition(" ") for line in lines_of("cel_grammar.txt") if not line.startswith("#")]
FORMS = {letter: [form for sort, _, form in GRAMMAR if sort == letter] for letter, _, _ in GRAMMAR}
HOLE = re.compile(r"'[^']*'|\b[A-Z]\b")


def random_expression(dice, letter, depth):
    if dice.random() < 0.03:  # most likely a mistake of type
        letter = dice.choice("BIUDSPLX")
    forms = FORMS[letter]
    plain = [form for form in forms if not any(hole in FORMS for hole in HOLE.findall(form))]
    form = dice.choice(forms if depth else plain)
    return HOLE.sub(lambda m: random_expression(dice, m[0], depth - 1) if m[0] in FORMS else m[0], form)


def ours(text):
    try:
        program = compile_expression(text, TYPES)
    except v.CelError:
        return REFUSED
    try:
        return comparable(program.evaluate({**FACTS, "job.waited": v.Duration(1200 * v.SECOND)}))
    except v.CelError:
        return FAILS


def comparable(value):
    """Returns a bool, a number or a string as text. All else is compared through expressions that use it."""
    if isinstance(value, bool | int | float | str):
        return repr(value)
    return "something else"


@pytest.fixture(scope="module")
def googles():
    cel = pytest.importorskip("cel_expr_python.cel", reason="it has no wheel for this platform")
    kinds = {
        v.STRING: cel.Type.STRING,
        v.INT: cel.Type.INT,
        v.DURATION: cel.Type.DURATION,
        v.DYN: cel.Type.DYN,
    }
    kinds[TYPES["job.labels"]] = cel.Type.Map(cel.Type.STRING, cel.Type.STRING)
    environment = cel.NewEnv(variables={name: kinds[kind] for name, kind in TYPES.items()})

    def evaluate(text):
        try:
            program = environment.compile(text)
        except RuntimeError:
            return REFUSED
        try:
            result = program.eval(data={**FACTS, "job.waited": timedelta(minutes=20)})
        except RuntimeError:
            return FAILS
        if result.type().name() not in ("BOOL", "INT", "UINT", "DOUBLE", "STRING"):
            return FAILS if result.type() == cel.Type.ERROR else "something else"
        return comparable(result.value())

    return evaluate


def disagreements(googles, texts):
    """Leaves out the expressions that Google's checker refuses: no policy can depend on those."""
    verdicts = ((text, googles(text), ours(text)) for text in texts)
    return [found for found in verdicts if found[1] not in (REFUSED, found[2])]


def test_corners_of_the_language_agree_with_googles_library(googles):
    texts = lines_of("cel_expressions.txt")
    assert disagreements(googles, texts) == []
    assert [text for text in texts if googles(text) == REFUSED != ours(text)] == ["size([1],)"]


def test_random_expressions_agree_with_googles_library(googles):
    texts = [random_expression(dice := random.Random(seed), dice.choice("BBIUDS"), 4) for seed in seeds(3000)]
    assert disagreements(googles, texts) == []
    assert sum(ours(text) not in (FAILS, REFUSED) for text in texts) > len(texts) / 4


def test_mangled_text_raises_nothing_but_a_cel_error():
    for seed in seeds(3000):
        text = list(random_expression(dice := random.Random(seed), "B", 2))
        text[dice.randrange(len(text))] = dice.choice(["", *"()[]{}.,'\"\\`?:-!u0é\n"])
        assert ours("".join(text[: dice.choice([None, dice.randrange(len(text))])]))


@pytest.mark.parametrize(
    "text",
    [
        "1" + "+1" * 1000,
        "[" * 1000,
        "!-" * 1000 + "1",
        "job.labels" + ".a" * 1000,
        "[1]" + ".map(x, {x: x})" * 40,
    ],
    ids=["sum", "brackets", "signs", "fields", "types"],
)
def test_expression_that_is_too_deep_does_not_compile(text):
    assert ours(text) == REFUSED


def test_long_list_of_alternatives_is_not_too_deep():
    assert ours("||".join(["false"] * 290 + ["true"])) == "True"


def test_regular_expression_cannot_take_exponential_time():
    assert ours(f"'{'a' * 200}!'.matches('^(a+)+$')") == "False"


def test_loop_that_runs_away_fails_even_beside_an_operand_that_decides():
    assert ours("[1, 2, 3, 4, 5, 6].all(n, " * 6 + "true" + ")" * 6 + " || true") == FAILS


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("[" + r"\." * 500, "unclosed character class"), ("((a{1000}){1000}){1000}", "exceeds size limit")],
    ids=["unclosed", "huge"],
)
def test_regular_expression_that_cannot_be_built_fails_with_the_cause(pattern, cause):
    with pytest.raises(v.CelError, match=cause):
        compile_expression(f"'a'.matches(r'{pattern}')", {}).evaluate({})
