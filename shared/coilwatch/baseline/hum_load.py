"""How the lines of a hum follow the load, within the loads that were learnt and beyond them."""

from math import isfinite, log10
from typing import TypeVar

import numpy as np

from coilwatch.baseline.model import UNLOADED
from coilwatch.baseline.packed import PackedArrays
from coilwatch.baseline.regression import Floats, robust_scatter
from coilwatch.features.measurement import TINY

_Load = TypeVar("_Load", float, Floats)

NEAREST = 5
"""The observations of the past that one is compared with."""
_LEAST_SCATTER_DB = 1.0
"""About a fitted slope. Less would be luck, in a few samples."""
_USUAL_SLOPE = 0.2
"""The standard deviation of a slope before any is seen. Above 2f the core makes most of a line."""


class LoadResponse:
    """The force of the windings, which goes with the current squared, by one sign of the load."""

    def __init__(self, loads: Floats, levels: Floats, twice: int) -> None:
        known = np.isfinite(loads)
        self._usual = float(np.median(loads[known & (loads > 0)]))
        forces = (20 * np.log10(self._force(np.where(known, loads, self._usual)))).astype("f4")
        slopes, errors = _slopes(forces.astype(float), levels)
        likeliest = np.clip(slopes * _trust(errors), 0, 1, dtype="f4")
        # A line that was seen at one load only may be all the windings'.
        steepest = np.minimum(2 * (np.abs(slopes) + errors), 1, dtype="f4")
        self._forces = forces
        self._arrays = PackedArrays(likeliest, steepest, levels[:, twice].astype("f4"))
        by_load = levels[forces.argsort(), twice]
        self.scatter_db = float(robust_scatter(np.diff(by_load, 2))) / 6**0.5
        """Of the 2f line, among the observations at one load."""

    def twice_near(self, load: float) -> float:
        """Return the median power of the 2f line in the observations that are nearest in load."""
        _, _, twice_db = self._arrays.unpack()
        nearest = np.sort(twice_db[self.distances(load).argsort()[:NEAREST]])
        return 10 ** (float(nearest[len(nearest) // 2]) / 10)

    def distances(self, load: float) -> Floats:
        distances: Floats = np.abs(self._forces - 20 * log10(self._force(load)))
        return distances

    def moved(self, power: Floats, then: float, now: float, twice: int) -> tuple[Floats, Floats]:
        """Return the lines' likely power at another load, and the most that they can have."""
        step = 2 * log10(self._force(now) / self._force(then if isfinite(then) else self._usual))
        likeliest, steepest, _ = self._arrays.unpack()
        likely = power * 10 ** (step * likeliest)
        if step <= 0:
            return likely, power * 10 ** (step * likeliest / 2)
        most = power * 10 ** (step * steepest)
        most[twice] = power[twice] * 10**step
        return likely, most

    def _force(self, load: _Load) -> _Load:
        return load * load + (UNLOADED * self._usual) ** 2


def _slopes(drive: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Return how many dB each line moves with one of `drive`, and the standard error of that."""
    centred, moves = drive - drive.mean(), levels - levels.mean(axis=0)
    spread = centred @ centred + TINY
    slopes = centred @ moves / spread
    errors = (
        np.maximum((moves - np.outer(centred, slopes)).std(axis=0), _LEAST_SCATTER_DB) / spread**0.5
    )
    return slopes, errors


def _trust(errors: Floats) -> Floats:
    """Return the share of a fitted slope that is believed, given its standard error."""
    return _USUAL_SLOPE**2 / (_USUAL_SLOPE**2 + errors**2)


def steepest_slopes(drive: Floats, levels: Floats) -> Floats:
    """Return the steepest that each line can follow the windings' force beyond the loads seen.

    The windings' share of a line grows with the load, up to all of it.
    """
    slopes, errors = _slopes(drive, levels)
    known = _trust(errors)
    exponents: Floats = np.minimum(2 * (known * np.abs(slopes) + errors * known**0.5), 1)
    return exponents
