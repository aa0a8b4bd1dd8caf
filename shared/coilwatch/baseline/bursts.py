"""Bursts that keep to the line's phase: discharges in the air, and rattling in the frame."""

import numpy as np

from coilwatch.baseline.regression import Floats, fit
from coilwatch.baseline.table import THRESHOLD, Expectation, columns, decibels

_CHANCE = 2 / THRESHOLD
"""Random bursts reach twice their chance level in a few windows of a thousand."""
_FLOOR_DB = 0.05
_LOUDER_DB = 20 / THRESHOLD
"""Fans and steady rain raise the hiss, so loudness alone must rise tenfold to count."""


class Pattern:
    """The healthy strength of one kind of burst, on each channel. Only more of it is a fault."""

    def __init__(self, names: tuple[str, ...], rows: Floats, quantity: str) -> None:
        self.columns = columns(names)[quantity]
        self._chance = columns(names)[f"{quantity}_chance"]
        count, channels = len(rows), len(self.columns)
        learnt = fit(
            rows[:, self.columns],
            np.empty((count, 0)),
            np.empty((channels, 0)),
            np.ones(count),
            np.full(channels, _FLOOR_DB),
        )
        self.usual, self._variance = learnt.predict(np.empty(0))

    def deviations(self, values: Floats) -> Floats:
        spread = np.sqrt(self._variance + (_CHANCE * values[self._chance]) ** 2)
        deviations: Floats = np.maximum(values[self.columns] - self.usual, 0) / spread
        return deviations


class UltrasoundModel:
    """Healthy ultrasound does not follow the load, so one set of values serves them all."""

    def __init__(self, names: tuple[str, ...], rows: Floats) -> None:
        self._level = columns(names)["level"]
        self._pattern = Pattern(names, rows, "pattern")
        self._usual = np.median(rows, axis=0)
        self._usual[self._pattern.columns] = self._pattern.usual

    def expect(self, values: Floats) -> Expectation:
        deviations = np.zeros_like(values)
        deviations[self._pattern.columns] = self._pattern.deviations(values)
        louder = decibels(values[self._level], self._usual[self._level])
        deviations[self._level] = np.maximum(louder, 0) / _LOUDER_DB
        return Expectation(self._usual, deviations)
