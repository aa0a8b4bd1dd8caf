"""Physical indicators of a window, at the line frequency that the window itself shows."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from statistics import median

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.baseline.quantities import ORDERS, channel_names, names_of, pairs
from coilwatch.recipe import CYCLES, POINTS
from coilwatch.sources import Kind, Samples
from coilwatch.windows import Window

Floats = NDArray[np.float64]
Phasors = NDArray[np.complex128]
Measured = dict[str, Floats]
"""By quantity: a value for each channel, or a single one (of no dimension) for the source."""

_TINY = 1e-30
_HANN = np.hanning(POINTS + 1)[:-1] * 4 / POINTS
"""Scaled so that a bin holds a tone's amplitude."""
_HANN_BINS = 1.5
_BESIDE = np.array([-4, -3, 3, 4])
"""Bins that lie clear of a harmonic's main lobe, and of its neighbours'."""
_MAX_DRIFT = 0.03
_TRACKED_ORDER = {Kind.FLUX: 1, Kind.VIBRATION: 2}
_HUM_ORDERS = np.arange(1, 31)
_RATTLE_BINS = slice(30 * CYCLES, 94 * CYCLES)
"""Above the hum of the core, and of the harmonics that a drive draws."""
_ENVELOPE_POINTS = 256
_BURST = 1.5
"""A burst is what stands this far above the envelope's median. Hiss, however loud, does not."""
_ENVELOPE_BINS = np.arange(1, 5 * CYCLES)
_ON_LINE = _ENVELOPE_BINS % CYCLES == 0
_OFF_LINE = np.isin(_ENVELOPE_BINS % CYCLES, range(2, CYCLES - 1))
"""Not the bins next to a harmonic: a discharge that waxes and wanes spills into those."""
_PATTERN_WEIGHTS = np.array([2, 2, 1, 1]) / 6
"""Discharges come once or twice a cycle; only narrow ones reach the 3rd and 4th harmonics."""


def measure(window: Window) -> dict[str, float]:
    """Return the indicators of the window's sound sources. `quantities.describe` explains them."""
    signals = window.signals
    spectra = {kind: _spectrum(signals[kind]) for kind in _TRACKED_ORDER if kind in signals}
    pace = _line_pace(spectra)
    indicators: dict[str, float] = {}
    for kind in Kind:
        if kind not in signals:
            continue
        if kind is Kind.FLUX:
            measured = _flux(spectra[kind], pace)
        elif kind is Kind.VIBRATION:
            measured = _vibration(signals[kind], spectra[kind], pace)
        else:
            measured = _ultrasound(signals[kind], pace)
        channels = channel_names(window.capture.source(kind))
        for quantity, values in measured.items():
            names = names_of(kind, channels, quantity)
            indicators.update(zip(names, values.reshape(-1).tolist(), strict=True))
    return indicators


def typical(measured: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Return each indicator's median over the windows that have it."""
    values: dict[str, list[float]] = {}
    for indicators in measured:
        for name, value in indicators.items():
            values.setdefault(name, []).append(value)
    return {name: median(found) for name, found in values.items()}


def _spectrum(signals: Samples) -> Phasors:
    spectrum: Phasors = fft.rfft((signals - signals.mean(axis=1, keepdims=True)) * _HANN)
    return spectrum


def _line_pace(spectra: Mapping[Kind, Phasors]) -> float:
    """Return the real line frequency over the nominal one, or 1 if no source shows it."""
    for kind, spectrum in spectra.items():
        centre = _TRACKED_ORDER[kind] * CYCLES
        around = np.abs(spectrum[:, centre - 4 : centre + 5]).sum(axis=0).tolist()
        below, peak, above = around[3:6]
        if peak > 10 * max(around[0], around[-1]):
            offset = 2 * (above - below) / (below + 2 * peak + above)
            return float(1 + min(max(offset / centre, -_MAX_DRIFT), _MAX_DRIFT))
    return 1.0


def _harmonics(spectrum: Phasors, pace: float) -> tuple[Floats, NDArray[np.intp]]:
    """Return (channels, orders) of amplitudes, made good for falling between bins, and the bins."""
    places = _HUM_ORDERS * (CYCLES * pace)
    bins = np.rint(places).astype(np.intp)
    off = places - bins
    return np.abs(spectrum[:, bins]) * ((1 - off**2) / np.sinc(off)), bins


def _lines(kind: Kind, amplitudes: Floats) -> Measured:
    return {f"{order}f": amplitudes[:, order - 1] for order in ORDERS[kind]}


def _rms(values: Floats, axis: int | None = None) -> Floats:
    return np.asarray(np.sqrt((values * values).mean(axis=axis)))


def _flux(spectrum: Phasors, pace: float) -> Measured:
    """The field is linear in the current, so its shape over the sensors ignores the load."""
    amplitudes, bins = _harmonics(spectrum, pace)
    line = amplitudes[:, 0] + _TINY
    level = _rms(line)
    unit = spectrum[:, bins[0]] / (_rms(np.abs(spectrum[:, bins[0]])) + _TINY)
    # Products of pairs need no reference channel and have no angle to wrap.
    products = np.array([100 * unit[i] * unit[j].conjugate() for i, j in pairs(len(unit))])
    distortion = np.sqrt((amplitudes[:, 1:13] ** 2).sum(axis=1).mean())
    return _lines(Kind.FLUX, amplitudes) | {
        "level": level,
        "noise": _rms(np.abs(spectrum[:, bins[0] + _BESIDE])),
        "even": np.asarray(100 * amplitudes[:, 1].max() / level),
        "thd": np.asarray(100 * distortion / level),
        "asymmetry": np.asarray(200 * (line[0] - line[-1]) / (line[0] + line[-1])),
        "share": 100 * line / level,
        "in_phase": products.real,
        "quadrature": products.imag,
    }


def _vibration(signals: Samples, spectrum: Phasors, pace: float) -> Measured:
    amplitudes, bins = _harmonics(spectrum, pace)
    power = amplitudes**2 + _TINY
    total = power.sum(axis=1, keepdims=True)
    shares = power / total
    all_power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1) / _HANN_BINS
    level = np.sqrt(all_power / 2)
    band = fft.rfft(signals * _edges(), norm="forward")[:, _RATTLE_BINS]
    envelope = _coarse(2 * np.abs(fft.ifft(band, norm="forward")))
    # A band that a slow sampler left empty holds only rounding errors, which follow the hum.
    rattle, chance = _pattern(envelope + 1e-3 * level[:, None], pace)
    return _lines(Kind.VIBRATION, amplitudes) | {
        "level": level,
        "broadband": np.sqrt(np.maximum(all_power - total[:, 0], 0) / 2),
        "noise": _rms(np.abs(spectrum[:, (bins[[1, 3], None] + _BESIDE).ravel()]), 1),
        "odd_to_even": 100 * np.sqrt(power[:, ::2].sum(axis=1) / power[:, 1::2].sum(axis=1)),
        "complexity": -(shares * np.log2(shares)).sum(axis=1),
        "rattle": rattle,
        "rattle_chance": chance,
    }


@lru_cache(maxsize=1)
def _edges() -> NDArray[np.float32]:
    """A taper of half a cycle at each end, so that the hum's cut ends are no impacts."""
    ramp = np.hanning(POINTS // CYCLES).astype(np.float32)
    return np.insert(ramp, len(ramp) // 2, np.ones(POINTS - len(ramp)))


def _ultrasound(envelopes: Samples, pace: float) -> Measured:
    envelope = _coarse(np.abs(envelopes))
    pattern, chance = _pattern(envelope, pace)
    amplitudes = _envelope_amplitudes(envelope, pace)[:, _ON_LINE]
    return _lines(Kind.ULTRASOUND, amplitudes) | {
        "level": _median(envelope),
        "peak": envelopes.max(axis=1).astype(float),
        "pattern": pattern,
        "pattern_chance": chance,
    }


def _coarse(envelopes: Samples) -> Floats:
    coarse: Floats = envelopes.reshape(len(envelopes), _ENVELOPE_POINTS, -1).mean(2, dtype=float)
    return coarse


def _median(envelope: Floats) -> Floats:
    return np.partition(envelope, _ENVELOPE_POINTS // 2, axis=1)[:, _ENVELOPE_POINTS // 2]


def _pattern(envelope: Floats, pace: float) -> tuple[Floats, Floats]:
    """Return how strongly bursts repeat with the line, and how strongly at other frequencies.

    Rain and knocks favour no frequency, so they raise both alike. Heights count in decibels, or
    one tall burst would drown the many small ones that show the phase.
    """
    threshold = _BURST * _median(envelope)[:, None] + _TINY
    heights = 20 * np.log10(np.maximum(envelope / threshold, 1))
    power = _envelope_amplitudes(heights, pace) ** 2
    return np.sqrt(power[:, _ON_LINE] @ _PATTERN_WEIGHTS), np.sqrt(power[:, _OFF_LINE].mean(axis=1))


def _envelope_amplitudes(envelope: Floats, pace: float) -> Floats:
    centred = envelope - envelope.mean(axis=1, keepdims=True)
    amplitudes: Floats = np.abs(centred @ _analyser(round(pace, 3)))
    return amplitudes


@lru_cache(maxsize=64)
def _analyser(pace: float) -> Phasors:
    turns = np.outer(np.arange(_ENVELOPE_POINTS), _ENVELOPE_BINS) * pace / _ENVELOPE_POINTS
    analyser: Phasors = np.exp(-2j * np.pi * turns) * 2 / _ENVELOPE_POINTS
    return analyser
