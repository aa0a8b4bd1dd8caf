"""What a healthy winding's leakage flux looks like: one shape, whatever the current."""

import numpy as np

from coilwatch.baseline.quantities import ORDERS
from coilwatch.baseline.regression import Floats, fit
from coilwatch.baseline.table import TINY, Expectation, columns
from coilwatch.predictions import TRANSIENT, UNKNOWN
from coilwatch.sources import Kind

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


def carries_current(names: tuple[str, ...], values: Floats) -> bool:
    at = columns(names)
    return bool(values[at["level"][0]] > _FLOWING * values[at["noise"][0]])


class FluxModel:
    def __init__(self, names: tuple[str, ...], rows: Floats) -> None:
        self._names, self._at = names, columns(names)
        levels = rows[:, self._at["level"][0]] + TINY
        self._usual = float(np.median(levels))
        lines = [self._at[f"{order}f"] for order in ORDERS[Kind.FLUX]]
        self._proportional = np.concatenate([*lines, self._at["level"]])
        self._floors = np.zeros(len(names))
        for quantity, floor in _SHAPE_FLOOR.items():
            self._floors[self._at.get(quantity, [])] = floor
        self._judged = self._floors > 0

        shapes = rows.copy()
        shapes[:, self._proportional] *= 100 / levels[:, None]
        lightness = self._usual / levels
        priors = np.full((len(names), 1), _LOAD_FREE)
        least = np.where(self._judged, 0.05, 1e-3)
        self._fit = fit(shapes, lightness[:, None] - 1, priors, _noise_scale(lightness), least)

    def expect(self, values: Floats) -> Expectation:
        level = float(values[self._at["level"][0]])
        lightness = self._usual / max(level, _LEAST_LEVEL * self._usual)
        scale = float(_noise_scale(np.array(lightness)))
        expected, variance = self._fit.predict(np.array([lightness - 1]), scale)
        expected[self._proportional] = np.maximum(expected[self._proportional], 0) * level / 100
        even, noise = self._at["even"][0], self._at["noise"][0]
        saturation = max(values[even] - expected[even], 0)
        if level < _LEAST_LEVEL * self._usual or not carries_current(self._names, values):
            return Expectation(expected, np.zeros_like(values), UNKNOWN)
        if saturation > _INRUSH_PERCENT:
            return Expectation(expected, np.zeros_like(values), TRANSIENT)
        variance += (
            self._floors**2
            + (_LOAD_FREE_DRIFT * lightness) ** 2
            + (_SATURATION * saturation) ** 2
            + (100 * values[noise] / level) ** 2
        )
        return Expectation(expected, self._judged * (values - expected) / np.sqrt(variance))


def _noise_scale(lightness: Floats) -> Floats:
    return np.maximum(lightness, 1)
