"""The quality of each point, on conditions that real alerting wrote as its clock moved."""

import asyncio
from math import nan

import pytest

from coilwatch.schema.alarms import Command
from coilwatch.signals.readings import Reading
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_console.scada.points import ASSET_POINTS, Quality
from coilwatch_console.scada.values import asset_values

MINUTE_NS = 60 * 10**9


class Unit:
    def __init__(self):
        self.now_ns = 1_800_000_000 * 10**9
        self.pipeline = LocalPipeline(clock=lambda: self.now_ns)

    def runs(self, minutes, clock_behind_ns=0, **readings):
        async def run():
            for _ in range(minutes):
                self.now_ns += MINUTE_NS
                dated_ns = self.now_ns - clock_behind_ns
                await self.pipeline.push([Reading("T1", dated_ns, **readings)] if readings else [])
                await self.pipeline.tick()

        asyncio.run(run())

    def orders(self, action, **fields):
        asyncio.run(
            self.pipeline.command(Command(id=action, asset="T1", action=action, by="op", **fields))
        )

    def points(self, watched=True):
        values = asset_values(self.pipeline.conditions()["T1"], watched)
        return {name: (one.value, one.quality) for name, one in values.items()}


@pytest.fixture
def unit():
    unit = Unit()
    unit.runs(45, temperatures_c={"A": 80, "B": 95}, load_pu=0.75, ambient_c=20)
    return unit


def test_a_healthy_unit_has_good_values_and_none_for_what_is_not_measured(unit):
    points = unit.points()

    assert points.keys() == {p.name for p in ASSET_POINTS} | {"Temperatures/A", "Temperatures/B"}
    assert points["Health"] == (1, Quality.GOOD)
    assert points["HottestWinding"] == points["Temperatures/B"] == (95, Quality.GOOD)
    assert (points["Load"], points["Ambient"]) == ((0.75, Quality.GOOD), (20, Quality.GOOD))
    assert points["HotSpot"][0] > 95
    assert points["AgeingRate"][1] is points["LifeUsed"][1] is Quality.GOOD
    assert points["Voltage"] == points["Score"] == (None, Quality.NO_DATA)
    assert {quality for _, quality in unit.points(watched=False).values()} == {Quality.NOT_WATCHED}


def test_silence_makes_every_measurement_and_verdict_stale(unit):
    unit.runs(60)

    points = unit.points()
    for name in ("Health", "Alarm", "Load", "HottestWinding", "Temperatures/A", "AgeingRate"):
        assert points[name][1] is Quality.STALE, name
    assert points["MonitoringAlarms"] == (1, Quality.GOOD)


def test_silence_leaves_an_alarm_standing_but_uncertain(unit):
    unit.runs(10, temperatures_c={"A": 170, "B": 95})
    assert unit.points()["Alarm"] == (True, Quality.GOOD)

    unit.runs(60)

    assert unit.points()["Alarm"] == (True, Quality.UNCERTAIN)
    assert unit.points()["Severity"] == (4, Quality.UNCERTAIN)


def test_a_broken_probe_spoils_itself_and_casts_doubt_on_the_hottest(unit):
    unit.runs(3, temperatures_c={"A": 80, "B": nan})

    points = unit.points()
    assert points["Temperatures/A"] == (80, Quality.GOOD)
    assert points["Temperatures/B"][1] is Quality.SENSOR_FAULT
    assert points["HottestWinding"] == (80, Quality.UNCERTAIN)


def test_a_wrong_clock_leaves_the_temperatures_readable_but_uncertain(unit):
    unit.runs(5, 20 * 365 * 1440 * MINUTE_NS, temperatures_c={"A": 80, "B": 96})

    points = unit.points()
    assert points["HottestWinding"] == points["Temperatures/B"] == (96, Quality.UNCERTAIN)
    assert points["Health"] == (0, Quality.UNCERTAIN)
    assert points["Load"] == (None, Quality.STALE)


def test_with_every_probe_broken_the_health_is_a_sensor_fault():
    unit = Unit()
    unit.runs(5, temperatures_c={"A": nan, "B": nan})

    assert unit.points()["Health"] == (0, Quality.SENSOR_FAULT)


def test_a_hot_spot_that_a_probe_has_passed_is_uncertain_until_the_next_estimate(unit):
    unit.runs(1, temperatures_c={"A": 80, "B": 150})
    assert unit.points()["HotSpot"] == (pytest.approx(114, abs=1), Quality.UNCERTAIN)

    unit.runs(10, temperatures_c={"A": 80, "B": 150})
    assert unit.points()["HotSpot"] == (pytest.approx(182, abs=1), Quality.GOOD)


def test_a_unit_that_returns_to_service_unplugged_is_never_normal_and_soon_alarms(unit):
    unit.orders("remove_from_service")
    unit.runs(1)
    unit.orders("return_to_service")
    assert unit.points()["Health"] == (0, Quality.STALE)

    unit.runs(4)
    assert unit.points()["MonitoringAlarms"] == (1, Quality.GOOD)


def test_out_of_service_only_the_health_is_good(unit):
    unit.orders("remove_from_service")

    points = unit.points()
    assert points.pop("Health") == (3, Quality.GOOD)
    assert {quality for _, quality in points.values()} == {Quality.OUT_OF_SERVICE}
