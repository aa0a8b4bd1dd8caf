"""Compares generated windows with real ones: level, spectrum, kurtosis, and near copies."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from coilwatch.features.model_features import Floats, centred, log_bands, rms
from coilwatch.signals.recipe import CYCLES, POINTS

COPY_DISTANCE = 0.3
"""A correlation of 0.955. Noise at 5% of the RMS moves a window by 0.05."""
MOST_COMPARED = 128
"""Of a class's generated windows, and of its real ones: each is compared with every real one."""

_CYCLE = POINTS // CYCLES
_DECIBELS = 20 / np.log(10)


@dataclass(frozen=True, eq=False)
class Fidelity:
    """Of one source of one class."""

    real: int
    generated: int
    rms: float
    """The generated windows' over the real ones', as are the next three."""
    rms_start: float
    """In the first line cycle."""
    rms_centre: float
    rms_end: float
    spectrum_error_db: float
    """The mean absolute difference between the mean spectra's 64 bands, at equal RMS."""
    real_kurtosis: float
    """The median: 3 for noise, and more the more a signal comes in impacts."""
    generated_kurtosis: float
    nearest: Floats
    """From generated windows to the nearest real one."""
    real_nearest: Floats
    """From real windows to the nearest other real one. Empty if there is no other."""

    @property
    def copies(self) -> float:
        """The share that are near copies, and nearer than real windows come to each other."""
        # A steady hum repeats itself, so there even a new window is much like the last.
        limit = min(COPY_DISTANCE, self.real_nearest.min(initial=np.inf) / 2)
        return float(np.mean(self.nearest < limit))


def compare(real: Floats, generated: Floats) -> Fidelity:
    """Both are (windows, channels, POINTS)."""
    level, waves = np.sqrt(np.mean(centred(real) ** 2)), centred(generated)

    def ratio(start: int, points: int) -> float:
        return float(np.sqrt(np.mean(waves[..., start : start + points] ** 2)) / level)

    spectra = [log_bands(one / rms(one)).mean(axis=0) for one in (real, generated)]
    among_real = distances(_some(real), real)
    others = np.sort(among_real, axis=1)[:, 1:2].ravel()
    return Fidelity(
        real=len(real),
        generated=len(generated),
        rms=ratio(0, POINTS),
        rms_start=ratio(0, _CYCLE),
        rms_centre=ratio((POINTS - _CYCLE) // 2, _CYCLE),
        rms_end=ratio(POINTS - _CYCLE, _CYCLE),
        spectrum_error_db=float(_DECIBELS * np.abs(spectra[0] - spectra[1]).mean()),
        real_kurtosis=_kurtosis(real),
        generated_kurtosis=_kurtosis(generated),
        nearest=distances(_some(generated), real).min(axis=1),
        real_nearest=others,
    )


def distances(these: Floats, those: Floats) -> Floats:
    """Return (these, those): the RMS difference at equal RMS and at the best circular shift.

    It is 0 for a copy, however shifted or scaled, and near √2 for an unrelated window.
    """
    ours, theirs = (fft.rfft(centred(one) / rms(one)) for one in (these, those))
    best = [fft.irfft((theirs * one.conj()).mean(axis=1)).max(axis=1) / POINTS for one in ours]
    apart: Floats = np.sqrt(np.maximum(2 - 2 * np.stack(best), 0))
    return apart


def _some(signals: Floats) -> Floats:
    return signals[:: -(-len(signals) // MOST_COMPARED)]


def _kurtosis(signals: Floats) -> float:
    return float(np.median(((centred(signals) / rms(signals)) ** 4).mean(axis=(1, 2))))
