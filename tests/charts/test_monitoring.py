"""The alert rules and the dashboard, as the chart renders them. No Grafana has drawn the dashboard in a test."""

import json
import re

import pytest
from prometheus_client import generate_latest

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.runtime.controller.loop import Controller
from gpusteward.runtime.controller.metrics import registry_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.charts import CHECKOUT
from metrics_reference.page import PAGE, exported, page
from tests.support.charts import template

ON = {"metrics": {"alerts": {"enabled": True}, "dashboard": {"enabled": True}}}
# A scrape adds these.
TARGET_LABELS = {"job", "instance", "pod"}
KEYWORDS = {"and", "or", "unless"}


def rendered(kind):
    (obj,) = (obj for obj in template(ON) if obj["kind"] == kind)
    return obj


def alerts():
    return [rule for group in rendered("PrometheusRule")["spec"]["groups"] for rule in group["rules"]]


def targets():
    dashboard = json.loads(rendered("ConfigMap")["data"]["gpusteward.json"])
    return [target for panel in dashboard["panels"] for target in panel["targets"]]


def unknown_in(query, shown_labels=()):
    """The metrics and labels of a query that the controller does not export."""
    known = {gauge.name: set(gauge.labels) for gauge in exported()} | {"process_resident_memory_bytes": set()}
    grouping = r"\b(?:by|without|on) \(([^)]*)\)"
    grouped = {label for labels in re.findall(grouping, query) for label in labels.split(", ")}
    bare = re.sub(rf'{grouping}|"[^"]*"|\[\w+\]', "", query)
    unknown, offered = set(), set(TARGET_LABELS)
    for name, matchers in re.findall(r"\b([a-zA-Z_][\w:]*)\b(?! *\()(?:\{([^}]*)\})?", bare):
        if name not in KEYWORDS:
            unknown |= set(re.findall(r"\w+", matchers)) - known[name] if name in known else {name}
            offered |= known.get(name, set())
    return unknown | ({*grouped, *shown_labels} - offered)


@pytest.mark.parametrize(
    ("query", "unknown"),
    [
        ("sum(rate(gpusteward_writes[5m])) > 0", {"gpusteward_writes"}),
        ('gpusteward_leader{state="x"} or up', {"state", "up"}),
        ("sum by (verb, plan) (gpusteward_writes_total)", {"plan"}),
    ],
)
def test_the_check_finds_a_wrong_name(query, unknown):
    assert unknown_in(query) == unknown


def test_the_alerts_use_only_metrics_and_labels_that_we_export():
    for rule in alerts():
        assert not unknown_in(rule["expr"], re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))), rule["alert"]


def test_the_dashboard_uses_only_metrics_and_labels_that_we_export():
    for target in targets():
        assert not unknown_in(target["expr"], re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))), target


def test_every_label_value_that_a_query_names_is_one_that_the_code_has():
    paths = [path for folder in ("hooks", "render/gpusteward_render/api") for path in (CHECKOUT / folder).rglob("*.py")]
    source = "".join(path.read_text("utf-8") for path in paths)
    queries = " ".join(item["expr"] for item in (*alerts(), *targets()))
    values = {value for choices in re.findall(r'"([^"]+)"', queries) for value in choices.split("|")}
    assert values
    assert {value for value in values if f'"{value}"' not in source} == set()


def test_the_reference_lists_what_a_scrape_gives_and_is_current():
    scrape = generate_latest(registry_of(Controller(None, reconcilers_for((), Settings()), None))).decode()
    assert set(re.findall(r"# TYPE (gpusteward\w+)", scrape)) == {gauge.name for gauge in exported()}
    assert PAGE.read_text("utf-8") == page(), "run `make generate`"


def test_without_the_controller_there_is_no_alert_to_fire_for_ever():
    kinds = {obj["kind"] for obj in template(ON | {"controller": {"enabled": False}})}
    assert not kinds & {"PrometheusRule", "ConfigMap"}


def test_each_alert_links_to_its_runbook():
    headings = re.findall(r"^## (\w+)$", (CHECKOUT / "docs/runbooks.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(headings) == sorted(rule["alert"] for rule in alerts())
    values = {"metrics": {"alerts": {"enabled": True, "runbooks": "https://example.com/a"}}}
    (rules,) = (obj["spec"]["groups"][0]["rules"] for obj in template(values) if obj["kind"] == "PrometheusRule")
    links = [rule["annotations"]["runbook_url"] for rule in rules]
    assert links == [f"https://example.com/a#{rule['alert'].lower()}" for rule in rules]
