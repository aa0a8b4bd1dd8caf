"""What a healthy unit's vibration looks like, at a given current, voltage and temperature.

The windings shake with the current squared and the core with the voltage, both at 2f. The current
is taken from the flux if there is any, else from the load that was sent, else from the hum itself.
"""

from dataclasses import dataclass

import numpy as np

from coilwatch.baseline.bursts import Pattern
from coilwatch.baseline.regression import Fit, Floats, fit
from coilwatch.baseline.table import THRESHOLD, TINY, Conditions, Expectation, columns, decibels
from coilwatch.predictions import DE_ENERGISED, TRANSIENT

_FLUX, _LOAD, _VOLTAGE, _TEMPERATURE = range(4)
_HUM = -1
_KNOWN_SHARE = 0.6
"""A condition is used only if this share of the learnt observations came with it."""

# Each pair is for the 2f line and the 4f line. All are standard deviations.
_JUDGED = ("2f", "4f")
_FLOOR = np.array([[0.025], [0.06]])
"""Of the line: unbalance, power factor, a sensor's gain."""
_PER_VOLT = np.array([[3.5], [10.0]])
"""Of the core's part, for each per unit of voltage. The 4f line comes from near saturation."""
_PER_KELVIN = np.array([[0.001], [0.004]])
"""Of the line: warm resin is softer, and moves the resonances."""
_DISTORTION = np.array([[0.1], [3.0]])
"""Of a change at 10f to 14f. A rectifier shows there, and a loose winding hardly does."""
_PER_THD = np.array([[0.003], [0.04]])
"""Of the hum, for each % by which the flux's distortion changes."""
_SATURATION = np.array([[0.3], [0.7]])
"""Of a rise at 1f and 3f, which DC bias causes."""
_SPILL = np.array([[0.005], [0.015]])
"""Of the hum: what the usual distortion of the load, and the other phases, add to a weak line."""
_CURVATURE = np.array([[1.0], [2.5]])
"""Of the doubt outside the learnt loads. At 4f, core and winding may add or cancel."""
_UNSENT_VOLTAGE, _UNSENT_KELVIN = 0.015, 15.0
"""How far the seasons move what is not sent. Five of these are the limits of a normal grid."""

_BROADBAND = 2 / THRESHOLD
"""Fans and rain can be as loud as the unit, so what is no hum must grow by twice its whole RMS."""
_LOUDER_DB = 20 / THRESHOLD
"""With no load known, a tenfold hum is still more than going from no load to rated load gives."""
_HUMMING = 10.0
"""The strongest of 2f and 4f over the noise beside them."""
_SILENT = 0.1
"""Of the quietest hum learnt. The core hums at any load, so less means no voltage."""
_INRUSH = 1.5
"""The rise at 1f and 3f, as a share of the hum expected."""


def hums(names: tuple[str, ...], values: Floats) -> bool:
    at = columns(names)
    lines = np.maximum(values[at["2f"]], values[at["4f"]])
    return bool((lines > _HUMMING * values[at["noise"]]).any())


def hum_of(names: tuple[str, ...], values: Floats) -> Floats:
    """Return the 2f amplitude over all the channels, of one observation or of rows of them."""
    hum: Floats = np.sqrt((values[..., columns(names)["2f"]] ** 2).mean(axis=-1)) + TINY
    return hum


@dataclass(frozen=True, eq=False)
class _Curve:
    """Every indicator against the force of the windings, which is 1 on average."""

    fit: Fit
    usual_drive: float
    lowest: float
    highest: float
    known: list[int]
    centres: Floats


class HumModel:
    def __init__(self, names: tuple[str, ...], rows: Floats, conditions: Floats) -> None:
        """`conditions` has a row of `Conditions` for each of `rows`, with NaN for None."""
        self._names, self._at = names, columns(names)
        self._rows, self._conditions = rows, conditions
        self._learnt = np.isfinite(conditions).mean(axis=0) >= _KNOWN_SHARE
        self._lines = np.stack([self._at[quantity] for quantity in _JUDGED])
        self._high = np.concatenate([self._at[f"{order}f"] for order in (10, 12, 14)])
        self._odd = np.concatenate([self._at["1f"], self._at["3f"]])
        self._rattle = Pattern(names, rows, "rattle")
        self._humming = bool(np.mean([hums(names, row) for row in rows]) > 0.5)
        hum = hum_of(names, rows)
        self._hum, self._quietest = float(np.median(hum)), float(np.quantile(hum, 0.1))
        self._loudest = np.quantile(rows[:, self._at["level"]], 0.9, axis=0)
        # Phasors can cancel, so a line that is weak here may still move as much as a strong one.
        self._sizes = np.hypot(np.median(rows, axis=0), 0.2 * self._hum)
        core = np.quantile(rows[:, self._lines], 0.1, axis=0)
        self._core = np.hypot(core, 0.15 * self._quietest)
        self._curves: dict[tuple[int, ...], _Curve] = {}

    def expect(self, values: Floats, conditions: Conditions, thd_change: float) -> Expectation:
        sent = [i for i, value in enumerate(conditions) if value is not None and self._learnt[i]]
        source = sent[0] if sent and sent[0] <= _LOAD else _HUM
        curve = self._curve(source, [i for i in sent if i > _LOAD])
        hum = float(hum_of(self._names, values))
        now = np.array(conditions, float)
        force = (hum if source == _HUM else now[source] ** 2) / curve.usual_drive
        terms = np.concatenate([[force - 1], now[curve.known] - curve.centres])
        expected, variance = curve.fit.predict(terms, _noise_scale(force))
        # An amplitude that falls to nothing has passed through a null, and grows again.
        expected = np.abs(expected)
        expected[self._rattle.columns] = self._rattle.usual

        deviations = np.zeros_like(values)
        change = values - expected
        saturation = _across(np.maximum(change[self._odd], 0), len(self._loudest))
        if self._humming and hum < _SILENT * self._quietest:
            return Expectation(expected, deviations, DE_ENERGISED)
        if self._humming and saturation.max() > _INRUSH * max(hum, self._quietest):
            return Expectation(expected, deviations, TRANSIENT)

        lines = self._lines
        due = max(float(hum_of(self._names, expected)), self._quietest)
        spreads = [
            _FLOOR * expected[lines],
            _SPILL * due,
            values[self._at["noise"]],
            _DISTORTION * _across(change[self._high], len(self._loudest)),
            _PER_THD * thd_change * due,
            _SATURATION * saturation,
            _CURVATURE * _beyond(curve, force) * self._sizes[lines],
            _PER_VOLT * self._core * (0.1 if _VOLTAGE in sent else 1) * _UNSENT_VOLTAGE,
            _PER_KELVIN * expected[lines] * (0.2 if _TEMPERATURE in sent else 1) * _UNSENT_KELVIN,
        ]
        deviations[lines] = change[lines] / np.sqrt(variance[lines] + sum(s**2 for s in spreads))
        deviations[self._rattle.columns] = self._rattle.deviations(values)
        self._judge_loudness(values, expected, deviations, source != _HUM)
        return Expectation(expected, deviations)

    def _judge_loudness(
        self, values: Floats, expected: Floats, deviations: Floats, load_known: bool
    ) -> None:
        level, broadband = self._at["level"], self._at["broadband"]
        if not (load_known and self._humming):
            expected[level] = np.minimum(expected[level], self._loudest)
            expected[broadband] = np.median(self._rows[:, broadband], axis=0)
            deviations[level] = np.maximum(decibels(values[level], self._loudest), 0) / _LOUDER_DB
        whole = max(expected[level].max(), self._loudest.max()) + TINY
        rise = np.maximum(values[broadband] - expected[broadband], 0)
        deviations[broadband] = rise / (_BROADBAND * whole)

    def _curve(self, source: int, known: list[int]) -> _Curve:
        key = (source, *known)
        if key not in self._curves:
            self._curves[key] = self._fit_curve(source, known)
        return self._curves[key]

    def _fit_curve(self, source: int, known: list[int]) -> _Curve:
        drive = hum_of(self._names, self._rows)
        if source != _HUM:
            drive = self._conditions[:, source] ** 2
        whole = np.isfinite(drive)
        usual = float(drive[whole].mean()) + TINY
        force = drive[whole] / usual
        centres = np.array([np.nanmean(self._conditions[:, i]) for i in known])
        # A reading that was missing then counts as the usual one.
        offsets = np.nan_to_num(self._conditions[whole][:, known] - centres)
        slopes = {_VOLTAGE: _PER_VOLT, _TEMPERATURE: 2 * _PER_KELVIN}
        priors = np.outer(self._sizes, [1.0, *(slopes[i].max() for i in known)])
        for term, i in enumerate(known, 1):
            priors[self._lines, term] = slopes[i] * self._sizes[self._lines]
        terms = np.column_stack([force - 1, offsets])
        learnt = fit(self._rows[whole], terms, priors, (1 + force) / 2, 0.005 * self._sizes)
        lowest, highest = np.quantile(force, [0.05, 0.95]).tolist()
        return _Curve(learnt, usual, lowest, highest, known, centres)


def _noise_scale(force: float) -> float:
    return (1 + force) / 2


def _across(changes: Floats, channels: int) -> Floats:
    """Return, for each channel, the root sum of squares over several harmonics."""
    total: Floats = np.sqrt((changes.reshape(-1, channels) ** 2).sum(axis=0))
    return total


def _beyond(curve: _Curve, force: float) -> float:
    """Return the doubt that comes of leaving the learnt range, as a share of a line's size.

    Two phasors add along a hyperbola, not a line; and over a narrow range the slope is mostly
    that of the errors in the load itself.
    """
    distance = max(force - curve.highest, curve.lowest - force, 0)
    return distance * (0.05 + 0.07 / (0.2 + curve.highest - curve.lowest))
