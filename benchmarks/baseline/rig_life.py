"""How a unit of the paper's rig is run, hour by hour: its load, grid, weather and outages."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.layout import ACCELEROMETERS, Layout
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import Unit, make_unit

YEAR_H = 8_760
DAY_H = 24

LAYOUTS = tuple(
    Layout(accelerometers, flux, ultrasound)
    for (flux, ultrasound), accelerometers in product(
        ((True, True), (False, False), (False, True), (True, False)), ACCELEROMETERS
    )
)

_SPELLS = {
    "rain": (110, 6),
    "harmonic_load": (40, 12),
    "dc_bias": (12, 8),
    "tap_change": (20, 0),
    "switching_off": (4, 30),
}
"""How many a year, and their mean length in hours. A tap change is caught by one capture."""
_FANS_ABOVE_C = 75
_RATED_RISE_K = 80
_TAP_STEP = 0.0125


def fleet_unit(seed: int) -> Unit:
    """Twelve units in a row carry the twelve layouts. Two in five are on a 60 Hz grid."""
    return make_unit(seed, 60.0 if seed % 5 < 2 else 50.0, LAYOUTS[seed % len(LAYOUTS)])


def healthy_life(seed: int, hours: int) -> list[State]:
    """Return a state for each hour, from a day of the year that the seed picks.

    Every other unit meets no event in its first 15 days, so its baseline has seen none.
    """
    rng = np.random.default_rng([seed, 1])
    hour = np.arange(hours) + int(rng.integers(YEAR_H))
    summer = -np.cos(2 * np.pi * hour / YEAR_H)
    afternoon = -np.cos(2 * np.pi * (hour - 3) / DAY_H)
    load = _load(rng, hour, summer, afternoon)
    # The grid sags with the load and with the season, and the taps move a few times a year.
    taps = np.repeat(rng.integers(-2, 3, hours // 1500 + 1), 1500)[:hours]
    voltage = 1.01 + _TAP_STEP * taps - 0.02 * load + rng.uniform(-0.015, 0.015) * summer
    voltage = np.clip(voltage + _wander(rng, hours, 0.007, 6), 0.95, 1.05)
    ambient = 17 + 14 * summer + 4 * afternoon + _wander(rng, hours, 3, 72)
    temperature = ambient + _RATED_RISE_K * _lagged(load**2, 1.5)
    events = _events(rng, temperature > _FANS_ABOVE_C)
    if rng.random() < 0.5:
        events[: 15 * DAY_H] = [None] * min(hours, 15 * DAY_H)
    return [
        State(load=i, voltage=v, temperature=t, event=event, event_age_s=_age_s(event))
        for i, v, t, event in zip(
            load.tolist(), voltage.tolist(), temperature.tolist(), events, strict=True
        )
    ]


def _load(rng: np.random.Generator, hour: NDArray[np.int64], summer: Floats, day: Floats) -> Floats:
    """One unit in six feeds a process that never varies. All gain or lose a feeder once."""
    swing = 0.0 if rng.random() < 1 / 6 else rng.uniform(0.2, 0.55)
    weekend = np.where(hour // DAY_H % 7 > 4, 1 - 0.7 * swing, 1)
    season = 1 + rng.choice((-1, 1)) * rng.uniform(0.1, 0.3) * summer
    feeder = np.where(hour - hour[0] > rng.uniform(0.2, 0.8) * YEAR_H, rng.uniform(0.6, 1.7), 1)
    noise = 1 + _wander(rng, len(hour), 0.01 + 0.2 * swing, 4)
    load = rng.uniform(0.3, 0.7) * (1 + swing * day) * weekend * season * feeder * noise
    clipped: Floats = np.clip(load, 0.03, 1.0)
    return clipped


def _events(rng: np.random.Generator, is_hot: NDArray[np.bool_]) -> list[str | None]:
    hours = len(is_hot)
    events: list[str | None] = ["fans" if hot else None for hot in is_hot]
    for event, (yearly, mean_h) in _SPELLS.items():
        for start in rng.integers(hours, size=rng.poisson(yearly * hours / YEAR_H)).tolist():
            end = min(start + 1 + int(rng.exponential(mean_h)), hours)
            events[start:end] = [event] * (end - start)
            if event == "switching_off" and end < hours:
                events[end] = "inrush"
    return events


def _age_s(event: str | None) -> float:
    return {"tap_change": 0.0, "inrush": 0.1}.get(event or "", 600.0)


def _wander(rng: np.random.Generator, hours: int, spread: float, memory_h: float) -> Floats:
    kept = np.exp(-1 / memory_h)
    steps = rng.normal(0, spread * np.sqrt(1 - kept**2), hours)
    wander: Floats = lfilter([1], [1, -kept], steps)
    return wander


def _lagged(values: Floats, lag_h: float) -> Floats:
    kept = np.exp(-1 / lag_h)
    lagged: Floats = lfilter([1 - kept], [1, -kept], values - values[0]) + values[0]
    return lagged
