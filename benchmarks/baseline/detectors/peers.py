"""Simple detectors on the levels of the harmonics and of the noise. None takes readings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from benchmarks.baseline.detectors.outside import Outsider
from benchmarks.baseline.trials import Scores, SensorBurst, UnitTrial, lasting
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.wide.grafting import find_line_hz

HARMONIC_PEER = "Harmonic levels"

_BURST_S = 0.2
_ORDERS = 32
_CLEAR_DB = 10.0
_LEAST_SCATTER_DB = 1.2
_DEVIATIONS = 4.5


@dataclass(frozen=True)
class Peers:
    pyod: Outsider | None

    @property
    def key(self) -> str:
        return f"peers {self.pyod and self.pyod.python}"

    def score(self, trial: UnitTrial) -> Scores:
        line_hz = float(np.median([find_line_hz(burst.recording) for burst in trial.past[:5]]))
        past = _levels(trial.past, line_hz)
        cases = [_levels(bursts, line_hz) for bursts in trial.cases.values()]
        rows = np.concatenate(cases)
        by_row = {HARMONIC_PEER: _risen_harmonic(past, rows)}
        if self.pyod:
            by_row |= self.pyod.ask((past.reshape(len(past), -1), rows.reshape(len(rows), -1)))
        ends = np.cumsum([len(case) for case in cases])[:-1]
        return {
            name: {
                case: lasting(part.tolist())
                for case, part in zip(trial.cases, np.split(scores, ends), strict=True)
            }
            for name, scores in by_row.items()
        }


def _risen_harmonic(past: Floats, rows: Floats) -> Floats:
    """Score each row by its highest harmonic, among those that stand clear of the noise."""
    lines, noise = rows[:, 0], rows[:, 1]
    scatter = np.hypot(past[:, 0].std(axis=0), _LEAST_SCATTER_DB)
    deviations = (lines - np.median(past[:, 0], axis=0)) / scatter
    scores: Floats = (deviations * (lines - noise >= _CLEAR_DB)).max(axis=1) / _DEVIATIONS
    return scores


def _levels(bursts: Sequence[SensorBurst], line_hz: float) -> Floats:
    """Return dB, shaped (stretches of 0.2 s, 2, harmonics of all sensors): line, then noise."""
    return np.concatenate([_recording_levels(burst.recording, line_hz) for burst in bursts])


def _recording_levels(recording: Recording, line_hz: float) -> Floats:
    count = max(int(recording.duration_s / _BURST_S + 1e-6), 1)
    tracks = (recording.tracks[kind] for kind in sorted(recording.tracks))
    return np.concatenate([part for t in tracks for part in _sensor_levels(t, count, line_hz)], 2)


def _sensor_levels(track: Track, count: int, line_hz: float) -> list[Floats]:
    source = track.source
    length = min(round(_BURST_S * source.rate_hz), track.length // count)
    samples = track.read(0, count * length).reshape(-1, count, length)
    samples = samples - samples.mean(axis=2, keepdims=True)
    if source.kind is Kind.ULTRASOUND:
        samples = np.abs(samples) - np.abs(samples).mean(axis=2, keepdims=True)
    power = np.abs(fft.rfft(samples * signal.windows.hann(length), 2 * length)) ** 2
    orders = np.arange(1, min(_ORDERS + 1, int(source.rate_hz / 2 / line_hz - 0.5)))[:, None]
    bins_an_order = 2 * length * line_hz / source.rate_hz
    on, beside = (
        np.rint((orders + offsets) * bins_an_order).astype(int)
        for offsets in (np.linspace(-0.1, 0.1, 5), np.array([-0.5, -0.4, -0.3, 0.3, 0.4, 0.5]))
    )
    axes = defaultdict(list)
    for place, channel in enumerate(source.channels):
        axes[channel.sensor or place].append(place)
    summed = (power[places].sum(axis=0) for places in axes.values())
    return [
        10 * np.log10(np.stack([p[:, on].max(axis=2), p[:, beside].mean(axis=2)], axis=1) + 1e-30)
        for p in summed
    ]
