"""A device selector gives what it gives in Kubernetes.

selector_answers.txt holds the answers of kube-apiserver and kube-scheduler 1.34.3 for the device in
selector_device.json, as `python -m tests.differential.record_selectors` recorded them. The API server has
`refused` a selector, or found its estimated cost too high (`costly`). Otherwise the scheduler found it `true`
or `false`, or it `fails` there.
"""

import json
import re
from pathlib import Path

import pytest

from reberth.cel.devices import CelError, compile_selector, device_value

HERE = Path(__file__).parent
FACTS = json.loads((HERE / "selector_device.json").read_text())
DEVICE = device_value("gpu.nvidia.com", FACTS["attributes"], FACTS["capacity"])
LINES = (HERE / "selector_answers.txt").read_text(encoding="utf-8").splitlines()
ANSWERS = dict(line.split(maxsplit=1)[::-1] for line in LINES if line and line[0] != "#")
LEFT_OUT = re.compile(r"isURL|url|isIP|ip\.isCanonical|\bip|cidr|format[.\w]*|string(?=\(timestamp)")


def ours(text):
    try:
        selector = compile_selector(text)
    except CelError:
        return "refused"
    try:
        return str(selector.evaluate(DEVICE)[0]).lower()
    except CelError:
        return "fails"


def answered(*answers):
    return [text for text, answer in ANSWERS.items() if answer in answers]


def test_every_selector_has_a_recorded_answer():
    assert set(ANSWERS.values()) == {"true", "false", "fails", "refused", "costly"}


def test_selector_that_reaches_the_scheduler_gets_the_same_answer():
    texts = [text for text in answered("true", "false", "fails") if not LEFT_OUT.search(text)]
    assert len(texts) > 500
    assert [(text, ours(text)) for text in texts if ours(text) != ANSWERS[text]] == []


def test_selector_that_the_api_server_refuses_is_an_error_but_for_these():
    assert [text for text in answered("refused") if ours(text) not in ("refused", "fails")] == [
        "dyn(true)",
        "quantity('-1').sign() == -1",
        "[device.attributes['gpu.nvidia.com'].type, 'a'].size() == 2",
        "[2, 1].sort() == [1, 2]",
        "[1, 2].sortBy(x, -x) == [2, 1]",
        "[1, 1].distinct() == [1]",
        "[[1], [2]].flatten() == [1, 2]",
        "[1, 2].reverse() == [2, 1]",
        "[1, 2].slice(0, 1) == [1]",
        "lists.range(2) == [0, 1]",
        "{'a-b': 1}.`a-b` == 1",
    ]


@pytest.mark.parametrize("text", [text for text in ANSWERS if LEFT_OUT.search(text)])
def test_function_that_is_left_out_is_named_when_compiling(text):
    with pytest.raises(CelError, match=f"'{LEFT_OUT.search(text)[0]}'"):
        compile_selector(text)
