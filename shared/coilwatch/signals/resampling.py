"""Raw samples to a window's 2048 points, in the frequency domain.

A window is computed from its own samples and guards alone, so no filter state links it to its
neighbours or to the size of the blocks that carried it. The transform also shifts by a fraction
of a sample, which keeps sources with different rates in phase. Its lengths are always quick ones,
so a measured rate such as 192,001.3 Hz costs little more than the nominal one.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import exp, factorial, log
from typing import NamedTuple

import numpy as np
import scipy  # `scipy.fft` loads on first use: a third of a second that `inspect` does without
from numpy.typing import NDArray

from coilwatch.signals.recipe import CYCLES, GUARD_CYCLES, POINTS, shortest_capture_s
from coilwatch.signals.sources import Samples, Source

Spectrum = NDArray[np.complex64]

_PASSBAND = 0.9
"""The share of the lower Nyquist frequency that passes unchanged. Nothing passes above it all."""
_HETERODYNED_FLOOR_HZ = 200.0
_MAX_ERROR = 3e-3
"""Of the highest frequency at a window's ends, as a share of its amplitude."""
_MAX_TERMS = 4
_LEAST_SHARE = 0.9995
"""A transform may leave out the last samples of the guard, where the taper is all but zero."""
_SLOW_LENGTH_COST = 5
_RATE_STEP = 2e-5
_MIDDLE = POINTS // 2


class Transform(NamedTuple):
    """Two lengths that span nearly the same time. Sources of nearly one rate share them."""

    length_in: int
    length_out: int
    terms: int
    """Of the Taylor series that makes up the difference. One is no correction."""

    @property
    def most_samples(self) -> int:
        """Nearly equal rates give a few samples more or less, and are trimmed to one length."""
        return self.length_in if self.terms == 1 else int(_LEAST_SHARE * self.length_in) - 1


def transform_for(rate_hz: float, line_hz: float) -> Transform:
    """Return the transform that takes the least work."""
    if rate_hz == round(rate_hz):
        return _search(rate_hz, line_hz, 0)
    # A measured rate may differ in every capture, so nearly equal ones share one search.
    return _search(exp(round(log(rate_hz) / _RATE_STEP) * _RATE_STEP), line_hz, _RATE_STEP / 2)


@lru_cache(maxsize=4096)
def _search(rate_hz: float, line_hz: float, tolerance: float) -> Transform:
    quick, least = _quick_lengths(), _LEAST_SHARE * shortest_capture_s(line_hz) * rate_hz
    lengths_in = quick[slice(*quick.searchsorted([least, 1.25 * least + 16]))]
    exact = lengths_in * (_points_hz(line_hz) / rate_hz)
    lengths_out = np.rint(exact).astype(int)
    top_radians = np.pi * min(1, rate_hz / _points_hz(line_hz))
    error = top_radians * _MIDDLE * (np.abs(lengths_out / exact - 1) + tolerance)
    reach = [(_MAX_ERROR * factorial(n)) ** (1 / n) for n in range(1, _MAX_TERMS + 1)]
    terms = 1 + np.searchsorted(reach, error)
    is_quick = quick[quick.searchsorted(lengths_out)] == lengths_out
    best = (lengths_in + terms * lengths_out * np.where(is_quick, 1, _SLOW_LENGTH_COST)).argmin()
    return Transform(int(lengths_in[best]), int(lengths_out[best]), int(terms[best]))


def resample(
    raw: Samples, sources: Sequence[Source], line_hz: float, starts: Sequence[float]
) -> Samples:
    """Take (windows, channels, samples), and return POINTS from each one's fractional start on.

    A window comes with its guards, up to `most_samples`. The sources have one kind and one
    transform. A demodulated kind comes back as its envelope.
    """
    source = sources[0]
    length_in, length_out, terms = transform_for(source.rate_hz, line_hz)
    rate_hz = length_in * _points_hz(line_hz) / length_out
    length, bins = raw.shape[-1], min(length_in, length_out) // 2
    # The offset is taken out first: tapered, a sensor's large bias would leak into the window.
    offset = np.add.reduce(raw, axis=-1, keepdims=True) / length
    tapered = np.empty((*raw.shape[:-1], length_in), np.float32)
    np.subtract(raw, offset, out=tapered[..., :length])
    tapered[..., length:] = 0
    _taper(tapered[..., :length], int(GUARD_CYCLES / line_hz * rate_hz) - 1)
    if demodulation := source.kind.definition.demodulation:
        band_hz = (_HETERODYNED_FLOOR_HZ, np.inf) if source.heterodyned else demodulation.band_hz
        spectrum = _envelope(tapered, rate_hz, band_hz, length_out, bins)
    else:
        spectrum = scipy.fft.rfft(tapered, norm="forward")[..., :bins]
    stretches = np.array([one.rate_hz / rate_hz - 1 for one in sources])
    turns = np.array(starts) / length_in + _MIDDLE * stretches / length_out
    kept = np.zeros((*raw.shape[:-1], length_out // 2 + 1), np.complex64)
    is_one_shift = not np.count_nonzero(turns - turns[0])
    response = _low_pass_and_shift(bins, turns[:1] if is_one_shift else turns)
    np.multiply(spectrum, response[:, None], out=kept[..., :bins])
    points = _stretched(kept, length_out, terms, stretches)
    return points if demodulation else points + offset


def _stretched(kept: Spectrum, length: int, terms: int, stretches: NDArray[np.float64]) -> Samples:
    """Transform back, with each point moved by its window's stretch away from the middle."""
    points: Samples = scipy.fft.irfft(kept, length, norm="forward")[..., :POINTS]
    if terms == 1:
        return points
    derivative = (2j * np.pi / length * np.arange(kept.shape[-1])).astype(np.complex64)
    moves = np.outer(stretches, np.arange(POINTS) - _MIDDLE).astype(np.float32)[:, None]
    weight = np.ones_like(moves)
    for order in range(1, terms):
        kept *= derivative
        weight *= moves / order
        points += weight * scipy.fft.irfft(kept, length, norm="forward")[..., :POINTS]
    return points


def _envelope(
    tapered: Samples, rate_hz: float, band_hz: tuple[float, float], length_out: int, bins: int
) -> Spectrum:
    """Return the low bins of the analytic signal's magnitude, within a band."""
    bin_hz = rate_hz / tapered.shape[-1]
    first, last = int(band_hz[0] / bin_hz), int(min(band_hz[1], rate_hz / 2) / bin_hz)
    band = scipy.fft.rfft(tapered, norm="forward")[..., first:last]
    _taper(band, int(_HETERODYNED_FLOOR_HZ / bin_hz))
    # Moving the band down to 0 Hz leaves the magnitude as it is, and shortens the transforms.
    length = scipy.fft.next_fast_len(max(last - first + length_out, 2 * length_out), real=True)
    envelope = np.abs(scipy.fft.ifft(band, length, norm="forward"))
    spectrum: Spectrum = scipy.fft.rfft(envelope, norm="forward")[..., :bins] * np.float32(2)
    return spectrum


def _points_hz(line_hz: float) -> float:
    return POINTS * line_hz / CYCLES


@cache
def _quick_lengths() -> NDArray[np.int64]:
    lengths = [1]
    while lengths[-1] < 2**20:
        lengths.append(scipy.fft.next_fast_len(lengths[-1] + 1))
    return np.array(lengths)


def _rise(length: int) -> NDArray[np.float64]:
    """A step from 0 to 1 whose slope and curvature start and end at zero."""
    x = (np.arange(length) + 0.5) / length
    return x - np.sin(2 * np.pi * x) / (2 * np.pi)


def _taper(rows: Samples | Spectrum, edge: int) -> None:
    rise, fall = _edges(edge)
    rows[..., :edge] *= rise
    rows[..., rows.shape[-1] - edge :] *= fall


@lru_cache(maxsize=64)
def _edges(length: int) -> tuple[Samples, Samples]:
    return _rise(length).astype(np.float32), _rise(length)[::-1].astype(np.float32)


@lru_cache(maxsize=64)
def _low_pass(bins: int) -> NDArray[np.float64]:
    flat = int(bins * _PASSBAND)
    return np.concatenate([np.ones(flat), _rise(bins - flat)[::-1]])


def _low_pass_and_shift(bins: int, turns: NDArray[np.float64]) -> Spectrum:
    """Return (windows, bins). Two short tables of exponentials cost a tenth of one long one."""
    step = 2j * np.pi * turns[:, None]
    coarse, fine = np.exp(step * np.arange(0, bins, 32)), np.exp(step * np.arange(32))
    shift = (coarse[:, :, None] * fine[:, None]).reshape(len(turns), -1)[:, :bins]
    response: Spectrum = (shift * _low_pass(bins)).astype(np.complex64)
    return response
