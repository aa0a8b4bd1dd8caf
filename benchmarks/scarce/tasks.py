"""The tasks on which augmentation is judged: a few windows to train on, and many to score.

Each has a `validation` part, on which every choice is made, and a `test` part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.peers import sets
from coilwatch.features.model_features import centred, rms
from coilwatch.files import ReadOptions, Signal, open_recording
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example, cap_classes, load_examples
from coilwatch_lab.simulator.wide.corpus import wide_corpus
from coilwatch_lab.simulator.wide.faults import Fault
from coilwatch_lab.simulator.wide.grafting import add_fault
from coilwatch_lab.simulator.wide.sensors import SensorSet

REAL_WINDOWS = 2
"""Of each fault."""
RAIN_LEVEL = 0.5
"""Over a window's RMS. At this level `classic` validates well under 90%."""

_FAULTS = ("loose_winding", "loose_bolts", "loose_core", "short_middle")
_FLEET = 4
_HEALTHY_WINDOWS = 8
_SCORED_WINDOWS = 8
_FIRST_UNIT = 4_000_000
_EXCERPT_S = 0.3


@dataclass(frozen=True, eq=False)
class Task:
    training: Sequence[Example]
    scored: Sequence[Example]


@cache
def fleet(data: Path, part: str, seed: int) -> Task:
    """Four simulated units give healthy windows, and two of them one window of each fault.

    All four are scored, at other times of the year and with faults of other forms. The test's
    units are of the family that the generator never saw.
    """
    units = range(_FIRST_UNIT + _FLEET * seed, _FIRST_UNIT + _FLEET * (seed + 1))
    family = "multipath" if part == "test" else "modal"
    training, scored = [], []
    for unit in units:
        for label in (NORMAL, *_FAULTS):
            known = _HEALTHY_WINDOWS if label == NORMAL else int(unit in units[:REAL_WINDOWS])
            recorded = wide_corpus(
                [unit],
                [label],
                family=family,
                per_label=known + _SCORED_WINDOWS,
                sensors=SensorSet("single", 12_800.0),
            )
            examples = [
                Example(next(one.recording.windows()), label, one.group, one.recording.name)
                for one in recorded
            ]
            training += examples[:known]
            scored += examples[known:]
    return Task([one for one in training if one.window.signals], scored)


@cache
def real_hum(data: Path, part: str, seed: int) -> Task:
    """Two clips of real hum, with simulated faults added: one window of each to each clip.

    A clip's first half trains and its second is scored. Transformers test; appliances validate.
    """
    pattern = "transformer-hum/*.wav" if part == "test" else "hum-and-rain/hum_*.wav"
    random, training, scored = np.random.default_rng(seed), [], []
    for path in sorted(data.glob(pattern))[:REAL_WINDOWS]:
        # A clip's name ends in its line frequency.
        clip = open_recording(path, ReadOptions((Signal(Kind.SOUND),), float(path.stem[-4:-2])))
        for label in (NORMAL, *_FAULTS):
            known = _HEALTHY_WINDOWS if label == NORMAL else 1
            training += [_excerpt(clip, 0, label, random) for _ in range(known)]
            scored += [_excerpt(clip, 1, label, random) for _ in range(2 * _SCORED_WINDOWS)]
    return Task(training, scored)


def _excerpt(clip: Recording, half: int, label: str, random: np.random.Generator) -> Example:
    track = clip.tracks[Kind.SOUND]
    length = round(_EXCERPT_S * track.source.rate_hz)
    start = half * track.length // 2 + int(random.integers(track.length // 2 - length))
    cut = Track.of(track.source, track.read(start, start + length))
    recording = replace(clip, tracks={Kind.SOUND: cut})
    if label != NORMAL:
        fault = Fault(label, random.uniform(0.4, 1), int(random.integers(2**62)))
        recording = add_fault(recording, fault)
    return Example(next(recording.windows()), label, clip.name, f"{clip.name}-{start}")


def bearings(data: Path, part: str, seed: int) -> Task:
    return _other_group(data, "bearing-vibration", part, seed)


def bearings_in_rain(data: Path, part: str, seed: int) -> Task:
    """Bearings at another load, with real rain added to the windows that are scored."""
    task, random = bearings(data, part, seed), np.random.default_rng(seed)
    rain, scored = _rain(data), []
    for one in task.scored:
        signal = one.window.signals[Kind.VIBRATION]
        noise = rain[random.integers(len(rain))].window.signals[Kind.SOUND][None, :1]
        noisy = signal + (centred(noise) * RAIN_LEVEL * rms(signal[None]) / rms(noise))[0]
        scored.append(replace(one, window=replace(one.window, signals={Kind.VIBRATION: noisy})))
    return Task(task.training, scored)


def discharges(data: Path, part: str, seed: int) -> Task:
    return _other_group(data, "discharge-ultrasound", part, seed)


def shorts(data: Path, part: str, seed: int) -> Task:
    return _other_group(data, "interturn-current", part, seed)


TASKS: dict[str, Callable[[Path, str, int], Task]] = {
    task.__name__: task
    for task in (fleet, real_hum, bearings_in_rain, bearings, discharges, shorts)
}


def _other_group(data: Path, name: str, part: str, seed: int) -> Task:
    """The first group trains, the second validates, and the others test."""
    examples = _load(data, name)
    first, second, *others = sorted({one.group for one in examples})
    training = cap_classes([one for one in examples if one.group == first], REAL_WINDOWS, seed)
    groups = others if part == "test" else [second]
    return Task(training, [one for one in examples if one.group in groups])


_load = cache(sets.load)


@cache
def _rain(data: Path) -> list[Example]:
    options = ReadOptions((Signal(Kind.SOUND),), line_hz=60.0)
    examples = load_examples(data / "hum-and-rain" / "manifest.csv", options, 20)
    return [one for one in examples if one.label == "rain"]
