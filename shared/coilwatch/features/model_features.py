"""Physical indicators of a window: the figures that an engineer would read off its spectrum.

They hardly change with the instant at which the window starts, so a few recordings are enough to
learn from them. Every function takes (windows, channels, POINTS) and treats each window alone.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind

Floats = NDArray[np.float32]

_TINY = 1e-18
_FLOOR = 1e-7
"""Of a window's power, in one bin. Below it lie rounding errors and bands that a slow sampler
left empty, whose logarithms would be loud and mean nothing."""
_HANN = np.hanning(POINTS + 1)[:-1].astype(np.float32)
_RAMP = np.hanning(POINTS // 4).astype(np.float32)
_TUKEY = np.insert(_RAMP, len(_RAMP) // 2, np.ones(POINTS - len(_RAMP))) / POINTS
"""Nearly flat, so that an impact counts wherever it falls. It also scales the transform."""
_BANDS = np.arange(0, POINTS // 2, 16)
_OCTAVE_BANDS = np.array([1, 4, 7, 10, 15, 18, 23, 34, 50, 76, 114, 172, 258, 388, 580])
_RANKS = (np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.995]) * POINTS).astype(int)


@dataclass(frozen=True, eq=False)
class Scaled:
    """Signals as `level * (wave + offset)`, from which the indicators and the views both start."""

    wave: Floats
    """Each channel has a mean of 0, and together they have an RMS of 1."""
    offset: Floats
    """(windows, channels, 1)."""
    level: Floats
    """(windows, 1, 1): one figure for all the channels, whose ratios must survive."""

    @classmethod
    def of(cls, signals: Floats) -> "Scaled":
        means = _mean(signals)
        wave = signals - means
        level = _level(wave)
        wave *= 1 / level
        return cls(wave, means / level, level)


def measure(kind: Kind, signals: Floats | Scaled) -> Floats:
    """Return (windows, indicators). The first is the log RMS; the others do not depend on gain."""
    scaled = signals if isinstance(signals, Scaled) else Scaled.of(signals)
    parts = kind.definition.model_features(scaled)
    rows = [
        part.reshape(len(part), part.size // len(part)) for part in (np.log(scaled.level), *parts)
    ]
    return np.concatenate(rows, 1, dtype=np.float32)


def rms(signals: Floats) -> Floats:
    """Return (windows, 1, 1)."""
    return _level(centred(signals))


def centred(signals: Floats) -> Floats:
    result: Floats = signals - _mean(signals)
    return result


def log_bands(wave: Floats) -> Floats:
    """Return the log power in 64 equal bands, of a scaled wave."""
    return _log_bands(_power(wave), _BANDS)


def phasor_features(scaled: Scaled) -> list[Floats]:
    """For near-sinusoids: the channels' sizes and phases against each other, and distortion."""
    wave = scaled.wave
    spectrum = fft.rfft(wave * _HANN)[..., : 8 * CYCLES] / POINTS
    line = spectrum[..., CYCLES]
    # Products of pairs need no channel to be the reference, so any of them may be near zero.
    products = line[:, :, None] * line[:, None, :].conj() * 8
    rows, columns = _pairs(wave.shape[1])
    pairs = products[:, rows, columns]
    power = np.abs(spectrum) ** 2
    harmonics = _harmonics(power, 7)
    between = power[..., CYCLES + CYCLES // 2 :: CYCLES].mean(axis=2)
    distortion = np.concatenate([harmonics[..., 1:], between[..., None]], axis=2)
    return [np.sqrt(8 * harmonics[..., 0]), pairs.real, pairs.imag, _log(distortion + 1e-5)]


def spectrum_features(scaled: Scaled) -> list[Floats]:
    """For hum: its bands and harmonics, and how impulsive it is."""
    wave = scaled.wave
    power = _power(wave)
    square = wave * wave
    each = _mean(square)
    variance = each + _FLOOR
    return [
        # Exactly constant for a lone channel. A head would scale rounding errors up and learn them.
        _log(each / (each.mean(axis=1, keepdims=True) + _TINY) + _FLOOR),
        _log_bands(power, _BANDS),
        _log(_harmonics(power, 24) + _FLOOR),
        _log_bands(_power(centred(np.abs(wave))), _OCTAVE_BANDS),
        _log(_mean_square(square) / variance**2 + _FLOOR),
        _log(square.max(axis=2, keepdims=True) / variance + _FLOOR),
    ]


def envelope_features(scaled: Scaled) -> list[Floats]:
    """For envelopes: how tall and how frequent the bursts are, and how they follow the line."""
    sizes = np.abs(scaled.wave + scaled.offset)
    mean = _mean(sizes) + _TINY
    heights = np.log(sizes / mean + 0.02)
    power = _power(centred(heights))
    return [
        np.log(mean),
        np.sort(heights, axis=2)[..., _RANKS],
        _log_bands(power, _OCTAVE_BANDS),
        np.sqrt(_harmonics(power, 6)),
    ]


def _mean(signals: Floats) -> Floats:
    means: Floats = np.add.reduce(signals, axis=2, keepdims=True) / signals.shape[2]
    return means


def _mean_square(signals: Floats) -> Floats:
    means: Floats = np.einsum("wcp,wcp->wc", signals, signals)[..., None] / signals.shape[2]
    return means


def _level(wave: Floats) -> Floats:
    level: Floats = np.sqrt(_mean_square(wave).mean(axis=1, keepdims=True)) + _TINY
    return level


@cache
def _pairs(channels: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(channels, 1)


def _power(wave: Floats) -> Floats:
    """`wave` must be centred."""
    power: Floats = np.abs(fft.rfft(wave * _TUKEY)[..., : POINTS // 2]) ** 2
    return power


def _harmonics(power: Floats, count: int) -> Floats:
    """Return the power at each line harmonic, with a bin on each side for the grid's drift."""
    bins = CYCLES * np.arange(1, count + 1)
    total: Floats = power[..., bins - 1] + power[..., bins] + power[..., bins + 1]
    return total


def _log_bands(power: Floats, starts: NDArray[np.int64]) -> Floats:
    widths = np.diff(starts, append=power.shape[2]).astype(np.float32)
    sums = np.add.reduceat(power, starts, axis=2)
    return _log((sums / widths + _FLOOR).astype(np.float32))


def _log(power: NDArray[np.floating]) -> Floats:
    """Return the log of the amplitude."""
    return np.asarray(np.log(power) / 2, np.float32)
