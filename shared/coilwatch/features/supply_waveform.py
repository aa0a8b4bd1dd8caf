"""The harmonics of a waveform that follows the load current: the current itself, or its flux."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import hypot, sqrt

import numpy as np

from coilwatch.features import harmonics
from coilwatch.features.measurement import TINY, Columns, Floats, SourceBatch, each_alone
from coilwatch.signals.recipe import CYCLES

ORDERS = (1, 2, 3, 5, 7)
FLOWING = 20.0
"""The level over the noise, below which no current is worth measuring."""
INRUSH_PERCENT = 15.0
"""Of second harmonic, at which differential relays restrain too."""

_THD_ORDERS = 13


@dataclass(frozen=True, eq=False)
class SupplyWaveform:
    """Of the valid channels. Arrays are (windows, channels), or (windows, 1) for the source."""

    paces: Floats
    lines: Columns
    phasors: harmonics.Phasors
    amplitudes: Floats
    """At line frequency."""
    level: Floats
    noise: Floats
    even: Floats
    thd: Floats

    @classmethod
    def of(cls, batch: SourceBatch) -> "SupplyWaveform":
        channels = batch.channels()
        spectrum = harmonics.spectrum_of(batch.signals[:, channels])
        sizes = np.abs(spectrum[..., : (_THD_ORDERS + 2) * CYCLES]).astype(float)
        paces = harmonics.pace_of_fundamental(sizes, batch.paces)
        bins, gains = harmonics.harmonic_bins(paces, _THD_ORDERS)
        lines = harmonics.at_bins(sizes, bins) * gains
        amplitudes = lines[..., 0] + TINY
        level = _rms(amplitudes)
        shown = lines[..., [order - 1 for order in ORDERS]]
        return cls(
            paces,
            Columns(harmonics.harmonic_names(ORDERS), each_alone(channels), shown),
            # Within MAX_PACE_ERROR, the fundamental never leaves its bin.
            spectrum[..., CYCLES] * gains[..., 0],
            amplitudes,
            level,
            noise=_rms(sizes[..., CYCLES + harmonics.BESIDE]),
            even=100 * lines[..., 1].max(axis=1, keepdims=True) / level,
            thd=100 * _rms(lines[..., 1:]) * (_THD_ORDERS - 1) ** 0.5 / level,
        )


def line_level(indicators: Mapping[str, float], names: tuple[str, ...]) -> float:
    """Return the amplitude at line frequency, RMS over the named channels that are valid."""
    lines = [indicators[name] for name in _fundamentals(names) if name in indicators]
    return hypot(*lines) / sqrt(max(len(lines), 1))


@lru_cache(maxsize=1024)
def _fundamentals(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name.endswith("/1f")]


def _rms(values: Floats) -> Floats:
    flat = values.reshape(len(values), -1)
    rms: Floats = np.sqrt((flat * flat).sum(axis=1, keepdims=True) / flat.shape[1])
    return rms
