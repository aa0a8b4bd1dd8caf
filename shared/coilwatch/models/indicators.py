"""Physical indicators of a window: the figures that an engineer would read off its spectrum.

They hardly change with the instant at which the window starts, so a few recordings are enough to
learn from them. Every function takes (windows, channels, POINTS) and treats each window alone.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.recipe import CYCLES, POINTS
from coilwatch.sources import Kind

Floats = NDArray[np.float32]

_TINY = 1e-18
_FLOOR = 1e-7
"""Of a window's power, in one bin. Below it lie rounding errors and bands that a slow sampler
left empty, whose logarithms would be loud and mean nothing."""
_HANN = np.hanning(POINTS + 1)[:-1].astype(np.float32)
_RAMP = np.hanning(POINTS // 4).astype(np.float32)
_TUKEY = np.insert(_RAMP, len(_RAMP) // 2, np.ones(POINTS - len(_RAMP)))
"""Nearly flat, so that an impact counts wherever it falls."""
_BANDS = np.arange(0, POINTS // 2, 16)
_OCTAVE_BANDS = np.array([1, 4, 7, 10, 15, 18, 23, 34, 50, 76, 114, 172, 258, 388, 580])
_RANKS = (np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.995]) * POINTS).astype(int)


def measure(kind: Kind, signals: Floats) -> Floats:
    """Return (windows, indicators). The first is the log RMS; the others do not depend on gain."""
    level = rms(signals)
    describe = {Kind.FLUX: _flux, Kind.VIBRATION: _vibration, Kind.ULTRASOUND: _ultrasound}[kind]
    parts = [np.log(level), *describe(signals / level)]
    return np.concatenate([part.reshape(len(signals), -1) for part in parts], 1, dtype=np.float32)


def rms(signals: Floats) -> Floats:
    """Return (windows, 1, 1): one figure for all the channels, whose ratios must survive."""
    power = signals.var(axis=2, keepdims=True).mean(axis=1, keepdims=True)
    level: Floats = np.sqrt(power) + _TINY
    return level


def centred(signals: Floats) -> Floats:
    result: Floats = signals - signals.mean(axis=2, keepdims=True)
    return result


def log_bands(signals: Floats) -> Floats:
    """Return the log power in 64 equal bands, of signals with an RMS near 1."""
    return _log_bands(_power(signals, _TUKEY), _BANDS)


def _flux(signals: Floats) -> list[Floats]:
    """A winding fault shows in the sizes and phases of the channels against each other."""
    spectrum = fft.rfft(centred(signals) * _HANN, norm="forward")[..., : 8 * CYCLES]
    line = spectrum[..., CYCLES]
    # Products of pairs need no channel to be the reference, so any of them may be near zero.
    products = line[:, :, None] * line[:, None, :].conj() * 8
    rows, columns = np.triu_indices(signals.shape[1], 1)
    pairs = products[:, rows, columns]
    power = np.abs(spectrum) ** 2
    harmonics = _harmonics(power, 7)
    between = power[..., CYCLES + CYCLES // 2 :: CYCLES].mean(axis=2)
    distortion = np.concatenate([harmonics[..., 1:], between[..., None]], axis=2)
    return [np.sqrt(8 * harmonics[..., 0]), pairs.real, pairs.imag, _log(distortion + 1e-5)]


def _vibration(signals: Floats) -> list[Floats]:
    """Looseness moves resonances, adds line harmonics, and rattles."""
    wave = centred(signals)
    power = _power(wave, _TUKEY)
    square = wave**2
    variance = square.mean(axis=2) + _FLOOR
    return [
        _log(variance),
        _log_bands(power, _BANDS),
        _log(_harmonics(power, 24) + _FLOOR),
        _log_bands(_power(np.abs(wave), _TUKEY), _OCTAVE_BANDS),
        _log((square**2).mean(axis=2) / variance**2 + _FLOOR),
        _log(square.max(axis=2) / variance + _FLOOR),
    ]


def _ultrasound(envelopes: Floats) -> list[Floats]:
    """Discharges differ in how tall and how frequent their bursts are, and in their phase."""
    mean = np.abs(envelopes).mean(axis=2, keepdims=True) + _TINY
    heights = np.log(np.abs(envelopes) / mean + 0.02)
    power = _power(heights, _TUKEY)
    return [
        np.log(mean),
        np.sort(heights, axis=2)[..., _RANKS],
        _log_bands(power, _OCTAVE_BANDS),
        np.sqrt(_harmonics(power, 6)),
    ]


def _power(signals: Floats, taper: Floats) -> Floats:
    spectrum = fft.rfft(centred(signals) * taper, norm="forward")[..., : POINTS // 2]
    power: Floats = spectrum.real**2 + spectrum.imag**2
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


def _log(power: Floats) -> Floats:
    """Return the log of the amplitude."""
    return (np.log(power) / 2).astype(np.float32)
