"""What makes a channel's samples unfit for a window."""

from enum import StrEnum
from math import isnan

import numpy as np
from numpy.typing import NDArray

from coilwatch.signals.sources import Samples

_LARGEST_VALUE = 1e15
"""Above any real reading. The square of a larger one, summed over a window, overflows."""
_CLIPPED_SHARE = 0.005
_PILE_UP = 4
"""A noiseless, coarsely quantised sine has at most 2.4 times as many top codes as next ones."""
_FEWEST_STEPS = 32
"""A signal that spans fewer converter steps is quiet, not clipped: 8 bits already give 256."""


class Defect(StrEnum):
    MISSING = "missing"
    GAP = "gap"
    NOT_FINITE = "not_finite"
    FLAT = "flat"
    CLIPPED = "clipped"


ChannelDefects = tuple[Defect | None, ...]
"""What is wrong with each channel of a source, and None for a valid one."""


def find_defects(raws: Samples) -> list[ChannelDefects]:
    """Take (windows, channels, samples), and return each window's defects."""
    highest, lowest = raws.max(axis=2), raws.min(axis=2)
    # Only a limit that is met twice running can be a rail, and in a valid signal few are.
    at_limit = (raws == highest[..., None]) | (raws == lowest[..., None])
    rests = (at_limit[..., 1:] & at_limit[..., :-1]).any(axis=2)
    windows = zip(raws, highest.tolist(), lowest.tolist(), rests.tolist(), strict=True)
    return [tuple(map(_find_defect, *window)) for window in windows]


def summarise(defects: ChannelDefects) -> Defect | None:
    """Return the one defect that stands for a source: the first in the order of `Defect`."""
    if not any(defects):
        return None
    return next(defect for defect in Defect if defect in defects)


def _find_defect(
    channel: NDArray[np.float32], highest: float, lowest: float, rests: bool
) -> Defect | None:
    if isnan(highest):
        return Defect.MISSING if np.isnan(channel).all() else Defect.GAP
    if max(highest, -lowest) > _LARGEST_VALUE:
        return Defect.NOT_FINITE
    if highest == lowest:
        return Defect.FLAT
    if rests and (_piles_up(channel, highest) or _piles_up(channel, lowest)):
        step = np.diff(np.unique(channel)).min()
        return Defect.CLIPPED if highest - lowest >= _FEWEST_STEPS * step else None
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
