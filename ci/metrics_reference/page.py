import yaml

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.runtime.controller import metrics
from gpusteward.runtime.engine.reconciler import Gauge
from gpusteward.runtime.settings import Settings
from gpusteward_render.charts import CHECKOUT, main_chart
from gpusteward_render.generate import NOTICE

PAGE = CHECKOUT / "docs" / "reference" / "metrics.md"

_TEXT = """\
<!-- {notice} -->
# Metrics and alerts

The controller serves these at `/metrics` on port 8080, beside the usual `process_*`. Only the leader reports on the
cluster. A name that ends in `_total` is a counter, which starts again with each new leader; the others are gauges.

| Metric | Labels | Meaning |
|---|---|---|
{metrics}

## Alerts

`metrics.alerts.enabled=true` makes a PrometheusRule. Without the Prometheus operator, load
`charts/gpusteward/monitoring/alerts.yaml` as a rule file. Set `metrics.alerts.runbooks` to the address of
the [runbooks](../runbooks.md) in your copy of the manual, so that each alert's `runbook_url` opens.

| Alert | Severity | After | Meaning |
|---|---|---|---|
{alerts}

## Dashboard

`metrics.dashboard.enabled=true` makes a ConfigMap for Grafana's sidecar. Without the sidecar, import
`charts/gpusteward/monitoring/dashboard.json`. It expects a data source that holds one cluster.
"""


def exported() -> list[Gauge]:
    own = [value for value in vars(metrics).values() if isinstance(value, Gauge)]
    reported = [gauge for reconciler in reconcilers_for((), Settings()) for gauge in reconciler.gauges]
    return list(dict.fromkeys([*own, *reported]))


def page() -> str:
    groups = yaml.safe_load((main_chart() / "monitoring" / "alerts.yaml").read_bytes())["groups"]
    metric_rows = (
        f"| `{gauge.name}` | {', '.join(f'`{label}`' for label in gauge.labels)} | {gauge.help} |"
        for gauge in exported()
    )
    alert_rows = (
        f"| [`{rule['alert']}`](../runbooks.md#{rule['alert'].lower()}) | {rule['labels']['severity']} | {rule['for']} "
        f"| {rule['annotations']['summary']} |"
        for group in groups
        for rule in group["rules"]
    )
    return _TEXT.format(notice=NOTICE, metrics="\n".join(metric_rows), alerts="\n".join(alert_rows))
