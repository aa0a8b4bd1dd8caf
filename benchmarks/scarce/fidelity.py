"""Whether generated windows have their class's level, and pass for their class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.scarce.grid import SIZES, split
from benchmarks.scarce.trials import generated
from coilwatch.models.classifier import Classifier
from coilwatch.models.diagnosis import batches
from coilwatch_lab.diffusion.fidelity import compare
from coilwatch_lab.diffusion.generator import stack
from coilwatch_lab.examples import Example
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.pipeline import train_once

_CASES = (
    (SIZES[0], "diffusion"),
    (SIZES[-1], "diffusion"),
    (SIZES[0], "untrained"),
    (SIZES[0], "no template"),
)


@dataclass(frozen=True)
class FidelityRow:
    size: int
    method: str
    recognised: float
    """By a classifier that learnt the real windows of the training and validation groups alone."""
    recognised_elsewhere: float
    """By one that learnt the validation group alone, which the generator never saw."""
    real_elsewhere: float
    """What that one makes of the training group's real windows."""
    rms_edges: tuple[float, float]
    """The least and the most over the classes, against all the training group's real windows."""
    rms_centre: tuple[float, float]
    spectrum_error_db: float
    kurtosis: float
    """The generated windows' over the real ones', in the class that has the most impacts."""
    nearest: float
    real_nearest: float
    copies: float


def fidelity(examples: Sequence[Example], name: str, cache: Path) -> Iterator[FidelityRow]:
    others = split(examples, SIZES[0], seed=0).validation
    test_group = max(example.group for example in examples)
    judge = _judge([one for one in examples if one.group != test_group], cache / f"both-{name}")
    other_judge = _judge(others, cache / f"judge-{name}")
    (kind,) = examples[0].window.signals
    for size, method in _CASES:
        training = split(examples, size, seed=0).training
        groups = {example.group for example in training}
        real = [example for example in examples if example.group in groups]
        made = generated(training, method, 0, cache)
        classes = [
            compare(*(stack(kind, [e for e in side if e.label == label]) for side in (real, made)))
            for label in judge.labels
        ]
        edges = [ratio for one in classes for ratio in (one.rms_start, one.rms_end)]
        centres = [one.rms_centre for one in classes]
        sharpest = max(classes, key=lambda one: one.real_kurtosis)
        yield FidelityRow(
            size,
            method,
            _recognised(judge, made),
            _recognised(other_judge, made),
            _recognised(other_judge, real),
            (min(edges), max(edges)),
            (min(centres), max(centres)),
            float(np.mean([one.spectrum_error_db for one in classes])),
            sharpest.generated_kurtosis / sharpest.real_kurtosis,
            float(np.median(np.concatenate([one.nearest for one in classes]))),
            float(np.median(np.concatenate([one.real_nearest for one in classes]))),
            float(np.mean([one.copies for one in classes])),
        )


def _judge(real: Sequence[Example], folder: Path) -> Classifier:
    train_once(real, Settings("convnext", augment="none"), folder)
    return Classifier(folder)


def _recognised(judge: Classifier, made: Sequence[Example]) -> float:
    """This scores the generator. It is no test of the classifier, so `evaluate` refuses it."""
    right = 0
    for batch in batches(made):
        findings = judge.examine([example.window for example in batch])
        for example, finding in zip(batch, findings, strict=True):
            shares = finding.prediction.probabilities
            right += max(shares, key=shares.__getitem__) == example.label
    return right / len(made)
