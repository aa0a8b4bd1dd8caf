"""Add a fault to a recording that the simulator did not make, such as real healthy hum."""

from dataclasses import replace

import numpy as np
from scipy import fft, signal

from coilwatch.errors import BadInputError
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.wide.disturbances import Sampling
from coilwatch_lab.simulator.wide.faults import Fault
from coilwatch_lab.simulator.wide.operation import ORDERS
from coilwatch_lab.simulator.wide.recorder import disturb, play

_HUM_KINDS = (Kind.VIBRATION, Kind.SOUND)
_LINE_WIDTH = 0.25
"""On each side of a harmonic, in orders: what is scaled with it."""
_ASSUMED_LOAD = 0.6


def add_fault(recording: Recording, fault: Fault, seed: int = 0) -> Recording:
    """Return the recording with the fault in its vibration, sound and ultrasound.

    The recording's resonances are unknown, so they do not move, and its 2f line is taken to be
    the windings'. Flux and current are left as they are.
    """
    reached = recording.tracks.keys() & {*_HUM_KINDS, Kind.ULTRASOUND}
    if not reached:
        raise BadInputError(f"{recording.name} has no vibration, sound or ultrasound to add to")
    effect, rng = fault.effect, np.random.default_rng([seed, fault.seed])
    gains = effect.core_gain * np.where(ORDERS == 2, effect.winding_gain, 1)
    line_hz, start_turns, tracks = find_line_hz(recording), rng.random(), dict(recording.tracks)
    for kind in sorted(reached):
        track = tracks[kind]
        samples = _samples_of(track)
        sampling = Sampling(track.source.rate_hz, track.length, line_hz, start_turns)
        added = disturb(effect.disturbances, kind, sampling, rng)
        rms = samples.std(axis=1, keepdims=True)
        if kind in _HUM_KINDS:
            samples = scale_lines(samples, sampling, gains)
            added += play(effect.lines + _ASSUMED_LOAD**2 * effect.load_lines, sampling)
        tracks[kind] = Track.of(track.source, (samples + rms * added).astype(np.float32))
    return replace(recording, tracks=tracks)


def scale_lines(samples: Floats, sampling: Sampling, gains: Floats) -> Floats:
    """Return the samples with each harmonic multiplied by its gain, by order from 0."""
    place = sampling.bins_hz / sampling.line_hz
    order = np.rint(place).astype(np.intp)
    on_line = (np.abs(place - order) < _LINE_WIDTH) & (order > 0) & (order < gains.size)
    by_bin = np.where(on_line, gains.take(order, mode="clip"), 1)
    scaled: Floats = fft.irfft(fft.rfft(samples) * by_bin, sampling.length)
    return scaled


def find_line_hz(recording: Recording) -> float:
    """Return the line frequency by the recording's own clock, within 5% of the nominal."""
    kind = next((kind for kind in _HUM_KINDS if kind in recording.tracks), None)
    if kind is None:
        return recording.line_hz
    track = recording.tracks[kind]
    segment = min(track.length, round(track.source.rate_hz))
    hz, power = signal.welch(
        _samples_of(track), track.source.rate_hz, nperseg=segment, nfft=8 * segment
    )
    candidates = recording.line_hz * np.linspace(0.95, 1.05, 2_001)
    combs = np.interp(
        np.outer(candidates, np.arange(2, 25, 2)), hz, np.sqrt(power.sum(axis=0)), right=0
    )
    return float(candidates[combs.sum(axis=1).argmax()])


def _samples_of(track: Track) -> Floats:
    samples = track.read(0, track.length).astype(float)
    if not np.isfinite(samples).all():
        raise BadInputError(f"the {track.source.kind} has missing samples; choose a whole stretch")
    return samples
