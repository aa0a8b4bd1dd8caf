"""Bursts that keep to the line's phase: discharges in the air, and rattling in the frame."""

from collections.abc import Mapping
from math import hypot

import numpy as np

from coilwatch.baseline.model import THRESHOLD, Deviation
from coilwatch.baseline.regression import Floats, robust_scatter

CHANCE = 2 / THRESHOLD
"""Random bursts reach twice their chance level in a few windows of a thousand."""
_FLOOR_DB = 0.05


class BurstPattern:
    """The healthy strength of one pattern. Only more of it is a fault."""

    def __init__(self, name: str, past: Floats, wander: float = 0.0) -> None:
        """`wander` is the standard deviation of a healthy pattern, as a share of its strength."""
        self._name, self._chance = name, f"{name}_chance"
        self.usual = float(np.median(past))
        scatter = max(float(robust_scatter(past - self.usual)), _FLOOR_DB) * (1 + 3 / len(past))
        self._scatter = hypot(scatter, wander * self.usual)

    def deviation(self, indicators: Mapping[str, float]) -> Deviation:
        rise = max(indicators.get(self._name, 0.0) - self.usual, 0)
        size = rise / hypot(self._scatter, CHANCE * indicators.get(self._chance, 0.0))
        return Deviation(self._name, size, size)
