"""The line frequency that a window shows, and the amplitudes of its harmonics.

A window's *pace* is that frequency over the nominal one. It holds the grid's drift and the error
of the sensor's clock.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.features.measurement import TINY, Floats
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Samples

Bins = NDArray[np.intp]
Phasors = NDArray[np.complex64]

HANN_BINS = 1.5
"""The noise bandwidth of the Hann window."""
BESIDE = np.array([-4, -3, 3, 4])
"""Bins that lie clear of a harmonic's main lobe, and of its neighbours'."""
MAX_PACE_ERROR = 0.055
"""The RC oscillator of a MEMS sensor is within 5%, and a grid within 0.5%."""

_HANN = (np.hanning(POINTS + 1)[:-1] * 4 / POINTS).astype(np.float32)
"""Scaled so that a bin holds a tone's amplitude."""
_PACE_STEP = 0.001
"""Moves the 32nd harmonic by a quarter of a bin."""
_PACES = 1 + np.arange(-MAX_PACE_ERROR, MAX_PACE_ERROR + _PACE_STEP / 2, _PACE_STEP)
_COMB_ORDERS = 32
_FIRST_BIN = 4
_LEAST_SCORE = 0.5
"""Of a comb: one even harmonic that is 12 dB over the noise."""
_PEAK_OVER_NOISE = 10.0
"""In power. A bin of noise is this far over the bins around it about once in a few hundred."""


def spectrum_of(signals: Samples) -> Phasors:
    """Return the Hann spectrum, with a sensor's offset taken out."""
    spectrum: Phasors = fft.rfft(signals * _HANN)
    spectrum[..., :2] = 0
    return spectrum


def pace_of_fundamental(sizes: Floats, otherwise: Floats) -> Floats:
    """Return each window's pace from the magnitudes (windows, channels, bins) around 1f."""
    around = sizes[..., CYCLES - 4 : CYCLES + 5].sum(axis=1).T
    errors = np.clip(_peak_offset(*around[3:6]) / CYCLES, -MAX_PACE_ERROR, MAX_PACE_ERROR)
    return np.where(around[4] > 10 * np.maximum(around[0], around[-1]), 1 + errors, otherwise)


def pace_of_comb(power: Floats, top_order: int, otherwise: Floats) -> Floats:
    """Return the pace at which the most peaks of `power` (windows, bins) are harmonics.

    No one line can be relied on: a real hum may have hardly any 2f.
    """
    count = min(top_order, _COMB_ORDERS)
    comb = _comb(count)
    width = len(comb) - _FIRST_BIN
    centre, *beside = (power[:, _FIRST_BIN + shift :][:, :width] for shift in (0, *BESIDE.tolist()))
    clearness = centre / (sum(beside) * _PEAK_OVER_NOISE / len(BESIDE) + TINY)
    heights = np.log(np.maximum(clearness, 1)).astype(np.float32)
    # One product for each window, so that no window's rounding depends on its batch.
    scores = (heights[:, None] @ comb[_FIRST_BIN:])[:, 0]
    paces = _refined(_PACES[scores.argmax(axis=1)], count, power, clearness)
    return np.where(scores.max(axis=1) > _LEAST_SCORE, paces, otherwise)


def _refined(paces: Floats, count: int, power: Floats, clearness: Floats) -> Floats:
    """Fit each pace to where, between the bins, its clear harmonics peak."""
    nominal, rows = CYCLES * np.arange(1, count + 1), np.arange(len(paces))[:, None]
    places = nominal * paces[:, None]
    bins = np.rint(places).astype(np.intp)
    errors = bins - places + _peak_offset(*(np.sqrt(power[rows, bins + n]) for n in (-1, 0, 1)))
    # The cap keeps a loud tone that is no harmonic from outweighing those that are.
    weights = np.clip(clearness[rows, bins - _FIRST_BIN] - 1, 0, 10) * (np.abs(errors) < 0.5)
    weights *= nominal
    refined: Floats = paces + (weights * errors).sum(axis=1) / (
        (weights * nominal).sum(axis=1) + TINY
    )
    return refined


def _peak_offset(below: Floats, peak: Floats, above: Floats) -> Floats:
    """Return how far above the middle one of three Hann magnitudes a tone lies, in bins."""
    return 2 * (above - below) / (below + 2 * peak + above + TINY)


@cache
def _comb(orders: int) -> NDArray[np.float32]:
    """(bins, paces): teeth about a bin wide. Odd ones count half, as a transformer hums evenly."""
    bins = np.arange(int(orders * CYCLES * _PACES[-1]) + 4)[:, None]
    nearest = np.clip(np.rint(bins / (CYCLES * _PACES)), 1, orders)
    teeth = np.exp(-((bins - nearest * CYCLES * _PACES) ** 2)) * np.where(nearest % 2, 0.5, 1)
    return np.asarray(teeth, np.float32)


def harmonic_bins(paces: Floats, count: int) -> tuple[Bins, Floats]:
    """Return each harmonic's nearest bin, and the gain that makes up for missing its centre.

    Both are (windows, 1, count).
    """
    places = np.arange(1, count + 1) * (CYCLES * paces[:, None, None])
    bins = np.rint(places).astype(np.intp)
    off = np.pi * (places - bins) + 1e-9
    return bins, (1 - (off / np.pi) ** 2) * off / np.sin(off)


def at_bins(values: Floats, bins: Bins) -> Floats:
    """Take (windows, 1, count) bins from each channel of (windows, channels, bins)."""
    starts = np.arange(0, values.size, values.shape[2]).reshape(*values.shape[:2], 1)
    return values.take(starts + bins)


@lru_cache(maxsize=256)
def harmonic_names(orders: range | tuple[int, ...]) -> tuple[str, ...]:
    return tuple(f"{order}f" for order in orders)
