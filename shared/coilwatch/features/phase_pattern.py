"""How bursts fall over the phase of the line. Every array is (windows, channels, ...)."""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.baseline.table import TINY
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Samples

Floats = NDArray[np.floating]

_COARSE_POINTS = 256
_RINGING_BINS = slice(30 * CYCLES, 94 * CYCLES)
"""Above the hum of the core, and of the harmonics that a drive draws."""
_RAMP = np.hanning(POINTS // CYCLES).astype(np.float32)
_EDGES = np.insert(_RAMP, len(_RAMP) // 2, np.ones(POINTS - len(_RAMP)))
"""A taper of half a cycle at each end, so that the hum's cut ends are no impacts."""
_BURST = 1.5
"""A burst is what stands this far above the envelope's median. Hiss, however loud, does not."""
_ON_LINE = [order * CYCLES for order in (1, 2, 3, 4)]
_OFF_LINE = [k for k in range(5 * CYCLES) if 2 <= k % CYCLES <= CYCLES - 2]
"""Not the bins next to a harmonic: a discharge that waxes and wanes spills into those."""
_WEIGHTS = np.zeros((len(_ON_LINE) + len(_OFF_LINE), 2))
_WEIGHTS[: len(_ON_LINE), 0] = np.array([2, 2, 1, 1]) / 6
"""Discharges come once or twice a cycle; only narrow ones reach the 3rd and 4th harmonics."""
_WEIGHTS[len(_ON_LINE) :, 1] = 1 / len(_OFF_LINE)


def ringing(vibration: Samples) -> Floats:
    """Return the coarse envelope of the high band, in which impacts ring."""
    centred = vibration - vibration.mean(axis=2, keepdims=True)
    band = fft.rfft(centred * _EDGES, norm="forward")[..., _RINGING_BINS]
    return coarse(2 * np.abs(fft.ifft(band, norm="forward")))


def coarse(envelope: Floats) -> Floats:
    step = envelope.shape[2] // _COARSE_POINTS
    means: Floats = reduce(np.add, (envelope[..., start::step] for start in range(step))) / step
    return means


def middle(envelope: Floats) -> Floats:
    return np.sort(envelope, axis=2)[..., _COARSE_POINTS // 2]


def line_amplitudes(envelope: Floats, paces: Sequence[float]) -> Floats:
    """Return the envelope's amplitude at 1f to 4f."""
    return _amplitudes(envelope, paces)[..., : len(_ON_LINE)]


def pattern(envelope: Floats, median: Floats, paces: Sequence[float]) -> tuple[Floats, Floats]:
    """Return how strongly bursts repeat with the line, and how strongly at other frequencies.

    Rain and knocks favour no frequency, so they raise both alike. Heights count in decibels, or
    one tall burst would drown the many small ones that show the phase.
    """
    heights = 20 * np.log10(np.maximum(envelope / (_BURST * median[..., None] + TINY), 1))
    both = np.sqrt(_amplitudes(heights, paces) ** 2 @ _WEIGHTS)
    return both[..., 0], both[..., 1]


def _amplitudes(envelope: Floats, paces: Sequence[float]) -> Floats:
    windows = zip(envelope.astype(np.float32, copy=False), paces, strict=True)
    parts = np.array([one @ _analyser(round(pace, 3)) for one, pace in windows])
    return np.abs(parts.view(np.complex64))


@lru_cache(maxsize=64)
def _analyser(pace: float) -> NDArray[np.float32]:
    """A Fourier transform at the line's real pace, blind to the mean, as pairs of real columns."""
    turns = np.outer(np.arange(_COARSE_POINTS), _ON_LINE + _OFF_LINE) * pace / _COARSE_POINTS
    waves = np.exp(-2j * np.pi * turns) * 2 / _COARSE_POINTS
    centred: NDArray[np.complex64] = (waves - waves.mean(axis=0)).astype(np.complex64)
    return centred.view(np.float32)
