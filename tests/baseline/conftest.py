from functools import cache

import numpy as np
import pytest

from coilwatch.baseline.detector import Baseline, Commissioning, OperatingReadings
from coilwatch.features.condition_indicators import measure
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

HOUR_NS = 3_600 * 10**9


class Site:
    """One simulated unit and its baseline, observed once an hour."""

    def __init__(self, layout=None, sends_readings=False, commissioning=None, seed=100):
        self.unit = make_unit(seed, layout=layout or Layout())
        self.sends_readings = sends_readings
        self.commissioning = commissioning or Commissioning(0, 30)
        self.baseline = Baseline()
        self.hour = 0

    def indicators(self, label="normal", **state):
        recording = record(self.unit, State(label, **state), 0.2, self.hour)
        return measure(next(recording.windows()))

    def sees(self, label="normal", without=(), **state):
        indicators = self.indicators(label, **state)
        kept = {name: v for name, v in indicators.items() if not name.startswith(tuple(without))}
        now = State(label, **state)
        is_on = now.event != "switching_off"
        sent = (
            OperatingReadings(is_on * now.load, is_on * now.voltage, now.temperature)
            if self.sends_readings
            else None
        )
        return self.is_told(kept, sent)

    def is_told(self, indicators, operating=None):
        self.hour += 1
        time_ns = self.hour * HOUR_NS
        return self.baseline.observe(
            indicators, operating or OperatingReadings(), time_ns, self.commissioning
        )

    def runs(self, hours, lowest=0.3, highest=0.55):
        for load in np.resize(np.linspace(lowest, highest, 6), hours):
            assessment = self.sees(load=load, temperature=20 + 80 * load**2)
        return assessment


@pytest.fixture(scope="session")
def new_site():
    return Site


@pytest.fixture(scope="session")
def commissioned():
    """Give a site that has learnt from light loads in a mild season, with no events."""

    @cache
    def learnt(layout, sends_readings):
        site = Site(layout, sends_readings)
        assert site.runs(30).progress.share == 1
        return site.baseline.to_bytes()

    def make(layout=None, sends_readings=False):
        site = Site(layout, sends_readings)
        site.baseline, site.hour = Baseline.from_bytes(learnt(layout, sends_readings)), 1_000
        return site

    return make
