"""Long Fourier transforms, each split into four interleaved ones.

scipy uses the processor's vector units only across several transforms of one length, so four
quarters take a third of the time of the whole. Phase r of a series holds its samples r, r + 4, ...
"""

from functools import lru_cache
from math import gcd

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.signals.sources import Samples

Spectrum = NDArray[np.complex64]

_PHASES = 4
_PLANS = 16
"""Each holds some hundreds of kilobytes, and a fleet has few sample rates."""


def phases_of(series: Samples) -> Samples:
    """Turn (channels, length) into a view of (channels, phases, length / phases)."""
    return series.reshape(len(series), -1, gcd(series.shape[1], _PHASES)).transpose(0, 2, 1)


def analyse(phases: Samples, first: int, last: int) -> Spectrum:
    """Return the bins from `first` up to `last` of a real series' transform, over its length."""
    channels, count, period = phases.shape
    partial = fft.rfft(phases)
    bins = np.empty((channels, last - first), np.complex64)
    for into, taken, turns, is_mirrored in _joints(count, period, first, last):
        np.add.reduce(partial[:, :, taken] * turns, axis=1, out=bins[:, into])
        if is_mirrored:
            np.conjugate(bins[:, into], out=bins[:, into])
    return bins


def synthesise(bins: Spectrum, length: int) -> Spectrum:
    """Return the phases of the complex series of this length that has these bins and no others."""
    butterfly, turns = _splitter(length)
    padded = np.zeros((len(bins), length), np.complex64)
    padded[:, : bins.shape[1]] = bins
    folded = butterfly @ padded.reshape(len(bins), *turns.shape)
    folded *= turns
    phases: Spectrum = fft.ifft(folded, norm="forward", overwrite_x=True)
    return phases


@lru_cache(maxsize=2 * _PLANS)
def _joints(
    count: int, period: int, first: int, last: int
) -> list[tuple[slice, slice, Spectrum, bool]]:
    """Bin k draws on bin k of each phase. Those repeat, and half of them mirror the others."""
    joints = []
    start = first
    while start < last:
        place = start % period
        is_mirrored = place > period // 2
        size = min(last - start, (period if is_mirrored else period // 2 + 1) - place)
        turns = _turns(count, np.arange(start, start + size), count * period) / (count * period)
        if is_mirrored:
            taken = slice(period - place, period - place - size, -1)
        else:
            taken, turns = slice(place, place + size), turns.conj()
        joints.append((slice(start - first, start - first + size), taken, turns, is_mirrored))
        start += size
    return joints


@lru_cache(maxsize=_PLANS)
def _splitter(length: int) -> tuple[Spectrum, Spectrum]:
    count = gcd(length, _PHASES)
    return _turns(count, np.arange(count), count), _turns(count, np.arange(length // count), length)


def _turns(count: int, bins: NDArray[np.int64], length: int) -> Spectrum:
    turns: Spectrum = np.exp(2j * np.pi * np.outer(np.arange(count), bins) / length).astype("c8")
    return turns
