"""What a healthy winding's leakage flux looks like: one shape, whatever the current."""

from math import hypot, sqrt

import numpy as np

from coilwatch.baseline.regression import Floats, fit
from coilwatch.baseline.table import TINY, Expectation, Row, columns
from coilwatch.features.catalogue import ORDERS
from coilwatch.schema.verdicts import TRANSIENT, UNKNOWN
from coilwatch.signals.sources import Kind

_SHAPE_FLOOR = {"share": 0.5, "in_phase": 0.8, "quadrature": 0.8}
"""In %. Gains drift with temperature and age, and the next phase's load is never quite equal."""
_LOAD_FREE = 1.0
"""In % of the usual level: magnetising current and stray fields, which tell at light load."""
_LOAD_FREE_DRIFT = 0.3
"""In % of the usual level: how much those move with the voltage and with the neighbours."""
_SATURATION = 0.5
"""A core that saturates on one side adds about as much at 1f as at 2f, in a shape of its own."""
_INRUSH_PERCENT = 15.0
"""Of second harmonic, at which differential relays restrain too."""
_FLOWING = 20.0
"""The level over the noise, below which no current is worth measuring."""
_LEAST_LEVEL = 0.1
"""Of the usual level. Below it the shape is that of the stray fields."""


def carries_current(names: tuple[str, ...], values: Row) -> bool:
    at = columns(names)
    return values[at["level"][0]] > _FLOWING * values[at["noise"][0]]


class FluxModel:
    def __init__(self, names: tuple[str, ...], rows: Floats) -> None:
        self._names, self._at = names, columns(names)
        levels = rows[:, self._at["level"][0]] + TINY
        self._usual = float(np.median(levels))
        quantities = [*(f"{order}f" for order in ORDERS[Kind.FLUX]), "level"]
        self._proportional = [column for quantity in quantities for column in self._at[quantity]]
        self._floors = {
            column: floor
            for quantity, floor in _SHAPE_FLOOR.items()
            for column in self._at.get(quantity, [])
        }

        shapes = rows.copy()
        shapes[:, self._proportional] *= 100 / levels[:, None]
        lightness = self._usual / levels
        priors = np.full((len(names), 1), _LOAD_FREE)
        least = np.array([0.05 if column in self._floors else 1e-3 for column in range(len(names))])
        self._fit = fit(shapes, lightness[:, None] - 1, priors, np.maximum(lightness, 1), least)

    def expect(self, values: Row) -> Expectation:
        level = values[self._at["level"][0]]
        lightness = self._usual / max(level, _LEAST_LEVEL * self._usual)
        expected, variances = self._fit.predict([lightness - 1], max(lightness, 1))
        for column in self._proportional:
            expected[column] = max(expected[column], 0.0) * level / 100
        even, noise = self._at["even"][0], self._at["noise"][0]
        saturation = max(values[even] - expected[even], 0)
        if level < _LEAST_LEVEL * self._usual or not carries_current(self._names, values):
            return Expectation(expected, {}, UNKNOWN)
        if saturation > _INRUSH_PERCENT:
            return Expectation(expected, {}, TRANSIENT)
        shared = hypot(
            _LOAD_FREE_DRIFT * lightness, _SATURATION * saturation, 100 * values[noise] / level
        )
        deviations = {
            column: (values[column] - expected[column])
            / sqrt(variances[column] + floor**2 + shared**2)
            for column, floor in self._floors.items()
        }
        return Expectation(expected, deviations)
