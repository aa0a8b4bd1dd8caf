"""Raw samples to a window's 2048 points, in the frequency domain.

A window is computed from its own samples and guards alone, so no filter state links it to its
neighbours or to the size of the blocks that carried it. The transform also shifts by a fraction
of a sample, which keeps sources with different rates in phase.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.signals.recipe import CYCLES, GUARD_CYCLES, POINTS, shortest_capture_s
from coilwatch.signals.sources import Samples, Source

Spectrum = NDArray[np.complex64]

_PASSBAND = 0.9
"""The share of the lower Nyquist frequency that passes unchanged. Nothing passes above it all."""
_HETERODYNED_FLOOR_HZ = 200.0
_MAX_DRIFT_POINTS = 2e-3


def resample(raw: Samples, source: Source, line_hz: float, start: float) -> Samples:
    """Return (rows, POINTS), from the fractional sample `start` of `raw` on.

    Each row of `raw` holds a window and its guards. A demodulated kind comes back as its envelope.
    """
    length_in, length_out = _transform_lengths(source.rate_hz, line_hz)
    rows, length = raw.shape
    bins = min(length_in, length_out) // 2
    # The offset is taken out first: tapered, a sensor's large bias would leak into the window.
    offset = np.add.reduce(raw, axis=1, keepdims=True) / length
    tapered = raw - offset
    _taper(tapered, int(GUARD_CYCLES / line_hz * source.rate_hz) - 1)
    if length != length_in:
        tapered = np.hstack([tapered, np.zeros((rows, length_in - length), np.float32)])
    if demodulation := source.kind.definition.demodulation:
        band_hz = (_HETERODYNED_FLOOR_HZ, np.inf) if source.heterodyned else demodulation.band_hz
        spectrum = _envelope(tapered, source.rate_hz, band_hz, length_out, bins)
    else:
        spectrum = fft.rfft(tapered, norm="forward")[:, :bins]
    kept = np.zeros((rows, length_out // 2 + 1), np.complex64)
    np.multiply(spectrum, _low_pass_and_shift(bins, start / length_in), out=kept[:, :bins])
    points: Samples = fft.irfft(kept, length_out, norm="forward")[:, :POINTS]
    return points if demodulation else points + offset


def _envelope(
    tapered: Samples, rate_hz: float, band_hz: tuple[float, float], length_out: int, bins: int
) -> Spectrum:
    """Return the low bins of the analytic signal's magnitude, within a band."""
    bin_hz = rate_hz / tapered.shape[1]
    first, last = int(band_hz[0] / bin_hz), int(min(band_hz[1], rate_hz / 2) / bin_hz)
    band = fft.rfft(tapered, norm="forward")[:, first:last]
    _taper(band, int(_HETERODYNED_FLOOR_HZ / bin_hz))
    # Moving the band down to 0 Hz leaves the magnitude as it is, and shortens the transforms.
    length = fft.next_fast_len(max(last - first + length_out, 2 * length_out), real=True)
    envelope = np.abs(fft.ifft(band, length, norm="forward"))
    spectrum: Spectrum = fft.rfft(envelope, norm="forward")[:, :bins] * np.float32(2)
    return spectrum


@lru_cache(maxsize=256)
def _transform_lengths(rate_hz: float, line_hz: float) -> tuple[int, int]:
    """Return input and output lengths that span the same time, and are quick to transform."""
    ratio = POINTS * line_hz / CYCLES / rate_hz
    least = int(np.ceil(shortest_capture_s(line_hz) * rate_hz))
    lengths = np.arange(least, 2 * least + 2048)
    drift = np.abs(lengths * ratio - np.rint(lengths * ratio))
    exact = lengths[drift <= max(_MAX_DRIFT_POINTS, drift.min())].tolist()[:512]
    quick = (length for length in exact if fft.next_fast_len(length) == length)
    length_in = next(quick, exact[0])
    return length_in, round(length_in * ratio)


def _rise(length: int) -> NDArray[np.float64]:
    """A step from 0 to 1 whose slope and curvature start and end at zero."""
    x = (np.arange(length) + 0.5) / length
    return x - np.sin(2 * np.pi * x) / (2 * np.pi)


def _taper(rows: Samples | Spectrum, edge: int) -> None:
    rise, fall = _edges(edge)
    rows[:, :edge] *= rise
    rows[:, rows.shape[1] - edge :] *= fall


@lru_cache(maxsize=64)
def _edges(length: int) -> tuple[Samples, Samples]:
    return _rise(length).astype(np.float32), _rise(length)[::-1].astype(np.float32)


@lru_cache(maxsize=256)
def _low_pass_and_shift(bins: int, shift_turns: float) -> Spectrum:
    flat = int(bins * _PASSBAND)
    gain = np.concatenate([np.ones(flat), _rise(bins - flat)[::-1]])
    response: Spectrum = (gain * np.exp(2j * np.pi * shift_turns * np.arange(bins))).astype("c8")
    return response
