"""Physical indicators of a window, at the line frequency that the window itself shows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.baseline.table import TINY
from coilwatch.features import phase_pattern
from coilwatch.features.catalogue import ORDERS, channel_names, pairs, source_names
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind, Samples
from coilwatch.signals.windows import Window

Floats = NDArray[np.floating]
Bins = NDArray[np.intp]
Phasors = NDArray[np.complex64]

_HANN = (np.hanning(POINTS + 1)[:-1] * 4 / POINTS).astype(np.float32)
"""Scaled so that a bin holds a tone's amplitude."""
_HANN_BINS = 1.5
_BESIDE = np.array([-4, -3, 3, 4])
"""Bins that lie clear of a harmonic's main lobe, and of its neighbours'."""
_MAX_DRIFT = 0.03
_TRACKED_ORDER = {Kind.FLUX: 1, Kind.VIBRATION: 2}
_TOP = {Kind.FLUX: 15, Kind.VIBRATION: 100}
"""The harmonic up to which each spectrum is read."""
_HUM_HARMONICS = 30
_THD_HARMONICS = 13
_KINDS = tuple(Kind)
_SHOWN = {kind: np.array(orders) - 1 for kind, orders in ORDERS.items()}


def measure(window: Window) -> dict[str, float]:
    """Return the indicators of the window's sound sources. `quantities.describe` explains them."""
    return measure_all([window])[0]


def measure_all(windows: Sequence[Window]) -> list[dict[str, float]]:
    """Measure many windows for little more than the price of one. None affects another."""
    alike: dict[tuple[tuple[Kind, int], ...], list[int]] = defaultdict(list)
    for place, window in enumerate(windows):
        signals = window.signals
        alike[tuple((kind, len(signals[kind])) for kind in _KINDS if kind in signals)].append(place)
    measured: list[dict[str, float]] = [{} for _ in windows]
    for shapes, places in alike.items():
        stacks = {k: np.array([windows[at].signals[k] for at in places]) for k, _ in shapes}
        for kind, table in _measure(stacks, len(places)).items():
            for place, values in zip(places, table.tolist(), strict=True):
                names = source_names(kind, channel_names(windows[place].capture.source(kind)))
                measured[place].update(zip(names, values, strict=True))
    return measured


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


def _measure(stacks: Mapping[Kind, Samples], count: int) -> dict[Kind, Floats]:
    """Turn each kind's (windows, channels, POINTS) into (windows, indicators)."""
    spectra = {kind: _spectrum(stacks[kind], top) for kind, top in _TOP.items() if kind in stacks}
    sizes = {kind: np.abs(spectrum).astype(float) for kind, spectrum in spectra.items()}
    paces = _line_paces(sizes, count)
    tables = {}
    for kind, signals in stacks.items():
        if kind is Kind.FLUX:
            columns = _flux(spectra[kind], sizes[kind], paces)
        elif kind is Kind.VIBRATION:
            columns = _vibration(signals, sizes[kind], paces)
        else:
            columns = _ultrasound(signals, paces)
        tables[kind] = np.concatenate(columns, axis=1, dtype=float)
    return tables


def _spectrum(signals: Samples, top: int) -> Phasors:
    """Return the bins up to a harmonic, with a sensor's offset taken out."""
    spectrum: Phasors = fft.rfft(signals * _HANN)[..., : top * CYCLES]
    spectrum[..., :2] = 0
    return spectrum


def _line_paces(sizes: Mapping[Kind, Floats], count: int) -> list[float]:
    """Return the real line frequency over the nominal one, or 1 where no source shows it."""
    paces: dict[int, float] = {}
    for kind, size in sizes.items():
        centre = _TRACKED_ORDER[kind] * CYCLES
        for row, around in enumerate(size[..., centre - 4 : centre + 5].sum(axis=1).tolist()):
            below, peak, above = around[3:6]
            if row not in paces and peak > 10 * max(around[0], around[-1]):
                offset = 2 * (above - below) / (below + 2 * peak + above)
                paces[row] = round(1 + min(max(offset / centre, -_MAX_DRIFT), _MAX_DRIFT), 4)
    return [paces.get(row, 1.0) for row in range(count)]


def _harmonic_bins(paces: Sequence[float], count: int) -> tuple[Bins, Floats]:
    """Return each harmonic's nearest bin, and the gain that makes up for missing its centre."""
    places = np.arange(1, count + 1) * (CYCLES * np.array(paces)[:, None, None])
    bins = np.rint(places).astype(np.intp)
    off = places - bins
    return bins, (1 - off**2) / np.sinc(off)


# Each of the three below returns (windows, any) arrays, in the order of `quantities.source_names`.


def _flux(spectrum: Phasors, sizes: Floats, paces: Sequence[float]) -> list[Floats]:
    """The field is linear in the current, so its shape over the sensors ignores the load."""
    bins, gains = _harmonic_bins(paces, _THD_HARMONICS)
    amplitudes = np.take_along_axis(sizes, bins, axis=2) * gains
    phasors = (np.take_along_axis(spectrum, bins[..., :1], axis=2) * gains[..., :1])[..., 0]
    line = np.abs(phasors) + TINY
    level = _rms(line)
    first, second = np.array(pairs(line.shape[1]), np.intp).reshape(-1, 2).T
    # Products of pairs need no reference channel and have no angle to wrap.
    products = 100 * phasors[:, first] * phasors[:, second].conj() / level**2
    return [
        _shown(amplitudes, Kind.FLUX),
        level,
        _rms(np.take_along_axis(sizes, bins[..., :1] + _BESIDE, axis=2)),
        100 * amplitudes[..., 1].max(axis=1, keepdims=True) / level,
        200 * (line[:, :1] - line[:, -1:]) / (line[:, :1] + line[:, -1:]),
        100 * _rms(amplitudes[..., 1:]) * (_THD_HARMONICS - 1) ** 0.5 / level,
        100 * line / level,
        products.real,
        products.imag,
    ]


def _vibration(signals: Samples, sizes: Floats, paces: Sequence[float]) -> list[Floats]:
    bins, gains = _harmonic_bins(paces, _HUM_HARMONICS)
    amplitudes = np.take_along_axis(sizes, bins, axis=2) * gains
    power = np.ascontiguousarray(amplitudes * amplitudes + TINY)
    odd, even = power[..., ::2].sum(axis=2), power[..., 1::2].sum(axis=2)
    shares = power / (odd + even)[..., None]
    whole = (sizes * sizes).sum(axis=2) / _HANN_BINS
    level = np.sqrt(whole / 2)
    around = np.concatenate([bins[..., 1:2] + _BESIDE, bins[..., 3:4] + _BESIDE], axis=2)
    # A band that a slow sampler left empty holds only rounding errors, which follow the hum.
    ringing = phase_pattern.ringing(signals) + 1e-3 * level[..., None]
    return [
        _shown(amplitudes, Kind.VIBRATION),
        level,
        np.sqrt(np.maximum(whole - odd - even, 0) / 2),
        np.sqrt((np.take_along_axis(sizes, around, axis=2) ** 2).mean(axis=2)),
        100 * np.sqrt(odd / even),
        -(shares * np.log2(shares)).sum(axis=2),
        *phase_pattern.pattern(ringing, phase_pattern.middle(ringing), paces),
    ]


def _ultrasound(signals: Samples, paces: Sequence[float]) -> list[Floats]:
    envelope = phase_pattern.coarse(np.abs(signals))
    level = phase_pattern.middle(envelope)
    return [
        _shown(phase_pattern.line_amplitudes(envelope, paces), Kind.ULTRASOUND),
        level,
        signals.max(axis=2),
        *phase_pattern.pattern(envelope, level, paces),
    ]


def _shown(amplitudes: Floats, kind: Kind) -> Floats:
    """Return the harmonics that are indicators, each for every channel."""
    return amplitudes[..., _SHOWN[kind]].transpose(0, 2, 1).reshape(len(amplitudes), -1)


def _rms(values: Floats) -> Floats:
    """Return (windows, 1)."""
    rms: Floats = np.sqrt((values.reshape(len(values), -1) ** 2).mean(axis=1, keepdims=True))
    return rms
