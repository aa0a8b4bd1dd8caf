"""A window's profile in frequency and in time, and a window made to have a given profile.

A spectrum spans 60 dB, and the classifiers read all of it. A squared error on the waveform sees
only its loudest bands; on the logarithms of a profile it sees them all.

Signals are (windows, channels, POINTS). Profiles are (windows, ROWS, COLUMNS), as logarithms of
amplitudes over all channels. Row 0 holds each harmonic of the line and row 1 the noise above it.
Row 2 is the loudness of the high band through a line cycle, from its loudest instant.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from coilwatch.features.model_features import Floats, centred
from coilwatch.signals.recipe import CYCLES, POINTS

ROWS, COLUMNS = 3, POINTS // CYCLES // 2

_FLOOR = 1e-8
"""Of a window's power, in one bin. It stands for the bands that a slow sampler left empty."""
_BINS = np.arange(POINTS // 2 + 1)
_CELLS = np.where(
    (_BINS + 1) % CYCLES < 3,
    np.minimum((_BINS + 1) // CYCLES, COLUMNS - 1),
    COLUMNS + _BINS // CYCLES,
)
"""Each bin's place in the first two rows. A harmonic takes three bins."""
_MEANS = (np.eye(2 * COLUMNS)[_CELLS] / np.bincount(_CELLS)).astype(np.float32)
_HANN = np.hanning(POINTS).astype(np.float32)
_RAMP = np.linspace(-0.5, 0.5, POINTS, dtype=np.float32)
_IS_HIGH = _BINS >= 16 * CYCLES


def profile(signals: Floats) -> Floats:
    loudness, peaks = _loudness(_high_band(signals))
    return np.concatenate([_spectrum(signals), _rolled(loudness, -peaks)[:, None]], axis=1)


def impose(profiles: Floats, carriers: Floats) -> Floats:
    """Return the carriers, modulated and filtered to the profiles. They keep their phases."""
    high = _high_band(carriers)
    loudness, peaks = _loudness(high)
    gains = np.exp(_rolled(profiles[:, 2], peaks) - loudness)
    waves = centred(carriers) + high * (np.tile(gains.repeat(2, axis=1), CYCLES)[:, None] - 1)
    gains = np.exp(profiles[:, :2] - _spectrum(waves)).reshape(len(waves), 1, -1)
    # A window's ends do not meet. Filtered, that jump would ring through the whole window.
    ramp = (waves[..., -1:] - waves[..., :1]) * _RAMP
    filtered = fft.irfft(fft.rfft(waves - ramp) * gains[..., _CELLS])
    restored: Floats = centred(filtered) + carriers.mean(axis=2, keepdims=True)
    return restored


def _spectrum(signals: Floats) -> Floats:
    power = (np.abs(fft.rfft(centred(signals) * _HANN)) ** 2).mean(axis=1)
    cells = power @ _MEANS + _FLOOR * power.sum(axis=1, keepdims=True)
    levels: Floats = np.log(cells).reshape(-1, 2, COLUMNS) / 2
    return levels


def _high_band(signals: Floats) -> Floats:
    high: Floats = fft.irfft(fft.rfft(centred(signals)) * _IS_HIGH)
    return high


def _loudness(high: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return the log amplitude through the mean cycle, about a mean of 0, and where it peaks."""
    power = ((high * _HANN) ** 2).reshape(len(high), -1, COLUMNS, 2).mean(axis=(1, 3))
    levels = np.log(ndimage.gaussian_filter1d(power, 1.5, mode="wrap")) / 2
    return levels - levels.mean(axis=1, keepdims=True), levels.argmax(axis=1)


def _rolled(rows: Floats, shifts: NDArray[np.intp]) -> Floats:
    return np.take_along_axis(rows, (np.arange(COLUMNS) - shifts[:, None]) % COLUMNS, axis=1)
