"""A unit's ordinary life: load, voltage and temperature through the day, the week and the year."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.wide.operation import START_S, Operation

HOUR_S = 3_600
DAY_S = 24 * HOUR_S
_YEAR_S = 365.25 * DAY_S
_WANDERERS = 9
"""Quantities that wander: load, voltage, ambient, lag, three phases, distortion and frequency."""
_THERMAL_AGES_S = HOUR_S * np.array([0.0, 0.25, 0.75, 1.5, 3.0])
"""The load now, and at the ages whose losses the windings still hold."""


@dataclass(frozen=True, eq=False)
class Duty:
    mean_load: float
    daily_swing: float
    peak_hour: float
    weekend: float
    """The load at weekends, over that on other days."""
    mean_voltage: float
    voltage_scatter: float
    lag: float
    unbalance: Floats
    current_harmonics: Mapping[int, complex]
    voltage_harmonics: Mapping[int, complex]
    mean_ambient: float
    seasonal_k: float
    rated_rise_k: float
    wander_hz: Floats
    wander_turns: Floats
    """Both (quantities, tones). The tones of a quantity sum to a variance of 1."""

    def at(self, time_s: float) -> Operation:
        """Return how the unit runs at this time. The year begins in midwinter."""
        times = time_s - START_S - _THERMAL_AGES_S
        turns = self.wander_hz * times[:, None, None] + self.wander_turns
        wander = np.sin(2 * np.pi * turns).sum(axis=-1) * np.sqrt(2 / turns.shape[-1])
        daily = np.cos(2 * np.pi * (times / DAY_S - self.peak_hour / 24))
        weekly = np.where(times // DAY_S % 7 >= 5, self.weekend, 1)
        loads = (
            self.mean_load * weekly * (1 + self.daily_swing * daily) * np.exp(0.15 * wander[:, 0])
        )
        loads = np.minimum(loads, 1.0)
        _, voltage, weather, lag, *phases, distortion, frequency = wander[0].tolist()
        season = -np.cos(2 * np.pi * times[0] / _YEAR_S)
        ambient = float(self.mean_ambient + self.seasonal_k * season + 2 * daily[0] + 2 * weather)
        shares = self.unbalance * (1 + 0.02 * np.array(phases))
        more = np.exp(0.2 * distortion)
        return Operation(
            time_s=time_s,
            load=float(loads[0]),
            voltage=float(self.mean_voltage + self.voltage_scatter * voltage - 0.02 * loads[0]),
            lag=self.lag + 0.05 * lag,
            temperature=self.winding_c(ambient, float(np.mean(loads[1:] ** 2))),
            ambient=ambient,
            unbalance=tuple((shares / shares.mean()).tolist()),
            current_harmonics={order: more * v for order, v in self.current_harmonics.items()},
            voltage_harmonics={order: more * v for order, v in self.voltage_harmonics.items()},
            line_offset_hz=0.025 * frequency,
        )

    def winding_c(self, ambient: float, mean_square_load: float) -> float:
        """Return the windings' temperature. The core's loss gives a sixth of the rated rise."""
        return float(ambient + self.rated_rise_k * (1 + 5 * mean_square_load**0.8) / 6)


def draw_harmonics(rng: np.random.Generator, shares: Mapping[int, float]) -> dict[int, complex]:
    """Return harmonics of about these shares, at any phase."""
    return {
        order: complex(share * rng.uniform(0.6, 1.4) * np.exp(2j * np.pi * rng.random()))
        for order, share in shares.items()
    }


def draw_duty(rng: np.random.Generator) -> Duty:
    distortion = rng.uniform(0.2, 1.5)
    periods_s = np.geomspace(600, 9 * DAY_S, 8) * rng.lognormal(0, 0.3, (_WANDERERS, 8))
    return Duty(
        mean_load=rng.uniform(0.2, 0.65),
        daily_swing=rng.uniform(0.1, 0.6),
        peak_hour=rng.uniform(11, 20),
        weekend=rng.uniform(0.5, 1),
        mean_voltage=rng.uniform(0.99, 1.04),
        voltage_scatter=rng.uniform(0.004, 0.015),
        lag=float(np.arccos(rng.uniform(0.87, 0.99))),
        unbalance=rng.normal(1, 0.03, 3),
        current_harmonics=draw_harmonics(
            rng, {3: 0.02 * distortion, 5: 0.04 * distortion, 7: 0.02 * distortion}
        ),
        voltage_harmonics=draw_harmonics(rng, {5: 0.015 * distortion, 7: 0.008 * distortion}),
        mean_ambient=rng.uniform(12, 25),
        seasonal_k=rng.uniform(3, 12),
        rated_rise_k=rng.uniform(70, 100),
        wander_hz=1 / periods_s,
        wander_turns=rng.random((_WANDERERS, 8)),
    )
