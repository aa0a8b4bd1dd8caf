"""Real rain and mains hum, mixed into healthy simulated units that are captured without a break."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly
from tqdm import tqdm

from benchmarks.baseline import control_room
from benchmarks.baseline.fleet import COMMISSIONED_BY_H, Bench, in_words
from benchmarks.baseline.service import LAYOUTS, Floats
from benchmarks.baseline.tapes import Heard
from coilwatch.features.condition_indicators import measure
from coilwatch.files import read_manifest
from coilwatch.schema.alarms import Alert
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.recorder import record

_SECONDS = 6.0
"""Six votes, of which three raise an alarm. Shorter sounds are repeated."""
_CARRIER_HZ = 40_000
MIXES = {"as recorded": False, "moved up to 40 kHz": True}
"""Audio has little above 15 kHz, so the second mix puts all of it where the microphone listens."""


def mixed(recording: Recording, sound: Floats, sound_hz: int, moved_up: bool) -> Recording:
    """Add the sound to the accelerometers and the microphone, at each channel's own RMS."""
    tracks = dict(recording.tracks)
    for kind in tracks.keys() - {Kind.FLUX}:
        source, samples = tracks[kind].source, tracks[kind].read(0, tracks[kind].length)
        ratio = Fraction(int(source.rate_hz), sound_hz)
        added = np.resize(
            resample_poly(sound, ratio.numerator, ratio.denominator), samples.shape[1]
        )
        if moved_up and kind is Kind.ULTRASOUND:
            added *= np.cos(2 * np.pi * _CARRIER_HZ / source.rate_hz * np.arange(len(added)))
        gains = samples.std(axis=1, keepdims=True) / added.std()
        tracks[kind] = Track.of(source, samples + gains * added)
    return replace(recording, tracks=tracks)


def _heard(bench: Bench, seed: int, path: Path, moved_up: bool) -> Iterator[Heard]:
    year = bench.year(seed)
    hour = next(
        h for h in range(COMMISSIONED_BY_H, len(year.moments)) if not year.moments[h].state.event
    )
    moment, time_s = year.moments[hour], year.times_s[hour]
    channels, sound_hz = soundfile.read(path, always_2d=True)
    sound = channels[:, 0] - channels[:, 0].mean()
    recording = mixed(record(year.unit, moment.state, _SECONDS, time_s), sound, sound_hz, moved_up)
    windows = list(recording.windows(recording.capture(year.unit.name, time_s * 10**9)))
    said = [classifier.classify(windows) for classifier in bench.classifiers]
    for place, window in enumerate(windows):
        yield Heard(window, measure(window), [one[place] for one in said], moment.reading)


def report(bench: Bench, data: Path) -> list[str]:
    entries = read_manifest(data / "hum-and-rain" / "manifest.csv")
    seeds = [s for s in bench.seeds[: len(LAYOUTS)] if LAYOUTS[s % len(LAYOUTS)].ultrasound]
    alerts: dict[tuple[str, str], list[Alert]] = {
        (e.path.name, m): [] for e in entries for m in MIXES
    }
    for seed in tqdm(seeds, unit="unit", disable=None):
        watches = bench.commissioned(seed, True)
        for entry in entries:
            for mix, moved_up in MIXES.items():
                heard = _heard(bench, seed, entry.path, moved_up)
                outcome = control_room.run(heard, readings=True, watches=watches)
                alerts[entry.path.name, mix] += outcome.alerts
    lines = [f"| Alarms on {len(seeds)} units | {' | '.join(MIXES)} |", "|---|---|---|"]
    for entry in entries:
        cells = (in_words(alerts[entry.path.name, mix]) for mix in MIXES)
        lines.append(f"| {entry.path.name} | {' | '.join(cells)} |")
    return lines
