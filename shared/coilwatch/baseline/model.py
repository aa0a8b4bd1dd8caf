"""The contract between a baseline and the model that each kind of sensor fits to its past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import nan
from typing import NamedTuple, Protocol

from coilwatch.baseline.regression import Floats
from coilwatch.baseline.samples import Samples
from coilwatch.features.catalogue import describe, for_any_channels

THRESHOLD = 5.0
"""The departure, in standard deviations, that scores 1."""
UNLOADED = 0.1
"""Of the usual load. Below it the windings are silent, and the flux is that of stray fields."""
KNOWN_SHARE = 0.6
"""An indicator or a sign of the load is used only if this share of the past has it."""


class OperatingPoint(NamedTuple):
    """What may explain a healthy change. Each is NaN where it is not known.

    The order is that of the stored samples.
    """

    flux: float = nan
    """The leakage flux's level, which follows the load current."""
    load: float = nan
    """Per unit, from a reading."""
    voltage: float = nan
    """Per unit."""
    temperature: float = nan
    """°C."""
    current: float = nan
    """The level of the current waveforms."""
    distortion: float = nan
    """The load's total harmonic distortion, in %."""
    unbalance: float = nan
    """The largest departure of a phase's current from their mean, in %."""
    lag: float = nan
    """The angle of the power factor, in degrees from -90 to 90, whichever way the power flows."""


POINT_FIELDS = len(OperatingPoint._fields)
LOAD_SIGNS = tuple(map(OperatingPoint._fields.index, ("current", "flux", "load")))
"""Best first: a waveform is taken at the very moment of the window, and a reading is not."""


class Activity(Enum):
    """What a sensor shows of the unit, with no baseline to go by."""

    RUNNING = auto()
    UNLOADED = auto()
    """No current flows, though the unit may be energised."""
    SILENT = auto()
    INRUSH = auto()


@dataclass(frozen=True, slots=True)
class Past:
    """Healthy observations of one sensor. A model may keep this, which costs no memory."""

    names: tuple[str, ...]
    samples: Samples
    commissioned: "Past | None" = None
    """For a state that an operator added: the main past, which knows the scatter far better."""

    def rows(self) -> Floats:
        """Return (observations, names)."""
        return self.samples.table()[:, POINT_FIELDS:]

    def points(self) -> Floats:
        """Return (observations, the fields of OperatingPoint)."""
        return self.samples.table()[:, :POINT_FIELDS]


class Deviation(NamedTuple):
    indicator: str
    total: float
    """Signed, in standard deviations of the learnt scatter."""
    unexplained: float
    """The same, with all that the supply and the site can do allowed for. It is never larger."""
    explanation: str = ""
    """The advisory that accounts for the difference."""


class PastComparison(NamedTuple):
    expected: Sequence[float]
    """By column of the past: what the healthy unit would show now."""
    deviations: Sequence[Deviation] = ()
    """Small ones may be left out, but not the largest."""
    undecided: str | None = None
    """`unknown`, `de_energised` or `transient`, if the sensor cannot vouch for the unit now."""
    advisories: Sequence[str] = ()
    """What is worth knowing, though it is no change of the transformer."""


class Model(Protocol):
    def compare(self, indicators: Mapping[str, float], point: OperatingPoint) -> PastComparison:
        """Set an observation against the past, and change nothing.

        It is called for every vote, so it must be quick. The values are finite. Any of the past's
        indicators may be missing, as a channel dies or a rate falls, but not all of them.
        """


@for_any_channels
def columns(names: tuple[str, ...]) -> dict[str, list[int]]:
    """Return the columns of each quantity, in the order of the channels."""
    found: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        found.setdefault(describe(name).quantity, []).append(column)
    return found
