"""What the rest of Coilwatch must know about a kind of sensor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coilwatch.features.model_features import Floats, Scaled


@dataclass(frozen=True)
class Demodulation:
    """The kind's windows hold the envelope of a band, in place of the waveform."""

    band_hz: tuple[float, float]
    least_heterodyned_rate_hz: float
    """For a detector that has already shifted the band down to audio."""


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
    """The harmonics that tell 50 from 60 Hz. None may be common to both, as 300 Hz is."""
    peaks_per_cycle: int
    """1 for a quantity that follows the current, 2 for one that follows its square or size."""
    faults_survive_clipping: bool = False
    """Clipping cannot imitate a fault, so a clipped signal may still be used to name one."""
    model_features: Callable[[Scaled], list[Floats]]
    """Gives the networks' indicators, each (windows, ...) and independent of gain. Bundles are
    trained on them, so a change needs a new bundle format."""
