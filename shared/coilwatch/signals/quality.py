"""What makes a source's samples unfit for a window."""

from enum import StrEnum
from math import isnan
from operator import eq

import numpy as np
from numpy.typing import NDArray

from coilwatch.signals.sources import Samples

_LARGEST_VALUE = 1e15
"""Above any real reading. The square of a larger one, summed over a window, overflows."""
_CLIPPED_SHARE = 0.005
_PILE_UP = 4
"""A noiseless, coarsely quantised sine has at most 2.4 times as many top codes as next ones."""


class Defect(StrEnum):
    MISSING = "missing"
    GAP = "gap"
    NOT_FINITE = "not_finite"
    FLAT = "flat"
    CLIPPED = "clipped"


def find_defects(raws: Samples) -> list[Defect | None]:
    """Take (windows, channels, samples), and return what is wrong with each window."""
    highest, lowest = raws.max(axis=2), raws.min(axis=2)
    # Only a limit that is met twice running can be a rail, and in a sound signal few are.
    at_limit = (raws == highest[..., None]) | (raws == lowest[..., None])
    rests = (at_limit[..., 1:] & at_limit[..., :-1]).any(axis=(1, 2))
    return list(map(_find_defect, raws, highest.tolist(), lowest.tolist(), rests.tolist()))


def _find_defect(
    raw: Samples, highest: list[float], lowest: list[float], rests: bool
) -> Defect | None:
    if any(map(isnan, highest)):
        return Defect.MISSING if np.isnan(raw).all() else Defect.GAP
    if max(*highest, -min(lowest)) > _LARGEST_VALUE:
        return Defect.NOT_FINITE
    if any(map(eq, highest, lowest)):
        return Defect.FLAT
    if not rests:
        return None
    for channel, high, low in zip(raw, highest, lowest, strict=True):
        if _piles_up(channel, high) or _piles_up(channel, low):
            return Defect.CLIPPED
    return None


def _piles_up(channel: NDArray[np.float32], limit: float) -> bool:
    """Tell whether the samples rest at `limit`, as they do on a converter's rail."""
    at_limit = channel == limit
    count = np.count_nonzero(at_limit)
    if count < _CLIPPED_SHARE * channel.size:
        return False
    if not (at_limit[2:] & at_limit[1:-1] & at_limit[:-2]).any():
        return False
    distances = np.abs(channel[~at_limit] - limit)
    next_level = np.count_nonzero(distances == distances.min())
    # Sampling in step with the line repeats every value once a cycle, the next level's too.
    return bool(count > _PILE_UP * next_level or count > channel.size / 4)
