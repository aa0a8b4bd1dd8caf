"""How bursts fall over the phase of the line. Every array is (windows, channels, ...)."""

from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.features.measurement import TINY, Floats
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Samples

_COARSE_POINTS = 256
_CYCLE_POINTS = _COARSE_POINTS // CYCLES
_RINGING_ORDER, _RINGING_WIDTH = 30, 64 * CYCLES
"""Impacts ring above the hum of the core, and of the harmonics that a drive draws."""
_LEAST_RINGING = 1e-3
"""Of the level. A band that a slow sampler left empty holds only rounding errors."""
_UNCANCELLED = 0.1
"""Of a steady hum: what an error of 0.0005 in the pace leaves of 30f, one cycle later."""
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


def impacts(
    signals: Samples, mixing: Floats, levels: Floats, top_order: int, paces: Floats
) -> tuple[Floats, ...]:
    """Return the pattern and its chance level of the ringing band, then of its unsteady part.

    `mixing` (rows, channels) sums the axes' power, and `levels` is (windows, rows). The unsteady
    part is what differs from both the cycle before and the one after. It holds no hum, so it can
    be taken from the upper part of any band, however narrow.
    """
    spectrum = fft.rfft((signals - signals.mean(axis=2, keepdims=True)) * _EDGES, norm="forward")
    first = min(_RINGING_ORDER, top_order * 2 // 5) * CYCLES
    upper = spectrum[..., first : first + _RINGING_WIDTH]
    angles = (np.arange(first, first + _RINGING_WIDTH) / paces[:, None, None]).astype(np.float32)
    angles *= 2 * np.pi / CYCLES
    bands = [
        spectrum[..., _RINGING_ORDER * CYCLES :][..., :_RINGING_WIDTH],
        upper * (1 - np.cos(angles) + 1j * np.sin(angles)),
    ]
    sizes = np.abs(fft.ifft(np.array(bands), norm="forward")).astype(float)
    ringing, changes = coarse(2 * np.sqrt(mixing @ (sizes * sizes)))
    hum = np.sqrt(mixing @ (np.abs(upper).astype(float) ** 2).sum(axis=2, keepdims=True))
    # The taper spoils the first and last half cycle, and so their neighbours' differences.
    start, end = _CYCLE_POINTS * 3 // 2, _COARSE_POINTS - _CYCLE_POINTS * 3 // 2
    unsteady = np.repeat(middle(changes)[..., None], _COARSE_POINTS, axis=2)
    for row, pace in enumerate(paces.tolist()):
        later = changes[row, :, round(_CYCLE_POINTS / pace) :]
        unsteady[row, :, start:end] = np.minimum(changes[row, :, start:end], later[:, start:end])
    envelopes = np.concatenate([ringing, unsteady + 2 * _UNCANCELLED * hum], axis=1)
    envelopes += _LEAST_RINGING * np.tile(levels, 2)[..., None]
    locked, chance = pattern(envelopes, middle(envelopes), paces)
    rows = len(mixing)
    return locked[:, :rows], chance[:, :rows], locked[:, rows:], chance[:, rows:]


def coarse(envelope: Floats) -> Floats:
    step = envelope.shape[-1] // _COARSE_POINTS
    means: Floats = reduce(np.add, (envelope[..., start::step] for start in range(step))) / step
    return means


def middle(envelope: Floats) -> Floats:
    return np.sort(envelope, axis=2)[..., _COARSE_POINTS // 2]


def line_amplitudes(envelope: Floats, paces: Floats) -> Floats:
    """Return the envelope's amplitude at 1f to 4f."""
    return _amplitudes(envelope, paces)[..., : len(_ON_LINE)]


def pattern(envelope: Floats, median: Floats, paces: Floats) -> tuple[Floats, Floats]:
    """Return how strongly bursts repeat with the line, and how strongly at other frequencies.

    Rain and knocks favour no frequency, so they raise both alike. Heights count in decibels, or
    one tall burst would drown the many small ones that show the phase.
    """
    heights = 20 * np.log10(np.maximum(envelope / (_BURST * median[..., None] + TINY), 1))
    both = np.sqrt(_amplitudes(heights, paces) ** 2 @ _WEIGHTS)
    return both[..., 0], both[..., 1]


def _amplitudes(envelope: Floats, paces: Floats) -> Floats:
    rounded = np.array([round(pace, 3) for pace in paces.tolist()])
    parts = np.empty((*envelope.shape[:2], 2 * len(_WEIGHTS)), np.float32)
    for pace in set(rounded.tolist()):
        alike = rounded == pace
        # A stack has one product for each window, so that no rounding depends on the batch.
        parts[alike] = envelope[alike].astype(np.float32, copy=False) @ _analyser(pace)
    return np.abs(parts.view(np.complex64))


@lru_cache(maxsize=128)
def _analyser(pace: float) -> NDArray[np.float32]:
    """A Fourier transform at the line's real pace, blind to the mean, as pairs of real columns."""
    turns = np.outer(np.arange(_COARSE_POINTS), _ON_LINE + _OFF_LINE) * pace / _COARSE_POINTS
    waves = np.exp(-2j * np.pi * turns) * 2 / _COARSE_POINTS
    centred: NDArray[np.complex64] = (waves - waves.mean(axis=0)).astype(np.complex64)
    return centred.view(np.float32)
