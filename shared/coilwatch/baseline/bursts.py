"""Bursts that keep to the line's phase: discharges in the air, and rattling in the frame."""

from math import sqrt

import numpy as np

from coilwatch.baseline.regression import Floats, fit
from coilwatch.baseline.table import THRESHOLD, Expectation, Row, columns, decibels

_CHANCE = 2 / THRESHOLD
"""Random bursts reach twice their chance level in a few windows of a thousand."""
_FLOOR_DB = 0.05
_LOUDER_DB = 20 / THRESHOLD
"""Fans and steady rain raise the hiss, so loudness alone must rise tenfold to count."""


class Pattern:
    """The healthy strength of one kind of burst, on each channel. Only more of it is a fault."""

    def __init__(self, names: tuple[str, ...], rows: Floats, quantity: str) -> None:
        judged = columns(names)[quantity]
        self._chance = columns(names)[f"{quantity}_chance"]
        count, channels = len(rows), len(judged)
        learnt = fit(
            rows[:, judged],
            np.empty((count, 0)),
            np.empty((channels, 0)),
            np.ones(count),
            np.full(channels, _FLOOR_DB),
        )
        usual, self._variances = learnt.predict([])
        self.usual = dict(zip(judged, usual, strict=True))
        """By column."""

    def deviations(self, values: Row) -> dict[int, float]:
        channels = zip(self.usual.items(), self._variances, self._chance, strict=True)
        return {
            column: max(values[column] - usual, 0) / sqrt(variance + (_CHANCE * values[by]) ** 2)
            for (column, usual), variance, by in channels
        }


class UltrasoundModel:
    """Healthy ultrasound does not follow the load, so one set of values serves them all."""

    def __init__(self, names: tuple[str, ...], rows: Floats) -> None:
        self._level = columns(names)["level"]
        self._pattern = Pattern(names, rows, "pattern")
        medians = enumerate(np.median(rows, axis=0).tolist())
        self._usual = [self._pattern.usual.get(column, median) for column, median in medians]

    def expect(self, values: Row) -> Expectation:
        deviations = self._pattern.deviations(values)
        for level in self._level:
            deviations[level] = max(decibels(values[level], self._usual[level]), 0) / _LOUDER_DB
        return Expectation(self._usual, deviations)
