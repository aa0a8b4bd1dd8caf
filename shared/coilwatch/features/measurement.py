"""What a kind of sensor is given to measure, and the form of its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coilwatch.signals.quality import ChannelDefects, Defect
from coilwatch.signals.sources import Samples

Floats = NDArray[np.floating]
ChannelSets = tuple[tuple[int, ...], ...]
"""For each column, the indexes of the channels that it is of. Empty stands for the whole source."""

WHOLE_SOURCE: ChannelSets = ((),)
TINY = 1e-30


@dataclass(frozen=True, eq=False)
class SourceBatch:
    """One source of several windows. No window may affect another's indicators."""

    signals: Samples
    """(windows, channels, POINTS). A dead channel holds zeros."""
    defects: ChannelDefects
    sensors: ChannelSets
    """The channels that are the axes of one sensor, and each other channel alone."""
    top_order: int
    """The highest harmonic that the sample rate allows."""
    paces: Floats
    """(windows,): the line frequency over the nominal one, as another source showed it, or 1."""

    def channels(self, clipped: bool = False) -> list[int]:
        """Return the indexes of the valid channels, and if asked those of the clipped ones."""
        usable = (None, Defect.CLIPPED) if clipped else (None,)
        return [index for index, defect in enumerate(self.defects) if defect in usable]


class Columns(NamedTuple):
    quantities: tuple[str, ...]
    channels: ChannelSets
    values: Floats
    """(windows, channels, quantities)."""


class Measured(NamedTuple):
    columns: Sequence[Columns]
    paces: Floats | None = None
    """If the source itself shows the line frequency."""


def each_alone(channels: Sequence[int]) -> ChannelSets:
    return tuple((channel,) for channel in channels)


def columns_of(channels: ChannelSets, **values: Floats) -> Columns:
    """Gather quantities that are each (windows, channels)."""
    return Columns(tuple(values), channels, np.array(list(values.values())).transpose(1, 2, 0))
