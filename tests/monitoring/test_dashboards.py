import json
import re
import subprocess

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from tests.monitoring.shipped import DASHBOARDS, INSTALLATION, PANELS, query_of, selectors_in
from tools.dashboards.__main__ import FOLDER, dashboards

NOT_WORKING, DEGRADED, NO_ASSETS, WORKING = range(4)


def series(metric, service, replica="x", **labels):
    labels |= {"installation": INSTALLATION, "job": f"coilwatch-{service}", "instance": replica}
    return metric + "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"


NORMAL = series("coilwatch_assets", "alerting", partition=0, health="normal")
SILENT = series("coilwatch_conditions", "alerting", partition=0, condition="sensor_silent")
BEHIND = series("coilwatch_behind_seconds", "windowing", partition=0)
STALLED = series("coilwatch_stalled_seconds", "windowing", partition=0)
HEALTHY = {
    **{
        series(metric, service): 1
        for service in ("gateway", "windowing", "alerting", "console")
        for metric in ("up", "coilwatch_ready", "coilwatch_live")
    },
    series("coilwatch_partitions", "alerting"): 1,
    series("coilwatch_stalled_seconds", "alerting", partition=0): 1,
    series("coilwatch_spool_capacity_bytes", "gateway"): 100,
    STALLED: 1,
    NORMAL: 4,
}


def expect(tmp_path, title, cases):
    """Have Prometheus's own engine evaluate a tile on each set of series."""
    tests = [
        {
            "name": name,
            "interval": "1m",
            "input_series": [
                {"series": s, "values": str(v)} for s, v in given.items() if v is not None
            ],
            "promql_expr_test": [
                {"expr": query_of(title), "exp_samples": [{"labels": "{}", "value": value}]}
            ],
        }
        for name, (given, value) in cases.items()
    ]
    (tmp_path / "cases.yaml").write_text(json.dumps({"tests": tests}))
    command = ["promtool", "test", "rules", tmp_path / "cases.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_verdict_follows_each_way_of_failing(tmp_path):
    changes = {
        WORKING: [{}, {SILENT: 2}, {BEHIND: 59}, {'up{job="coilwatch-gateway"}': 0}],
        NO_ASSETS: [{NORMAL: 0, SILENT: 0}],
        DEGRADED: [
            {series("up", "windowing", "y"): 0},
            {series("coilwatch_ready", "gateway", "y"): 0},
            {series("coilwatch_live", "console"): 0},
            {series("coilwatch_model_rejected", "inference-gaf", model="gaf"): 1},
            {series("coilwatch_model_up", "alerting", model="gaf"): 0},
            {series("coilwatch_gateway_inputs_down", "gateway", input="mqtt"): 1},
            {series("coilwatch_spool_bytes", "gateway"): 60},
            {BEHIND: 61},
        ],
        NOT_WORKING: [
            dict.fromkeys(HEALTHY),
            {STALLED: None},
            {STALLED: 61},
            {STALLED: None, series("coilwatch_stalled_seconds", "alerting", "y", partition=0): 1},
            {series("up", "gateway"): 0, series("coilwatch_ready", "gateway"): None},
            {series("coilwatch_ready", "console"): 0},
            {series("coilwatch_gateway_kafka_up", "gateway"): 0},
            {series("coilwatch_spool_full", "gateway"): 1},
            {series("coilwatch_alertmanagers_failing", "alerting"): 1},
            {BEHIND: 3601},
            {SILENT: 3},
        ],
    }
    cases = {str(c): (HEALTHY | c, verdict) for verdict, some in changes.items() for c in some}

    expect(tmp_path, "Pipeline", cases)


def test_a_partition_that_is_changing_hands_counts_once(tmp_path):
    owners = {("x", 0): 3, ("y", 0): 3, ("y", 1): 2}
    given = {
        series("coilwatch_assets", "alerting", replica, partition=partition, health="alarm"): count
        for (replica, partition), count in owners.items()
    }

    expect(tmp_path, "In alarm", {"handover": (given, 5)})


def test_the_shipped_dashboards_are_those_of_the_code():
    assert {p.name: p.read_text() for p in FOLDER.iterdir()} == dashboards(), "run `make generate`"


def test_grafanas_model_keeps_every_field_and_knows_every_unit():
    register_default_plugins()
    for dashboard in DASHBOARDS.values():
        assert json.loads(json.dumps(Dashboard.from_json(dashboard), cls=JSONEncoder)) == dashboard
    for panel in PANELS.values():
        unit = panel["fieldConfig"]["defaults"]["unit"]
        assert unit in vars(units).values() or unit.startswith("suffix:")


def test_the_panels_fill_the_grid_and_none_overlaps():
    for dashboard in DASHBOARDS.values():
        places = [panel["gridPos"] for panel in dashboard["panels"]]
        cells = [
            (p["y"] + y, p["x"] + x) for p in places for y in range(p["h"]) for x in range(p["w"])
        ]
        assert sorted(cells) == [(y, x) for y in range(len(cells) // 24) for x in range(24)]
        assert len({panel["id"] for panel in dashboard["panels"]}) == len(places)


def test_titles_are_unique_and_every_query_keeps_to_the_chosen_installation():
    panels = [p for d in DASHBOARDS.values() for p in d["panels"] if p["type"] != "row"]

    assert len(panels) == len(PANELS)
    for expression in (target["expr"] for panel in panels for target in panel["targets"]):
        assert set(re.findall(r"\$\w+", expression)) <= {"$installation", "$__rate_interval"}
        assert all('installation="$installation"' in m for _, m in selectors_in(expression))
