"""One trial: a task's few windows, filled up by one method, a classifier, and its score."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.scarce.tasks import Task
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.recording import Recording, Track
from coilwatch_lab.augmentation import FILLED_CLASS, alter, augment
from coilwatch_lab.caching import cached_json, code_key
from coilwatch_lab.diffusion.designs import DESIGNS, Design
from coilwatch_lab.diffusion.hum import new_denoiser
from coilwatch_lab.diffusion.oversampling import fill_classes
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.wide.faults import FAULTS, Fault
from coilwatch_lab.simulator.wide.grafting import add_fault
from coilwatch_lab.training.loop import torch_threads
from coilwatch_lab.training.pipeline import fingerprint, train

_DEFAULT = DESIGNS["default"]


@dataclass(frozen=True)
class TrialScore:
    accuracy: float
    by_network: float
    by_indicators: float
    unknown_share: float
    cpu_s: float


def _copies(method: str, real: Sequence[Example], seed: int, cache: Path) -> list[Example]:
    return augment(real, method, Settings.noise_level, seed)


def _diffusion(design: Design, real: Sequence[Example], seed: int, cache: Path) -> list[Example]:
    return fill_classes(real, design, seed, cache / "generators")


def _untrained(real: Sequence[Example], seed: int, cache: Path) -> list[Example]:
    """The generator of hum with random weights."""
    torch.manual_seed(seed)
    with TemporaryDirectory() as folder:
        torch.save(new_denoiser().state_dict(), weights := Path(folder) / "untrained.pt")
        return _diffusion(replace(_DEFAULT, hum_weights=weights), real, seed, cache)


def _grafted(real: Sequence[Example], seed: int, cache: Path) -> list[Example]:
    """The simulator's faults, added to the healthy windows with no network between."""
    random, healthy = np.random.default_rng(seed), [one for one in real if one.label == NORMAL]
    made = []
    for label in sorted({one.label for one in real} & {*FAULTS}):
        for one in islice(cycle(healthy), FILLED_CLASS - sum(e.label == label for e in real)):
            ((kind, signal),), capture = one.window.signals.items(), one.window.capture
            source = replace(capture.source(kind), rate_hz=capture.line_hz * POINTS / CYCLES)
            fault = Fault(label, random.uniform(0.4, 1), int(random.integers(2**62)))
            tracks = add_fault(
                Recording("", capture.line_hz, {kind: Track.of(source, signal)}), fault
            ).tracks
            window = replace(one.window, signals={kind: tracks[kind].read(0, POINTS)})
            made.append(replace(one, window=window, label=label))
    healthy_copies = islice(cycle(healthy), FILLED_CLASS - len(healthy))
    return [alter(one, "classic", Settings.noise_level, random) for one in (*made, *healthy_copies)]


METHODS: dict[str, Callable[[Sequence[Example], int, Path], list[Example]]] = {
    **{name: partial(_copies, name) for name in ("noise", "classic", "varied")},
    "diffusion": partial(_diffusion, _DEFAULT),
    "adapted": partial(_diffusion, replace(_DEFAULT, adaptation_steps=40)),
    "waveforms": partial(_diffusion, replace(_DEFAULT, hum_weights=None)),
    "untrained": _untrained,
    "grafted": _grafted,
}


def run_trial(task: Task, method: str, seed: int, cache: Path) -> TrialScore:
    """Train and score, unless the cache holds the score of just this trial."""
    # With `classic` the training loop also shifts each batch, so every method has that gain.
    settings = Settings("convnext", seed=seed, augment="classic")

    def measure() -> object:
        started_s = time.process_time()
        with torch_threads(1):
            added = METHODS[method](task.training, seed, cache)
        with TemporaryDirectory() as folder:
            train([*task.training, *added], settings, Path(folder))
            scores = evaluate(Classifier(Path(folder)), task.scored)
        parts = (scores.likeliest, scores.by_network, scores.by_indicators)
        # A window that the model could not judge counts as wrong.
        right = [float(np.sum(part == scores.truth) / len(task.scored)) for part in parts]
        cpu_s = time.process_time() - started_s
        return asdict(TrialScore(right[0], right[1], right[2], scores.unknown_share, cpu_s))

    key = fingerprint([*task.training, *task.scored], settings), code_key("benchmarks.scarce")
    return TrialScore(**cached_json(cache, (method, key), measure))
