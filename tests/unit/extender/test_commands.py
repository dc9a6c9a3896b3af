import pytest
import yaml
from typer.testing import CliRunner

from reberth.cli.main import app
from reberth_extender.main import command


def test_scheduler_config_prints_the_shipped_profile_for_the_url():
    result = CliRunner().invoke(app, ["scheduler-config", "--url", "http://127.0.0.1:9000/"])
    config = yaml.safe_load(result.stdout)
    assert config["kind"] == "KubeSchedulerConfiguration"
    assert [profile["schedulerName"] for profile in config["profiles"]] == ["reberth"]
    assert [extender["urlPrefix"] for extender in config["extenders"]] == ["http://127.0.0.1:9000"]


@pytest.mark.parametrize("url", ["", "127.0.0.1:9000", "http://", "http://127.0.0.1:x", "http://127.0.0.1?a"])
def test_scheduler_config_refuses_what_a_scheduler_could_not_call(url):
    result = CliRunner().invoke(app, ["scheduler-config", "--url", url])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "is not an http" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--strategy", "tight"], "no strategy 'tight'"),
        (["--gpu-resource", "gpu"], "'gpu' is not the name"),
        ([], "no kubeconfig at"),
    ],
)
def test_the_extender_names_what_keeps_it_from_starting(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.setattr("reberth_extender.main.configure_logging", lambda level: None)
    result = CliRunner().invoke(command, arguments, env={"KUBECONFIG": str(tmp_path / "missing")})
    assert result.exit_code != 0
    assert cause in result.stderr
