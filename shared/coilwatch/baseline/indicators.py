"""Physical indicators of a window, at the line frequency that the window itself shows."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import hypot
from statistics import median

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.baseline import envelopes
from coilwatch.baseline.quantities import ORDERS, channel_names, pairs, source_names
from coilwatch.baseline.table import TINY
from coilwatch.recipe import CYCLES, POINTS
from coilwatch.sources import Kind, Samples
from coilwatch.windows import Window

Floats = NDArray[np.float64]
Phasors = NDArray[np.complex64]

_HANN = (np.hanning(POINTS + 1)[:-1] * 4 / POINTS).astype(np.float32)
"""Scaled so that a bin holds a tone's amplitude."""
_HANN_BINS = 1.5
_BESIDE = np.array([-4, -3, 3, 4])
"""Bins that lie clear of a harmonic's main lobe, and of its neighbours'."""
_MAX_DRIFT = 0.03
_TRACKED_ORDER = {Kind.FLUX: 1, Kind.VIBRATION: 2}
_HARMONICS = np.arange(1, 31)
_SHOWN = {kind: np.array(orders) - 1 for kind, orders in ORDERS.items()}
_THD_ORDERS = slice(1, 13)


def measure(window: Window) -> dict[str, float]:
    """Return the indicators of the window's sound sources. `quantities.describe` explains them."""
    signals = window.signals
    spectra = {kind: _spectrum(signals[kind]) for kind in _TRACKED_ORDER if kind in signals}
    sizes = {kind: np.abs(spectrum).astype(float) for kind, spectrum in spectra.items()}
    pace = _line_pace(sizes)
    indicators: dict[str, float] = {}
    for kind in filter(signals.__contains__, Kind):
        if kind is Kind.FLUX:
            values = _flux(spectra[kind], sizes[kind], pace)
        elif kind is Kind.VIBRATION:
            values = _vibration(signals[kind], sizes[kind], pace)
        else:
            values = _ultrasound(signals[kind], pace)
        names = source_names(kind, channel_names(window.capture.source(kind)))
        indicators.update(zip(names, values, strict=True))
    return indicators


def typical(measured: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Return each indicator's median over the windows that have it."""
    windows = list(measured)
    if len(windows) == 1:
        return dict(windows[0])
    values: dict[str, list[float]] = {}
    for indicators in windows:
        for name, value in indicators.items():
            values.setdefault(name, []).append(value)
    return {name: median(found) for name, found in values.items()}


def _spectrum(signals: Samples) -> Phasors:
    """Return the bins up to the 100th harmonic, with a sensor's offset taken out."""
    spectrum: Phasors = fft.rfft(signals * _HANN)[:, : 100 * CYCLES]
    spectrum[:, :2] = 0
    return spectrum


def _line_pace(sizes: Mapping[Kind, Floats]) -> float:
    """Return the real line frequency over the nominal one, or 1 if no source shows it."""
    for kind, size in sizes.items():
        centre = _TRACKED_ORDER[kind] * CYCLES
        around = size[:, centre - 4 : centre + 5].sum(axis=0).tolist()
        below, peak, above = around[3:6]
        if peak > 10 * max(around[0], around[-1]):
            offset = 2 * (above - below) / (below + 2 * peak + above)
            return round(1 + min(max(float(offset) / centre, -_MAX_DRIFT), _MAX_DRIFT), 4)
    return 1.0


@lru_cache(maxsize=1024)
def _harmonic_bins(pace: float) -> tuple[NDArray[np.intp], Floats]:
    """Return each harmonic's nearest bin, and the gain that makes up for missing its centre."""
    places = _HARMONICS * (CYCLES * pace)
    bins = np.rint(places).astype(np.intp)
    off = places - bins
    return bins, (1 - off**2) / np.sinc(off)


# Each of the three below returns its values in the order of `quantities.source_names`.


def _flux(spectrum: Phasors, sizes: Floats, pace: float) -> list[float]:
    """The field is linear in the current, so its shape over the sensors ignores the load."""
    bins, gains = _harmonic_bins(pace)
    amplitudes = sizes[:, bins] * gains
    root = len(sizes) ** 0.5
    phasors = (spectrum[:, bins[0]] * gains[0]).tolist()
    line = [abs(phasor) + TINY for phasor in phasors]
    level = hypot(*line) / root
    beside = sizes[:, bins[0] + _BESIDE]
    # Products of pairs need no reference channel and have no angle to wrap.
    products = [100 * phasors[i] * phasors[j].conjugate() / level**2 for i, j in pairs(len(line))]
    return [
        *amplitudes[:, _SHOWN[Kind.FLUX]].T.ravel().tolist(),
        level,
        hypot(*beside.ravel().tolist()) / beside.size**0.5,
        100 * max(amplitudes[:, 1].tolist()) / level,
        200 * (line[0] - line[-1]) / (line[0] + line[-1]),
        100 * hypot(*amplitudes[:, _THD_ORDERS].ravel().tolist()) / root / level,
        *(100 * amplitude / level for amplitude in line),
        *(product.real for product in products),
        *(product.imag for product in products),
    ]


def _vibration(signals: Samples, sizes: Floats, pace: float) -> list[float]:
    bins, gains = _harmonic_bins(pace)
    amplitudes = sizes[:, bins] * gains
    power = amplitudes * amplitudes + TINY
    odd, even = power.reshape(len(power), -1, 2).sum(axis=1).T
    shares = power / (odd + even)[:, None]
    whole = np.vecdot(sizes, sizes) / _HANN_BINS
    level = np.sqrt(whole / 2)
    beside = sizes[:, np.concatenate([bins[1] + _BESIDE, bins[3] + _BESIDE])]
    # A band that a slow sampler left empty holds only rounding errors, which follow the hum.
    ringing = envelopes.ringing(signals) + 1e-3 * level[:, None]
    rows = [
        *amplitudes.T[_SHOWN[Kind.VIBRATION]],
        level,
        np.sqrt(np.maximum(whole - odd - even, 0) / 2),
        np.sqrt(np.vecdot(beside, beside) / beside.shape[1]),
        100 * np.sqrt(odd / even),
        -np.vecdot(shares, np.log2(shares)),
        *envelopes.pattern(ringing, envelopes.middle(ringing), pace),
    ]
    values: list[float] = np.concatenate(rows).tolist()
    return values


def _ultrasound(signals: Samples, pace: float) -> list[float]:
    envelope = envelopes.coarse(np.abs(signals))
    level = envelopes.middle(envelope)
    rows = [
        *envelopes.line_amplitudes(envelope, pace).T,
        level,
        signals.max(axis=1),
        *envelopes.pattern(envelope, level, pace),
    ]
    values: list[float] = np.concatenate(rows).tolist()
    return values
