"""Bursts that keep to the line's phase: discharges in the air, and rattling in the frame."""

from collections.abc import Mapping
from math import hypot
from sys import intern

import numpy as np

from coilwatch.baseline.model import THRESHOLD, Deviation
from coilwatch.baseline.regression import Floats, robust_scatter
from coilwatch.schema.conditions import HUM_CHANGE

CHANCE = 2 / THRESHOLD
"""Random bursts reach twice their chance level in a few windows of a thousand."""
_FLOOR_DB = 0.05
_HUM_WANDER = 0.25
"""High harmonics beat into a pattern of their own, which moves as their sizes and phases do."""
_BEATING = 0.9
"""That pattern is strongest at one end of the loads or voltages, which this quantile stands for."""


class BurstPattern:
    """The healthy strength of one pattern. Only more of it is a fault."""

    def __init__(self, name: str, past: Floats, wander: float = 0.0, quantile: float = 0.5) -> None:
        """`wander` is the standard deviation of a healthy pattern, as a share of its strength.

        A change is measured from the median of the past, and a fault from its `quantile`.
        """
        self._name, self._chance, self._wander = name, intern(f"{name}_chance"), wander
        self.usual, self._highest = np.quantile(past, [0.5, quantile]).tolist()
        scatter = float(robust_scatter(past - self.usual))
        self._scatter = max(scatter, _FLOOR_DB) * (1 + 3 / len(past))

    def deviation(self, indicators: Mapping[str, float]) -> Deviation:
        now, chance = indicators.get(self._name, 0.0), CHANCE * indicators.get(self._chance, 0.0)
        total, unexplained = (
            self._rise(now, self.usual, chance),
            self._rise(now, self._highest, chance),
        )
        return Deviation(self._name, total, unexplained, HUM_CHANGE * (unexplained < total))

    def _rise(self, now: float, healthy: float, chance: float) -> float:
        return max(now - healthy, 0) / hypot(self._scatter, self._wander * healthy, chance)


def hum_pattern(name: str, past: Floats) -> BurstPattern:
    """Return the healthy `rattle` or `impacts` of a hum. Only the former holds its harmonics."""
    return BurstPattern(name, past, _HUM_WANDER, _BEATING if name.endswith("/rattle") else 0.5)
