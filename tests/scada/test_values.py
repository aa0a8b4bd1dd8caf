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

    def runs(self, minutes, **readings):
        async def run():
            for _ in range(minutes):
                self.now_ns += MINUTE_NS
                await self.pipeline.push(
                    [Reading("T1", self.now_ns, **readings)] if readings else []
                )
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


def test_out_of_service_only_the_health_is_good(unit):
    unit.orders("remove_from_service")

    points = unit.points()
    assert points.pop("Health") == (3, Quality.GOOD)
    assert {quality for _, quality in points.values()} == {Quality.OUT_OF_SERVICE}
