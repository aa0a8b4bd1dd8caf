"""The dashboards and rules as the chart ships them, and the metrics that the code declares."""

import json
import re
from pathlib import Path

import yaml
from prometheus_client.metrics import MetricWrapperBase

from coilwatch.serving import metrics

ROOT = Path(__file__).parents[2]
FILES = ROOT / "deploy" / "helm" / "coilwatch" / "files"
RULE_FILES = sorted((FILES / "rules").glob("*.yaml"))
RULES = {
    rule["alert"]: rule
    for path in RULE_FILES
    for group in yaml.safe_load(path.read_text())["groups"]
    for rule in group["rules"]
}
DASHBOARDS = {p.stem: json.loads(p.read_text()) for p in sorted((FILES / "dashboards").iterdir())}
PANELS = {
    panel["title"]: panel
    for dashboard in DASHBOARDS.values()
    for panel in dashboard["panels"]
    if panel["type"] != "row"
}
DECLARED = {
    metric._name + "_total" * (metric._type == "counter"): metric
    for metric in vars(metrics).values()
    if isinstance(metric, MetricWrapperBase)
}
INSTALLATION = "grid/coilwatch"


def interpolate(expression):
    """Fill in the variables as Grafana does, at the panels' least step of 30 s."""
    return expression.replace("$installation", INSTALLATION).replace("$__rate_interval", "2m")


def query_of(title):
    return interpolate(PANELS[title]["targets"][0]["expr"])


def selectors_in(expression):
    """Return each metric that an expression reads, with its matchers."""
    return re.findall(r"""(?<!["\w])((?:coilwatch|process)_\w+|up\b)(\{[^}]*\})?""", expression)
