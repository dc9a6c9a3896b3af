import pytest

from reberth.api import names
from reberth.model.pod import PodInfo
from reberth.placement.speeds import Profile, expected_duration, names_model, preferred_models, profile_for


def pod(annotations=None, **labels):
    return PodInfo(uid="p", name="p", requests={}, labels=labels, annotations=annotations or {})


def profile(name, selector, **speeds):
    return Profile.from_json(
        {"metadata": {"name": name}, "spec": {"podSelector": selector, "speeds": speeds}}
    )


def test_a_model_is_named_by_whole_words_and_the_longest_name_wins():
    assert names_model("a100", "NVIDIA-A100-SXM4-80GB")
    assert not names_model("A10", "NVIDIA-A100-SXM4-80GB")
    assert not names_model("T4", "")
    speeds = profile("p", {}, **{"A100": 2, "A100-SXM4-80GB": 3, "T4": 0})
    models = "NVIDIA-A100-SXM4-80GB", "NVIDIA-A100-PCIE-40GB", "Tesla-T4", "NVIDIA-L4"
    assert [speeds.speed_on(model) for model in models] == [3, 2, 0, None]
    assert speeds.guess_on("NVIDIA-L4") == 2


def test_of_the_profiles_that_select_a_pod_the_first_by_name_counts():
    profiles = [profile("z", {}, T4=1), profile("a", {"matchLabels": {"app": "x"}}, T4=1)]
    assert [profile_for(pod(app=app), profiles).name for app in "xy"] == ["a", "z"]


@pytest.mark.parametrize(
    ("text", "seconds"), [("90m", 5400), (" 1h30m ", 5400), ("1.5h", 5400), ("2d", 172800)]
)
def test_durations_read_as_people_write_them(text, seconds):
    assert expected_duration(pod({names.DURATION_ANNOTATION: text})) == seconds


@pytest.mark.parametrize("text", ["", "90", "0s", "-1h", "1 h", "1e3s", "nan", "9999d", "1" * 500 + "s"])
def test_a_malformed_duration_is_named(text):
    with pytest.raises(ValueError, match="expected-duration is"):
        expected_duration(pod({names.DURATION_ANNOTATION: text}))


@pytest.mark.parametrize("text", ["", ",", "H100;A100", '["H100"]', ",".join("a" * 33)])
def test_a_malformed_preference_is_named(text):
    with pytest.raises(ValueError, match="gpu-preference is"):
        preferred_models(pod({names.PREFERENCE_ANNOTATION: text}))
