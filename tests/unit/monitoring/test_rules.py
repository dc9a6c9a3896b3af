"""The alert rules and the dashboard, as Prometheus reads them and as the chart ships them."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.support import queries
from tests.support.chart import render
from tools import promtool

PARTS = ("serviceMonitor", "alerts", "dashboard")
EVERYTHING = ("--set", ",".join(f"metrics.{part}.enabled=true" for part in PARTS))


def run_promtool(*arguments):
    result = subprocess.run([promtool.find(), *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_rules(folder, groups):
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": groups}))
    return run_promtool("check", "rules", folder / "rules.yaml")


def test_alerts_fire_on_trouble_and_only_then():
    assert "SUCCESS" in run_promtool("test", "rules", Path(__file__).with_name("alert_cases.yaml"))


def test_dashboard_queries_parse(tmp_path):
    rules = [{"record": f"panel{number}", "expr": query} for number, query in enumerate(queries.panels())]
    assert f"{len(rules)} rules found" in check_rules(tmp_path, [{"name": "panels", "rules": rules}])


def test_manual_says_what_to_do_about_every_alert():
    manual = queries.MANUAL.read_text()
    assert [alert for alert in queries.alerts() if f"`{alert}`" not in manual] == []


def test_chart_ships_valid_rules_the_dashboard_and_a_monitor_that_reaches_both_servers(tmp_path):
    objects = render(*EVERYTHING, "--set", "metrics.alerts.labels.release=mine")

    rule = objects["PrometheusRule", "reberth"]
    assert rule["metadata"]["labels"]["release"] == "mine"
    assert f"{len(queries.alerts())} rules found" in check_rules(tmp_path, rule["spec"]["groups"])
    shipped = objects["ConfigMap", "reberth-dashboard"]["data"]["reberth.json"]
    assert json.loads(shipped) == json.loads((queries.MONITORING / "dashboard.json").read_text())

    monitor = objects["ServiceMonitor", "reberth"]["spec"]
    for server, deployment, flag in (
        ("controller", "controller", "--port"),
        ("extender", "scheduler", "--metrics-port"),
    ):
        service = objects["Service", f"reberth-{server}-metrics"]
        pod = objects["Deployment", f"reberth-{deployment}"]["spec"]["template"]
        assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        [port] = service["spec"]["ports"]
        assert port["name"] == monitor["endpoints"][0]["port"]
        [container] = (each for each in pod["spec"]["containers"] if each["name"] == server)
        [number] = (p["containerPort"] for p in container["ports"] if p["name"] == port["targetPort"])
        assert f"{flag}={number}" in container["args"]
    assert not any(argument.startswith("--host") for argument in container["args"])


def test_monitoring_is_off_by_default_and_leaves_out_a_half_that_is_off():
    assert not {kind for kind, _ in render()} & {"ServiceMonitor", "PrometheusRule"}
    objects = render(*EVERYTHING, "--set", "scheduler.enabled=false")
    groups = objects["PrometheusRule", "reberth"]["spec"]["groups"]
    assert [group["name"] for group in groups] == ["reberth", "reberth-controller"]
    assert ("Service", "reberth-extender-metrics") not in objects
