"""The fleet's condition, in counts. The console says which transformer each one is."""

from grafana_foundation_sdk.models.dashboard import Dashboard, Panel

from coilwatch.schema.conditions import WINDING_HOT, WINDING_OVERHEATED
from coilwatch.thermal.findings import CONDITIONS as THERMAL_CONDITIONS
from coilwatch_alerting.exporters.fleet_counts import BASELINE_STATUSES, HEARD
from tools.dashboards.page import page
from tools.dashboards.panels import NEUTRAL, bars, graph, tile
from tools.dashboards.queries import increase, over_partitions, rate, select, share_of_partitions

_TRANSFORMER = 'category="transformer"'
_ALARM = f'{_TRANSFORMER}, severity!="low"'
"""Leaves out advisories, which wait for nobody."""
_MONITORING = 'category="monitoring"'
_HEALTH = {"alarm": "red", "normal": "green", "unknown": "gray", "out_of_service": NEUTRAL}
_SEVERITY = {"critical": "red", "high": "orange", "medium": "yellow"}


def build() -> Dashboard:
    rows = {
        "Now": _now(),
        "Alarms": _alarms(),
        "Stress": _stress(),
        "Windings": _windings(),
        "Coverage": _coverage(),
    }
    meaning = "How many transformers are in what condition. The console names them."
    return page("coilwatch-fleet", "Coilwatch fleet", meaning, "24h", rows)


def _assets(health: str) -> str:
    return over_partitions("coilwatch_assets", f'health="{health}"')


def _now() -> list[Panel]:
    waiting = over_partitions("coilwatch_open_alarms", _ALARM, 'state="unacknowledged"')
    return [
        tile(
            "In alarm",
            "Transformers on which a fault is present, acknowledged or shelved or not.",
            _assets("alarm"),
            ((None, "green"), (1, "red")),
        ),
        tile(
            "Unacknowledged",
            "Transformer alarms that wait for an operator.",
            waiting,
            ((None, "green"), (1, "red")),
        ),
        tile("Normal", "Current, valid data shows no fault.", _assets("normal")),
        tile(
            "Unknown",
            "Neither healthy nor faulty: commissioning, de-energised, silent or without good data.",
            _assets("unknown"),
        ),
        tile("Out of service", "An operator took them out.", _assets("out_of_service"), width=2),
        tile(
            "Watch list",
            "Transformers with an advisory, which asks for no action yet.",
            over_partitions("coilwatch_watch_list_assets"),
            width=2,
        ),
        tile(
            "Fleet counted",
            "The share of partitions that report. Below 100%, every count here is too low.",
            share_of_partitions(select("coilwatch_assets")) + " or vector(0)",
            ((None, "red"), (1, "green")),
            unit="percentunit",
        ),
        graph(
            "Health",
            "Every transformer that has been heard from, or is in the fleet file.",
            {"{{health}}": over_partitions("coilwatch_assets", by="health")},
            stacked=True,
            colours=_HEALTH,
        ),
        bars(
            "Faults present",
            "Transformers in service with each. One may have several.",
            {
                "{{condition}}": over_partitions(
                    "coilwatch_conditions", _TRANSFORMER, by="condition"
                )
            },
        ),
        bars(
            "Blind spots",
            "Monitoring faults that are present, and alarms that no recent data confirms.",
            {
                "{{condition}}": over_partitions(
                    "coilwatch_conditions", _MONITORING, by="condition"
                ),
                "stale alarms": over_partitions("coilwatch_stale_alarms"),
            },
        ),
    ]


def _alarms() -> list[Panel]:
    live, raised = 'state=~"unacknowledged|acknowledged"', 'event=~"raised|recurred"'
    alarms = "coilwatch_open_alarms"
    return [
        graph(
            "By severity",
            "Transformer alarms that are present and not set aside.",
            {"{{severity}}": over_partitions(alarms, _ALARM, live, by="severity")},
            stacked=True,
            colours=_SEVERITY,
        ),
        graph(
            "By state",
            "Open transformer incidents. One that returned to normal needs a finding.",
            {"{{state}}": over_partitions(alarms, _TRANSFORMER, by="state")},
            stacked=True,
        ),
        graph(
            "Raised in 10 minutes",
            "More than ten is a flood. Prometheus extrapolates, so this is no exact count.",
            {"{{category}}": increase("coilwatch_alerts_total", "10m", raised, by="category")},
            stacked=True,
        ),
    ]


def _stress() -> list[Panel]:
    return [
        graph(
            "Largest departure from a baseline",
            "Among commissioned baselines. At 1 it votes for an abnormal change.",
            f"max({select('coilwatch_highest_baseline_score')})",
        ),
        graph(
            "Highest load",
            "Of the rating, among transformers that send it. Above 110% for 10 minutes alarms.",
            f"max({select('coilwatch_highest_load_ratio')})",
            unit="percentunit",
        ),
        graph(
            "Least thermal margin",
            "From a winding up to its insulation class's temperature. Alarms come before 0.",
            f"min({select('coilwatch_least_thermal_margin_kelvins')})",
            unit="suffix: K",
            signed=True,
        ),
    ]


def _windings() -> list[Panel]:
    thermal = f'condition=~"{"|".join([WINDING_HOT, WINDING_OVERHEATED, *THERMAL_CONDITIONS])}"'
    return [
        graph(
            "Thermal conditions",
            "Transformers in service on which each is present.",
            {"{{condition}}": over_partitions("coilwatch_conditions", thermal, by="condition")},
            stacked=True,
        ),
        graph(
            "Hottest above expected",
            "The most that a winding lies above what load and ambient explain.",
            f"max({select('coilwatch_highest_winding_excess_kelvins')})",
            unit="suffix: K",
            signed=True,
        ),
        graph(
            "Highest hot spot",
            "Estimated from the hottest probe, which is not at the hot spot.",
            f"max({select('coilwatch_highest_hot_spot_celsius')})",
            unit="celsius",
        ),
        graph(
            "Least spare load",
            "Of the rating: what could be added, at this ambient, without ageing above normal.",
            f"min({select('coilwatch_least_spare_load_ratio')})",
            unit="percentunit",
            signed=True,
        ),
        graph(
            "Fastest ageing",
            "At 1, the insulation lasts its normal life of 180,000 hours.",
            f"max({select('coilwatch_highest_ageing_ratio')})",
        ),
        graph(
            "Most life used",
            "Of one transformer's normal life, while it was watched.",
            f"max({select('coilwatch_most_life_used_seconds')})",
            unit="s",
        ),
    ]


def _coverage() -> list[Panel]:
    verdicts = "coilwatch_verdicts_total"
    unknown = rate(verdicts, 'label="unknown"', by="model")
    applicable = rate(verdicts, 'label!="not_applicable"', by="model")
    return [
        bars(
            "Last heard within",
            "Each transformer is under the first that fits. Backfill does not count.",
            {w: over_partitions("coilwatch_assets_heard", f'within="{w}"') for w in HEARD},
        ),
        bars(
            "Baselines",
            "A baseline judges nothing until it is commissioned.",
            {s: over_partitions("coilwatch_baselines", f'status="{s}"') for s in BASELINE_STATUSES},
            {"departed": "orange", "commissioned": "green"},
        ),
        graph(
            "Windows that a model calls unknown",
            "Near 100% for a model that was not trained on signals like the fleet's.",
            {"{{model}}": f"{unknown} / {applicable}"},
            unit="percentunit",
        ),
    ]
