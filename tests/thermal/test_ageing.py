"""Ageing, permissible load and like units."""

from dataclasses import replace
from math import exp

import pytest

from benchmarks.thermal.plant import RATED_A, Plant
from benchmarks.thermal.watching import Watch
from coilwatch.schema.alarms import Nameplate
from coilwatch.thermal.ageing import NORMAL_LIFE_H, Ageing, ageing_rate, hot_spot_c
from coilwatch.thermal.like_units import compare_like_units
from coilwatch.thermal.monitor import ThermalSettings
from coilwatch.thermal.status import thermal_status


def status_of(plant, rated_current_a=RATED_A):
    monitor = Watch().feed(plant.readings(14.2)).monitor
    return thermal_status(
        monitor, Ageing(), Nameplate(rated_current_a=rated_current_a), ThermalSettings()
    )


@pytest.mark.parametrize(("insulation_class", "rated_c"), [("B", 120), ("F", 145), ("H", 170)])
def test_life_is_normal_at_the_rated_hot_spot_and_halves_with_6_k(insulation_class, rated_c):
    assert ageing_rate(rated_c, insulation_class) == pytest.approx(1)
    assert ageing_rate(rated_c + 6, insulation_class) == pytest.approx(2)


@pytest.mark.parametrize("degrees", [100, 145, 180])
def test_class_f_follows_the_usual_constants(degrees):
    life_h = 9.6e-17 * exp(20_475 / (degrees + 273))

    assert NORMAL_LIFE_H / ageing_rate(degrees, "F") == pytest.approx(life_h, rel=0.01)


def test_the_permissible_load_brings_the_plant_near_its_rated_hot_spot():
    plant = Plant(room_follows=0, has_ambient=False)
    permissible_pu = status_of(plant).permissible_load_pu

    steady = list(replace(plant, load=lambda day: permissible_pu, night=1).readings(6))[-500:]

    hottest_c = sum(max(reading.temperatures_c.values()) for reading in steady) / len(steady)
    assert 130 < hot_spot_c(hottest_c, 20) < 152


def test_no_load_is_promised_without_a_rating_or_from_light_running():
    assert status_of(Plant(), rated_current_a=None).permissible_load_pu is None
    assert status_of(Plant(load=lambda day: 0.15)).permissible_load_pu is None


def test_like_units_show_poor_cooling_from_the_first_day_whatever_their_load():
    statuses = {
        "light": status_of(Plant(load=lambda day: 0.65)),
        "heavy": status_of(Plant(load=lambda day: 0.9, first_day=180)),
        "blocked": status_of(Plant(cooling=lambda day: (0.6, 0.6, 0.6))),
    }

    assert list(compare_like_units(statuses)) == ["blocked"]
    assert compare_like_units({name: statuses[name] for name in ("light", "blocked")}) == {}
