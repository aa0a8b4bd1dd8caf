"""Real rain and appliance hum, mixed into healthy units of the paper's rig."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from benchmarks.baseline.simulated import BURST_S
from benchmarks.baseline.tables import ResultTable, count_flagged
from benchmarks.baseline.trials import Bench, SensorBurst, UnitTrial
from coilwatch.files import read_manifest
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

_SECONDS = 1.0
_CARRIER_HZ = 40_000
_MIXES = {
    "in the vibration": (Kind.VIBRATION, 0),
    "in the ultrasound": (Kind.ULTRASOUND, 0),
    "in the ultrasound, moved up to 40 kHz": (Kind.ULTRASOUND, _CARRIER_HZ),
}
"""Audio has little above 15 kHz, so the last mix puts all of it where the microphone listens."""


def mixed(recording: Recording, path: Path, kind: Kind, shift_hz: float) -> Recording:
    """Add the start of the sound to one source, at that source's own RMS."""
    track = recording.tracks[kind]
    samples, rate_hz = track.read(0, track.length), track.source.rate_hz
    channels, sound_hz = soundfile.read(path, always_2d=True)
    ratio = Fraction(int(rate_hz), sound_hz)
    sound = resample_poly(channels[: 2 * sound_hz, 0], ratio.numerator, ratio.denominator)
    added = np.resize(sound - sound.mean(), track.length)
    added *= np.cos(2 * np.pi * shift_hz / rate_hz * np.arange(track.length))
    noisy = Track.of(track.source, samples + added * samples.std() / added.std())
    return replace(recording, tracks={**recording.tracks, kind: noisy})


def interference_trial(data: Path, seed: int) -> UnitTrial:
    unit = make_unit(seed, 50.0 if seed % 2 else 60.0)
    loads = np.linspace(0.2, 1, 40).tolist()
    past = [record(unit, State(load=load), BURST_S, n) for n, load in enumerate(loads)]
    healthy = record(unit, State(), _SECONDS, len(past))
    cases = {
        f"{entry.label} {entry.path.stem} {words}": [SensorBurst(mixed(healthy, entry.path, *mix))]
        for entry in read_manifest(data / "hum-and-rain" / "manifest.csv")
        for words, mix in _MIXES.items()
    }
    return UnitTrial(list(map(SensorBurst, past)), cases)


def report(bench: Bench, data: Path, seeds: range) -> Iterator[ResultTable]:
    trials = [bench.score(interference_trial, data, seed) for seed in seeds]
    rows = {
        f"{label} {words}": count_flagged(trials, label, words)
        for label in ("rain", "hum")
        for words in _MIXES
    }
    yield ResultTable("Healthy recordings flagged", rows)
