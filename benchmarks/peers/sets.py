"""The three sets of real recordings, and the folds that every method is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from coilwatch.features.model_features import Floats
from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.crossvalidation import group_splits
from coilwatch_lab.evaluation import Names
from coilwatch_lab.examples import Example, load_examples, spread_windows

WINDOWS_PER_RECORDING = 30

SETS = {
    "bearing-vibration": ReadOptions((Signal(Kind.VIBRATION),), line_hz=60.0),
    "interturn-current": ReadOptions((Signal(Kind.FLUX),), line_hz=60.0, rate_hz=1000.0),
    "discharge-ultrasound": ReadOptions((Signal(Kind.ULTRASOUND),), line_hz=60.0),
}


@dataclass(frozen=True, eq=False)
class Fold:
    """All that a peer may see. The test windows' labels are not in it."""

    kind: Kind
    training: Floats
    """(windows, channels, POINTS)."""
    labels: Names
    test: Floats

    @property
    def fingerprint(self) -> str:
        arrays = self.training, self.labels, self.test
        return sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def load(data: Path, name: str) -> list[Example]:
    return load_examples(data / name / "manifest.csv", SETS[name], WINDOWS_PER_RECORDING)


def started_anywhere(data: Path, name: str, seed: int) -> list[Example]:
    """Return the set with a random part of each recording's first cycle dropped.

    Each faulty file of the inter-turn set starts at the same point of the faulty phase's wave, so
    its first sample tells which winding is shorted. A monitor's windows start anywhere.
    """
    random = np.random.default_rng(seed)
    examples = []
    for entry in read_manifest(data / name / "manifest.csv"):
        recording = open_recording(entry.path, SETS[name])
        ((kind, track),) = recording.tracks.items()
        start = int(random.random() * track.source.rate_hz / recording.line_hz)
        late = Track.of(track.source, track.read(start, track.length))
        windows = spread_windows(replace(recording, tracks={kind: late}), WINDOWS_PER_RECORDING)
        examples += [Example(one, entry.label, entry.group, str(entry.path)) for one in windows]
    return examples


def folds(examples: Sequence[Example]) -> list[tuple[Fold, list[Example]]]:
    """Leave out one group at a time. Each fold comes with its test examples, to score it by."""
    (kind,) = examples[0].window.signals

    def signals(some: Sequence[Example]) -> Floats:
        return np.stack([one.window.signals[kind] for one in some], dtype=np.float32)

    return [
        (Fold(kind, signals(rest), np.array([one.label for one in rest]), signals(out)), out)
        for rest, out in group_splits(examples, count_groups(examples))
    ]


def count_groups(examples: Sequence[Example]) -> int:
    return len({example.group for example in examples})
