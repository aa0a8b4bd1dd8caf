import re
from dataclasses import replace

import pytest
from prometheus_client import REGISTRY

from coilwatch.schema.alarms import SYSTEM_ASSET, Alarm, Evidence, Nameplate
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.documents import utc
from coilwatch.schema.thermal_status import ThermalStatus, WindingStatus
from coilwatch.signals.readings import Reading
from coilwatch_alerting.exporters.fleet_counts import FleetCounts
from coilwatch_alerting.exporters.prometheus import FleetGauges
from coilwatch_alerting.handlers import measurements, monitoring
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.state import Asset, Layout
from tests.monitoring.shipped import DECLARED, ROOT

S = 10**9
NOW = 1_800_000_000 * S


def reading(asset, ago_s=0, load_pu=0.5, degrees=90.0, backfill=False):
    heard = Reading(asset.name, NOW - ago_s * S, load_pu, None, {"A": degrees}, backfill)
    measurements.on_reading(asset, heard, NOW if backfill else heard.time_ns)
    return asset


def alarmed(condition, **fields):
    meaning, asset = meaning_of(condition), Asset("T")
    asset.state.incidents.alarms[condition] = Alarm(
        incident="i",
        condition=condition,
        category=meaning.category,
        severity=meaning.severity,
        raised=utc(NOW),
        evidence=Evidence(summary=""),
        **fields,
    )
    return asset


def with_baselines(*statuses, judged_ago_s=0):
    asset = reading(Asset("T"))
    judged = utc(NOW - judged_ago_s * S)
    for layout, (label, score, progress) in enumerate(statuses):
        rest = {"sensors": [], "awaiting": "", "departures": [], "likely_causes": []}
        status = BaselineStatus(label=label, score=score, progress=progress, time=judged, **rest)
        asset.state.layouts[str(layout)] = Layout([])
        asset.state.baselines[str(layout)] = status
    return asset


def counts_of(*assets):
    counts = FleetCounts()
    for asset in assets:
        counts.add(asset, NOW)
    return counts


def shown(partition):
    samples = (sample for family in REGISTRY.collect() for sample in family.samples)
    return {
        (s.name, *list(s.labels.values())[1:]): s.value
        for s in samples
        if s.labels.get("partition") == str(partition)
    }


@pytest.fixture
def gauges():
    gauges = FleetGauges()
    yield gauges
    gauges.keep_only(set())


def test_an_alarm_is_open_until_closed_and_its_condition_present_only_while_it_is():
    counts = counts_of(
        alarmed("arc", stale=True),
        alarmed("arc", shelved_until=utc(NOW + S)),
        alarmed("arc", active=False),
        alarmed("arc", out_of_service=True),
    )

    states = sorted(state for _, _, state in counts.alarms.elements())
    assert states == ["out_of_service", "returned_to_normal", "shelved", "unacknowledged"]
    assert counts.conditions == {("transformer", "arc"): 2}
    assert counts.stale_alarms == 1


def test_coilwatch_itself_has_alarms_but_is_no_transformer():
    system = Asset(SYSTEM_ASSET)
    monitoring.track(system, "inference_absent", ["gaf"], NOW)
    counts = counts_of(system)

    assert counts.conditions == {("monitoring", "inference_absent"): 1}
    assert counts.health == counts.heard == counts.baselines == {}


def test_each_asset_is_counted_once_by_when_it_was_heard():
    assets = [reading(Asset("T"), ago_s) for ago_s in (0, 60, 61, 3_601, 86_401)]
    counts = counts_of(*assets, reading(Asset("T"), backfill=True))

    assert counts.heard == {"minute": 2, "hour": 1, "day": 1, "longer": 1, "never": 1}


def test_extremes_leave_out_what_is_overdue_backfilled_or_out_of_service():
    class_b = Policy(nameplate=Nameplate(insulation_class="B"))
    live = reading(reading(Asset("T", class_b), 1, 0.7, 100), 9_000, 2.0, 200, backfill=True)
    hourly = reading(Asset("T", replace(class_b, cadence_s=3_600)), 3_000, 0.9, 135)
    overdue, worked_on = reading(Asset("T"), 3_000, 1.5, 170), reading(Asset("T"), 0, 1.5, 170)
    worked_on.state.out_of_service = True
    counts = counts_of(live, hourly, overdue, worked_on)

    assert (counts.loads_pu, counts.margins_k) == ([0.7, 0.9], [30, -5])


def test_an_asset_counts_under_its_most_telling_baseline():
    counts = counts_of(
        with_baselines(),
        with_baselines(("normal", 0.2, 1)),
        with_baselines(("normal", 0.9, 1), judged_ago_s=3_000),
        with_baselines(("normal", 0.3, 1), ("unknown", 0, 0.5)),
        with_baselines(("abnormal_change", 4, 1), ("unknown", 0, 0.5)),
    )

    assert counts.baselines == {"none": 1, "commissioned": 2, "commissioning": 1, "departed": 1}
    assert counts.scores == [0.2, 0.3, 4]


def test_what_has_ended_or_moved_to_another_replica_is_no_longer_shown(gauges):
    gauges.show(71, FleetCounts())
    empty = shown(71)
    gauges.show(70, counts_of(alarmed("arc")))
    gauges.show(71, counts_of(reading(alarmed("a_sites_own_label"))))
    assert shown(71)["coilwatch_conditions", "transformer", "a_sites_own_label"] == 1
    assert shown(71)["coilwatch_highest_load_ratio",] == 0.5

    gauges.show(71, FleetCounts())
    gauges.keep_only({71})

    assert shown(70) == {}
    assert shown(71) == empty
    assert set(empty.values()) == {0}


def test_the_thermal_figures_are_the_extremes_of_current_assets(gauges):
    def windings(degrees, expected_c, **figures):
        winding = WindingStatus(place="A", measured_c=degrees, expected_c=expected_c)
        return ThermalStatus(
            time=utc(NOW), label="normal", progress=1, windings=[winding], **figures
        )

    counts = FleetCounts(
        thermal=[
            windings(90, 80, hot_spot_c=110, ageing_rate=0.1, life_used_h=2, spare_load_pu=0.2),
            windings(120, None, hot_spot_c=150, ageing_rate=2, life_used_h=1),
        ]
    )
    gauges.show(70, counts)

    assert {name: value for (name, *labels), value in shown(70).items() if value} == {
        "coilwatch_highest_winding_excess_kelvins": 10,
        "coilwatch_highest_hot_spot_celsius": 150,
        "coilwatch_highest_ageing_ratio": 2,
        "coilwatch_most_life_used_seconds": 7200,
        "coilwatch_least_spare_load_ratio": 0.2,
    }
    current, overdue = Asset("T"), Asset("T")
    for ago_s in range(1000, -1, -20):
        reading(current, ago_s, degrees=90 + ago_s / 1000)
        reading(overdue, ago_s + 86_400, degrees=130 + ago_s / 1000)
    (status,) = counts_of(current, overdue).thermal
    assert 90 < status.hot_spot_c < 130


def test_the_manual_lists_every_metric_with_its_labels():
    table = (ROOT / "docs" / "monitoring.md").read_text().split("\n## Metrics\n")[1]
    listed = {
        f"coilwatch_{name}": tuple(re.findall(r"`(\w+)`", labels))
        for names, labels in re.findall(
            r"^\| (`[a-z][^|]+)\|([^|]*)\|", table.split("\n## ")[0], re.M
        )
        for name in re.findall(r"`(\w+)`", names)
    }

    assert listed == {name: metric._labelnames for name, metric in DECLARED.items()}
