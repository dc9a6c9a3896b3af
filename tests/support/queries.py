"""The queries that the chart ships, and what a server exposes."""

import json
import re
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
MONITORING = ROOT / "charts" / "reberth" / "monitoring"
MANUAL = ROOT / "docs" / "operations.md"


def alerts():
    groups = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
    return {rule["alert"]: rule["expr"] for group in groups for rule in group["rules"]}


def panels():
    """With Grafana's variables filled in."""
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    found = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    return [re.sub(r"\$__\w+", "5m", query).replace("$resource", ".*") for query in found]


def selectors(query):
    """Each metric's name, with its matchers as (label, operator, value)."""
    query = re.sub(r"\bby \(.*?\)|\[\w+\]|\b(?:unless|and|or)\b", "", query)
    for name, matchers in re.findall(r"\b([a-z_]\w*)\b(?!\s*\()(\{.*?\})?", query):
        yield name, re.findall(r'(\w+)(=~?)"(.*?)"', matchers)


def groupings(query):
    return {label for labels in re.findall(r"\bby \((.*?)\)", query) for label in labels.split(", ")}


class Scrape:
    def __init__(self, server):
        status, self.text = server.get("/metrics")
        assert status == 200, self.text
        self.families = list(text_string_to_metric_families(self.text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum over the labels that are not given."""
        values = [s.value for s in self.samples if s.name == name and labels.items() <= s.labels.items()]
        assert values, f"no {name} with {labels}"
        return sum(values)
