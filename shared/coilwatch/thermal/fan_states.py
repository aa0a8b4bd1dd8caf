"""First guesses at when the fans ran, for a unit whose log does not say."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from coilwatch.thermal.training_set import Column

FEWEST_SAMPLES = 12
"""Of each state of the fans, for it to be learnt."""
_REGROUPINGS = 20
_COOL_PERCENT = 30
"""The fans are taken to be off in this share of the time, when the unit is coolest."""

Mask = NDArray[np.bool_]


def switches(fans_on: Mask, hours: Column) -> bool:
    """Tell whether both states of the fans were seen for long enough to be learnt."""
    follows = hours > 0
    return bool(min((fans_on & follows).sum(), (~fans_on & follows).sum()) >= FEWEST_SAMPLES)


@dataclass(frozen=True)
class Steps:
    """The changes of the probes' mean. In each state of the fans, one linear law gives them."""

    rows: Column
    """(samples, 4): the no-load loss, the squared load and the rise, and then the change."""
    hottest_c: Column
    hours: Column

    @classmethod
    def of(
        cls, probes_c: dict[str, Column], load: Column, ambient_c: Column, hours: Column
    ) -> "Steps":
        probes = list(probes_c.values())
        mean_c = np.nanmean(probes, axis=0)
        before = np.roll(mean_c, 1)
        drivers = np.array([np.ones_like(mean_c), load**2, before - ambient_c])
        rows = np.vstack([drivers * hours, (mean_c - before) * (hours > 0)]).T
        return cls(rows, np.nanmax(probes, axis=0), hours)

    def by_thermostat(self) -> Mask:
        """Return the states under the start and stop temperatures that best explain the steps."""
        rows, hottest_c = self.rows, self.hottest_c
        products = (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)
        total = products.sum(0)

        def squares_left(fans_on: Mask) -> float:
            if not switches(fans_on, self.hours):
                return np.inf
            when_on = fans_on @ products
            grams = np.array([when_on, total - when_on]).reshape(2, 4, 4) + 1e-9 * np.eye(4)
            return float((1 / np.linalg.inv(grams)[:, -1, -1]).sum())

        levels = np.linspace(np.percentile(hottest_c, 2), np.percentile(hottest_c, 99.5), 30)
        candidates = (
            _thermostat(hottest_c, start_c, stop_c)
            for n, start_c in enumerate(levels)
            for stop_c in levels[: n + 1]
        )
        return min(candidates, key=squares_left)

    def by_cooling(self) -> Mask:
        """Return the steps that a law of faster cooling explains better: clusterwise regression.

        Where the fans cycle within a few rows, the log misses the peaks at which they start, and
        no thermostat fits it.
        """
        before_c = np.roll(self.hottest_c, 1)
        is_warm = np.maximum(self.hottest_c, before_c) > np.percentile(before_c, _COOL_PERCENT)
        fans_on: Mask = (self._errors(self.hours > 0) < 0) & (before_c > np.median(before_c))
        for _ in range(_REGROUPINGS):
            fans_on = is_warm & (abs(self._errors(fans_on)) < abs(self._errors(~fans_on)))
        return fans_on

    def _errors(self, fitted: Mask) -> Column:
        """Return each step, less what the law of the `fitted` ones makes of it."""
        drivers, changes = self.rows[:, :-1], self.rows[:, -1]
        errors: Column = changes - drivers @ np.linalg.lstsq(drivers[fitted], changes[fitted])[0]
        return errors


def _thermostat(hottest_c: Column, start_c: float, stop_c: float) -> Mask:
    decides = (hottest_c >= start_c) | (hottest_c <= stop_c)
    decided = np.maximum.accumulate(np.arange(len(hottest_c)) * decides)
    return np.append(False, hottest_c[decided][:-1] >= start_c)
