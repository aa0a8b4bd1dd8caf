"""A healthy unit at loads and temperatures that commissioning saw seldom, or never."""

from functools import cache

import numpy as np
import pytest

from coilwatch.baseline.bursts import hum_pattern
from coilwatch.baseline.detector import Baseline, Commissioning, OperatingReadings
from coilwatch.baseline.model import THRESHOLD
from coilwatch.baseline.recordings import compare, learn
from coilwatch.features.condition_indicators import measure
from coilwatch_lab.simulator.wide.faults import Fault
from coilwatch_lab.simulator.wide.operation import START_S, Operation
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.sensors import SensorSet
from coilwatch_lab.simulator.wide.unit import make_wide_unit
from tests.baseline.hums import hum, recorded


def measured(seed, gains):
    return measure(next(recorded(hum(seed, gains)).windows()))


def commissioned(past):
    baseline = Baseline()
    for seed, (gains, readings) in enumerate(past):
        baseline.observe(measured(seed, gains), readings, seed, Commissioning(0, len(past), 0))
    return baseline


@cache
def resonant(has_probe):
    """Its 6f line falls by 11 dB from 45 to 95 °C, and the others are steady."""
    return commissioned(
        [
            (
                {6: 10 ** (-0.011 * (c - 45))},
                OperatingReadings(temperature=c if has_probe else None),
            )
            for c in np.linspace(45, 95, 40).tolist()
        ]
    )


@pytest.mark.parametrize(
    ("gains", "celsius", "label"),
    [
        ({6: 3.2}, None, "hum_change"),
        ({6: 3.2}, 30, "normal"),
        ({6: 3.2}, 50, "hum_change"),
        ({6: 8}, None, "abnormal_change"),
        ({6: 15}, -20, "abnormal_change"),
        ({8: 3.2}, None, "abnormal_change"),
    ],
)
def test_a_line_that_moved_with_heat_may_move_further_but_not_without_end(gains, celsius, label):
    baseline, readings = resonant(celsius is not None), OperatingReadings(temperature=celsius)

    assert baseline.judge(measured(99, gains), readings).label == label


def test_a_2f_line_that_heavy_load_cancels_is_no_fault_when_it_returns():
    def meter(load):
        return OperatingReadings(load, 1.0, 60, 0.02, 20)

    hot = {4: 0.3, 8: 0.3, 10: 0.3, 12: 0.3, 14: 0.3, 6: 0.3}
    light = [({2: 4}, meter(load)) for load in np.linspace(0.6, 0.75, 24).tolist()]
    baseline = commissioned(light + [(hot | {2: 2.2}, meter(0.85))] * 12)

    assert baseline.judge(measured(99, hot | {2: 4}), meter(0.7)).fault_score < 1
    assert baseline.judge(measured(99, hot | {2: 9}), meter(0.7)).fault_score > 1


def test_a_rattle_that_healthy_harmonics_have_come_near_is_only_an_advisory():
    past = np.r_[np.linspace(0.05, 0.15, 50), np.linspace(0.2, 0.3, 14)]

    def judged(quantity, strength):
        name = f"vibration/1/{quantity}"
        return hum_pattern(name, past).deviation({name: strength})

    near = judged("rattle", 0.55)
    assert near.unexplained < THRESHOLD < near.total
    assert near.explanation == "hum_change"
    assert judged("rattle", 1).unexplained > THRESHOLD
    assert judged("impacts", 0.55).unexplained > THRESHOLD


@pytest.mark.parametrize("seed", [341, 371, 931])
def test_the_flux_of_a_unit_that_idled_during_commissioning_raises_no_alarm(seed):
    unit = make_wide_unit(seed, "modal", SensorSet("single", 3200, flux=True))

    def at(load, fault=None):
        operation = Operation(START_S + round(1e4 * load), load, lag=np.pi + 0.3)
        return observe(unit, operation, fault).recording

    baseline = learn(map(at, [*np.linspace(0, 0.005, 14), *np.geomspace(0.04, 1, 26)]))

    assert max(compare(at(load), baseline).fault_score for load in (0, 0.02, 0.04, 0.1)) < 1
    assert compare(at(0.5), baseline).label == "normal"
    assert compare(at(0.5, Fault("short_lower")), baseline).label == "abnormal_change"
