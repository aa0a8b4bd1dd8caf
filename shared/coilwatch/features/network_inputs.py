"""What a network is shown of one source. Training and serving both prepare it here."""

from enum import StrEnum

import numpy as np

from coilwatch.features.gaf import angles
from coilwatch.features.model_features import Floats, Scaled, log_bands
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind

_CYCLE = POINTS // CYCLES
_TURNS = {order: np.exp(-2j * np.pi * order * np.arange(_CYCLE) / _CYCLE) for order in (1, 2)}


class View(StrEnum):
    WAVEFORM = "waveform"
    """(channels, POINTS), with an RMS of 1."""
    WINDOW_FIELD = "window_field"
    """The angles of a 64-pixel field of each channel's whole window."""
    SPECTRUM_AND_CYCLE_FIELDS = "spectrum_and_cycle_fields"
    """The angles of two 32-pixel fields for each channel: its log spectrum and its mean cycle."""
    CHANGE = "change"
    """How a source differs from the unit's healthy reference, as `models.inputs` makes it."""
    CHANGE_FIELDS = "change_fields"
    """The angles of the fields of that."""

    @property
    def is_relative(self) -> bool:
        return self in (View.CHANGE, View.CHANGE_FIELDS)


def prepare(view: View, kind: Kind, signals: Floats | Scaled) -> Floats:
    """Turn (windows, channels, POINTS) into the input of an absolute model."""
    scaled = signals if isinstance(signals, Scaled) else Scaled.of(signals)
    wave = scaled.wave
    if view is View.WINDOW_FIELD:
        return angles(wave + scaled.offset, 64)
    peaks = kind.definition.peaks_per_cycle
    if view is View.WAVEFORM:
        return _from_crest(wave, 1) if peaks == 1 else wave
    cycle = _from_crest(_mean_cycle(wave), peaks)
    return np.concatenate([angles(log_bands(wave), 32), angles(cycle, 32)], axis=2)


def _mean_cycle(wave: Floats) -> Floats:
    cycle: Floats = wave.reshape(*wave.shape[:2], -1, _CYCLE).mean(axis=2)
    return cycle


def _from_crest(wave: Floats, harmonic: int) -> Floats:
    """Roll all channels together to a crest of the first, so no network has to learn the phase."""
    phasor = (_mean_cycle(wave[:, :1])[:, 0] * _TURNS[harmonic]).sum(axis=1)
    shifts = np.rint(np.angle(phasor) / (2 * np.pi * harmonic) * _CYCLE).astype(int)
    rolled, points = np.empty_like(wave), wave.shape[2]
    for one, into, shift in zip(wave, rolled, (shifts % points).tolist(), strict=True):
        into[:, shift:], into[:, :shift] = one[:, : points - shift], one[:, points - shift :]
    return rolled
