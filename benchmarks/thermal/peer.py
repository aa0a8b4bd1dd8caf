"""A simple peer: a linear fit to ambient and lagged squared current, and the phases' spread."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from benchmarks.thermal.plant import DAY_NS
from coilwatch.signals.readings import Reading

Floats = NDArray[np.float64]

_LAGS_MIN = (30, 120, 400)
_ROW_MIN = 10
_FITTED_DAYS = 28
_SPREAD_K = 8


def simple_residuals_k(readings: Sequence[Reading]) -> Floats:
    """Return (rows, windings). The current is interpolated across gaps."""
    minutes = np.array([(r.time_ns - readings[0].time_ns) / 60e9 for r in readings])
    squares = [np.mean(np.square(list(r.currents_a.values()))) / 1e6 for r in readings]
    grid = np.arange(0, minutes[-1] + 1, _ROW_MIN)
    heat, terms = np.interp(grid, minutes, squares), []
    for keep in np.exp(-_ROW_MIN / np.array(_LAGS_MIN)):
        terms.append(np.interp(minutes, grid, lfilter([1 - keep], [1, -keep], heat)))
    inputs = np.column_stack(
        [np.ones(len(minutes)), np.array([r.ambient_c for r in readings]), *terms]
    )
    measured = np.array([[c for _, c in sorted(r.temperatures_c.items())] for r in readings])
    fitted = minutes * 60e9 < _FITTED_DAYS * DAY_NS
    residuals: Floats = measured - inputs @ np.linalg.lstsq(inputs[fitted], measured[fitted])[0]
    return residuals


def simple_alarm_days(days: Floats, residuals_k: Floats) -> list[float]:
    """Return the ends of the days on which the spread has been over 8 K on 3 days of the last 5."""
    over, alarms = [], []
    for day in np.unique(days.astype(int)).tolist():
        over.append(np.ptp(np.median(residuals_k[days.astype(int) == day], axis=0)) > _SPREAD_K)
        if sum(over[-5:]) >= 3:
            alarms.append(day + 1.0)
    return alarms
