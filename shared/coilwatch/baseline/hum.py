"""What a healthy unit's vibration looks like, at a given current, voltage and temperature.

The windings shake with the current squared and the core with the voltage, both at 2f. The current
is taken from the flux if there is any, else from the load that was sent, else from the hum itself.
"""

from dataclasses import dataclass
from math import hypot, sqrt
from operator import sub

import numpy as np

from coilwatch.baseline.bursts import Pattern
from coilwatch.baseline.regression import Fit, Floats, fit
from coilwatch.baseline.table import (
    THRESHOLD,
    TINY,
    Expectation,
    OperatingPoint,
    Row,
    columns,
    decibels,
)
from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT

_FLUX, _LOAD, _VOLTAGE, _TEMPERATURE = range(4)
_HUM = -1
_KNOWN_SHARE = 0.6
"""A condition is used only if this share of the learnt observations came with it."""

# Each pair is for the 2f line and the 4f line. All are standard deviations.
_JUDGED = ("2f", "4f")
_FLOOR = (0.025, 0.06)
"""Of the line: unbalance, power factor, a sensor's gain."""
_PER_VOLT = (3.5, 10.0)
"""Of the core's part, for each per unit of voltage. The 4f line comes from near saturation."""
_PER_KELVIN = (0.001, 0.004)
"""Of the line: warm resin is softer, and moves the resonances."""
_DISTORTION = (0.1, 3.0)
"""Of a change at 10f to 14f. A rectifier shows there, and a loose winding hardly does."""
_PER_THD = (0.003, 0.04)
"""Of the hum, for each % by which the flux's distortion changes."""
_SATURATION = (0.3, 0.7)
"""Of a rise at 1f and 3f, which DC bias causes."""
_SPILL = (0.005, 0.015)
"""Of the hum: what the usual distortion of the load, and the other phases, add to a weak line."""
_CURVATURE = (1.0, 2.5)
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


def hums(names: tuple[str, ...], values: Row) -> bool:
    at = columns(names)
    channels = zip(at["2f"], at["4f"], at["noise"], strict=True)
    return any(max(values[a], values[b]) > _HUMMING * values[noise] for a, b, noise in channels)


def hum_of(names: tuple[str, ...], rows: Floats) -> Floats:
    """Return the 2f amplitude over all the channels, of each row."""
    hum: Floats = np.sqrt((rows[:, columns(names)["2f"]] ** 2).mean(axis=-1)) + TINY
    return hum


@dataclass(frozen=True, eq=False)
class _Curve:
    """Every indicator against the force of the windings, which is 1 on average."""

    fit: Fit
    usual_drive: float
    lowest: float
    highest: float
    known: list[int]
    centres: list[float]


class HumModel:
    def __init__(self, names: tuple[str, ...], rows: Floats, conditions: Floats) -> None:
        """`conditions` has a row of `Conditions` for each of `rows`, with NaN for None."""
        self._names, self._at = names, columns(names)
        # A sample has four digits, and a fleet has thousands of these.
        self._rows, self._conditions = rows.astype(np.float32), conditions.astype(np.float32)
        self._learnt = (np.isfinite(conditions).mean(axis=0) >= _KNOWN_SHARE).tolist()
        self._lines = [self._at[quantity] for quantity in _JUDGED]
        self._high = list(zip(*(self._at[f"{order}f"] for order in (10, 12, 14)), strict=True))
        self._odd = list(zip(self._at["1f"], self._at["3f"], strict=True))
        self._rattle = Pattern(names, rows, "rattle")
        self._humming = bool(np.mean([hums(names, row) for row in rows.tolist()]) > 0.5)
        hum = hum_of(names, rows)
        self._hum, self._quietest = float(np.median(hum)), float(np.quantile(hum, 0.1))
        self._loudest: Row = np.quantile(rows[:, self._at["level"]], 0.9, axis=0).tolist()
        self._medians: Row = np.median(rows, axis=0).tolist()
        # Phasors can cancel, so a line that is weak here may still move as much as a strong one.
        self._sizes = [hypot(median, 0.2 * self._hum) for median in self._medians]
        core = np.quantile(rows[:, self._lines], 0.1, axis=0)
        self._core: list[Row] = np.hypot(core, 0.15 * self._quietest).tolist()
        self._curves: dict[tuple[int, ...], _Curve] = {}

    def expect(self, values: Row, conditions: OperatingPoint, thd_change: float) -> Expectation:
        sent = {i: now for i, now in enumerate(conditions) if now is not None and self._learnt[i]}
        source = next((i for i in (_FLUX, _LOAD) if i in sent), _HUM)
        curve = self._curve(source, [i for i in sent if i > _LOAD])
        hum = self._hum_in(values)
        force = (hum if source == _HUM else sent[source] ** 2) / curve.usual_drive
        offsets = [sent[i] - centre for i, centre in zip(curve.known, curve.centres, strict=True)]
        expected, variances = curve.fit.predict([force - 1, *offsets], _noise_scale(force))
        # An amplitude that falls to nothing has passed through a null, and grows again.
        expected = list(map(abs, expected))
        for column, usual in self._rattle.usual.items():
            expected[column] = usual

        change = list(map(sub, values, expected))
        saturations = [hypot(*(max(change[at], 0) for at in odd)) for odd in self._odd]
        if self._humming and hum < _SILENT * self._quietest:
            return Expectation(expected, {}, DE_ENERGISED)
        if self._humming and max(saturations) > _INRUSH * max(hum, self._quietest):
            return Expectation(expected, {}, TRANSIENT)

        due, beyond = max(self._hum_in(expected), self._quietest), _beyond(curve, force)
        volts = (0.1 if _VOLTAGE in sent else 1) * _UNSENT_VOLTAGE
        kelvin = (0.2 if _TEMPERATURE in sent else 1) * _UNSENT_KELVIN
        deviations = {}
        for line, channels in enumerate(self._lines):
            for channel, column in enumerate(channels):
                spread = hypot(
                    _FLOOR[line] * expected[column],
                    _SPILL[line] * due,
                    values[self._at["noise"][channel]],
                    _DISTORTION[line] * hypot(*(change[at] for at in self._high[channel])),
                    _PER_THD[line] * thd_change * due,
                    _SATURATION[line] * saturations[channel],
                    _CURVATURE[line] * beyond * self._sizes[column],
                    _PER_VOLT[line] * self._core[line][channel] * volts,
                    _PER_KELVIN[line] * expected[column] * kelvin,
                )
                deviations[column] = change[column] / sqrt(variances[column] + spread * spread)
        deviations |= self._judge_loudness(values, expected, source != _HUM)
        return Expectation(expected, deviations | self._rattle.deviations(values))

    def _hum_in(self, values: Row) -> float:
        lines = self._at["2f"]
        return hypot(*(values[column] for column in lines)) / sqrt(len(lines)) + TINY

    def _judge_loudness(self, values: Row, expected: Row, load_known: bool) -> dict[int, float]:
        levels, broadbands = self._at["level"], self._at["broadband"]
        deviations = {}
        if not (load_known and self._humming):
            for level, broadband, loudest in zip(levels, broadbands, self._loudest, strict=True):
                expected[level] = min(expected[level], loudest)
                expected[broadband] = self._medians[broadband]
                deviations[level] = max(decibels(values[level], loudest), 0) / _LOUDER_DB
        whole = max(*(expected[level] for level in levels), *self._loudest) + TINY
        for column in broadbands:
            deviations[column] = max(values[column] - expected[column], 0) / (_BROADBAND * whole)
        return deviations

    def _curve(self, source: int, known: list[int]) -> _Curve:
        key = (source, *known)
        if key not in self._curves:
            self._curves[key] = self._fit_curve(source, known)
        return self._curves[key]

    def _fit_curve(self, source: int, known: list[int]) -> _Curve:
        rows, conditions = self._rows.astype(float), self._conditions.astype(float)
        drive = hum_of(self._names, rows)
        if source != _HUM:
            drive = conditions[:, source] ** 2
        whole = np.isfinite(drive)
        usual = float(drive[whole].mean()) + TINY
        force = drive[whole] / usual
        centres = np.array([np.nanmean(conditions[:, i]) for i in known])
        # A reading that was missing then counts as the usual one.
        offsets = np.nan_to_num(conditions[whole][:, known] - centres)
        slopes = {_VOLTAGE: np.array(_PER_VOLT), _TEMPERATURE: 2 * np.array(_PER_KELVIN)}
        sizes = np.array(self._sizes)
        priors = np.outer(sizes, [1.0, *(slopes[i].max() for i in known)])
        for term, i in enumerate(known, 1):
            priors[self._lines, term] = slopes[i][:, None] * sizes[self._lines]
        terms = np.column_stack([force - 1, offsets])
        learnt = fit(rows[whole], terms, priors, (1 + force) / 2, 0.005 * sizes)
        lowest, highest = np.quantile(force, [0.05, 0.95]).tolist()
        return _Curve(learnt, usual, lowest, highest, known, centres.tolist())


def _noise_scale(force: float) -> float:
    return (1 + force) / 2


def _beyond(curve: _Curve, force: float) -> float:
    """Return the doubt that comes of leaving the learnt range, as a share of a line's size.

    Two phasors add along a hyperbola, not a line; and over a narrow range the slope is mostly
    that of the errors in the load itself.
    """
    distance = max(force - curve.highest, curve.lowest - force, 0)
    return distance * (0.05 + 0.07 / (0.2 + curve.highest - curve.lowest))
