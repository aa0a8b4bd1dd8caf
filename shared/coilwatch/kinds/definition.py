"""What the rest of Coilwatch must know about a kind of sensor."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coilwatch.baseline.model import Activity, Deviation, Model, Past
    from coilwatch.baseline.observation import SensorIndicators
    from coilwatch.features.measurement import Measured, SourceBatch
    from coilwatch.features.model_features import Floats, Scaled


@dataclass(frozen=True)
class Demodulation:
    """The kind's windows hold the envelope of a band, in place of the waveform."""

    band_hz: tuple[float, float]
    least_heterodyned_rate_hz: float
    """For a detector that has already shifted the band down to audio."""


@dataclass(frozen=True)
class QuantityDefinition:
    """What an indicator measures. Harmonics, named like `6f`, need no entry."""

    meaning: str
    unit: str | None = None
    """None for the kind's own unit."""
    trended: bool = True
    spread: float | None = None
    """Least standard deviation among like healthy units. With None, units are not compared."""
    only_rises: bool = False
    """Less of it than in other units is no sign of a fault."""


@dataclass(frozen=True)
class FaultSign:
    """How a kind of sensor shows a fault."""

    words: str
    least_order: int = 0
    """The harmonic that the sample rate must reach."""


@dataclass(frozen=True, kw_only=True)
class KindDefinition:
    unit: str
    """The standard unit, which windows and indicators are in."""
    unit_factors: Mapping[str, float]
    """To the standard unit, by each unit's plain spelling: lower case, with `u` and `2`."""
    evident_units: frozenset[str]
    """The plain spellings that by themselves tell that a file's channel is of this kind."""
    least_rate_hz: float
    demodulation: Demodulation | None = None
    line_harmonics: tuple[int, ...] = ()
    """The harmonics that tell 50 from 60 Hz, in rising order."""
    peaks_per_cycle: int
    """1 for a quantity that follows the current, 2 for one that follows its square or size."""
    faults_survive_clipping: bool = False
    """Clipping cannot imitate a fault, so a clipped signal may still be used to name one."""
    model_features: Callable[[Scaled], list[Floats]]
    """Gives the networks' indicators, each (windows, ...) and independent of gain. Bundles are
    trained on them, so a change needs a new bundle format."""

    measure: Callable[[SourceBatch], Measured]
    """Gives the condition indicators. Baselines store them by name, so a name keeps its meaning."""
    quantities: Mapping[str, QuantityDefinition]
    trended_orders: tuple[int, ...] = ()
    """The harmonics that have an hourly trend."""
    phase_spreads_db: Mapping[str, float] = field(default_factory=dict)
    """By quantity: the standard deviation of an amplitude among the phases of a healthy unit."""
    surveyed: tuple[str, ...] = ()
    """The amplitudes that a survey compares among units, in decibels."""
    operating_point: Mapping[str, str] = field(default_factory=dict)
    """By field of `OperatingPoint`: the quantity of the whole source that gives it."""
    activity: Callable[[Mapping[str, float], SensorIndicators], Activity] | None = None
    """Tells from a sensor's indicators, with no baseline, whether the unit runs."""

    model: Callable[[Past], Model]
    """Fits the healthy behaviour of one sensor."""
    is_one_sensor: bool = False
    """The channels are judged together, against each other. Otherwise each is judged alone."""
    follows_load: bool = False
    """Commissioning waits for a range of loads."""
    faults: Mapping[str, FaultSign]
    """The faults that it shows, and how."""
    bears_out: tuple[str, ...] = ()
    """Faults that it cannot name, but that change it, and so support another kind's faint sign."""
    causes: Callable[[Sequence[Deviation], float], Sequence[str]] = lambda *_: ()
    """Gives the likely faults, likeliest first, from deviations of which one is past a limit."""
