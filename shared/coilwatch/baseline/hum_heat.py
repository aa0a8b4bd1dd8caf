"""How far the lines of a hum may move at temperatures that commissioning did not see.

Heat softens the resin and moves the resonances, by an amount that is each unit's own. A line's
*swing*, the range that it covered in the healthy past, shows how much.
"""

from math import nan

import numpy as np
from numpy.typing import NDArray

from coilwatch.baseline.packed import PackedArrays
from coilwatch.baseline.regression import Floats

_TAILS, _TAILS_APART = (0.05, 0.95), 3.3
"""The quantiles that bound a swing, and the standard deviations that chance puts between them."""
_WIDEST_SWING_DB = 12.0
"""About the height of a resonance above its flanks. A wider range has some other cause."""
_FURTHER = 0.5
"""Of its swing: how far a line may go on, past the observations that are most like it."""
_STEEPEST = 3.0
"""On a resonance's flank, a line moves so many times faster than its mean over the learnt span."""
_LEAST_SPAN_K = 20.0
"""Over a narrower span of temperature, a swing is mostly of other causes."""


class HeatResponse:
    """The 2f line is left out: its swing is the load's, and it lies below most resonances."""

    def __init__(
        self,
        temperatures: Floats,
        levels: Floats,
        tolerances: Floats,
        is_clear: NDArray[np.bool_],
        twice: int,
    ) -> None:
        """`levels` and `tolerances` are in dB. `is_clear` marks the tones above the noise."""
        ranges = np.ptp(np.quantile(levels, _TAILS, axis=0), axis=0)
        swings = np.sqrt(np.maximum(ranges**2 - (_TAILS_APART * tolerances) ** 2, 0))
        swings = np.minimum(swings, _WIDEST_SWING_DB, dtype="f4")
        swings[twice] = 0

        # A resonance may reach a line that has been steady so far, as it has reached others.
        lively = float(np.quantile(swings[is_clear], 0.75)) if is_clear.any() else 0.0
        reach_db = np.maximum(swings, lively)
        reach_db[twice] = 0
        self._arrays = PackedArrays(_FURTHER * swings, reach_db)
        known = temperatures[np.isfinite(temperatures)].tolist()
        self._coldest, self._hottest = min(known, default=nan), max(known, default=nan)

    @property
    def further_db(self) -> Floats:
        """For each tone, whether the temperature is measured or not."""
        return self._arrays.unpack()[0]

    def moved(self, power: Floats, temperature: float) -> Floats:
        """Return the most power that the tones can have, at a temperature that may be NaN."""
        beyond_k = max(self._coldest - temperature, temperature - self._hottest)
        if not beyond_k > 0:
            return power
        share = _STEEPEST * beyond_k / max(self._hottest - self._coldest, _LEAST_SPAN_K)
        _, reach_db = self._arrays.unpack()
        most: Floats = power * 10 ** (min(share, 1) * reach_db / 10)
        return most
