"""The training windows as arrays, checked and prepared once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.features.model_features import Floats, measure
from coilwatch.features.network_inputs import View, prepare
from coilwatch.models.diagnosis import batches
from coilwatch.schema.verdicts import BAD_DATA, NORMAL, NOT_APPLICABLE, UNKNOWN
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.networks.layers import Batch

Mask = NDArray[np.bool_]

MAX_CLASSES = 100


@dataclass(frozen=True, eq=False)
class TrainingTable:
    labels: tuple[str, ...]
    channels: dict[Kind, int]
    views: dict[Kind, Floats]
    indicators: dict[Kind, Floats]
    present: dict[Kind, Mask]
    truth: Integers
    groups: Integers
    recordings: Integers
    real: Mask

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(self.channels)

    def batch(self, rows: Integers, device: torch.device) -> Batch:
        present = np.stack([mask[rows] for mask in self.present.values()], axis=1)
        return Batch(
            [torch.from_numpy(views[rows]).to(device) for views in self.views.values()],
            [torch.from_numpy(values[rows]).to(device) for values in self.indicators.values()],
            torch.from_numpy(present).to(device, torch.float32),
            torch.from_numpy(self.truth[rows]).to(device),
        )


def tabulate(examples: Sequence[Example], view: View) -> TrainingTable:
    labels, channels = check_labels(examples), check_layout(examples)
    views, indicators, present = {}, {}, {}
    for kind, count in channels.items():
        present[kind] = np.array([kind in example.window.signals for example in examples])
        blank = np.zeros((1, count, POINTS), np.float32)
        views[kind] = np.zeros((len(examples), *prepare(view, kind, blank).shape[1:]), np.float32)
        indicators[kind] = np.zeros((len(examples), measure(kind, blank).shape[1]), np.float32)
        for rows in batches(np.flatnonzero(present[kind]).tolist()):
            signals = np.stack([examples[row].window.signals[kind] for row in rows], dtype="f4")
            views[kind][rows] = prepare(view, kind, signals)
            indicators[kind][rows] = measure(kind, signals)
    return TrainingTable(
        labels,
        channels,
        views,
        indicators,
        present,
        truth=np.array([labels.index(example.label) for example in examples]),
        groups=np.unique([example.group for example in examples], return_inverse=True)[1],
        recordings=np.unique([example.recording for example in examples], return_inverse=True)[1],
        real=np.array([not example.generated for example in examples]),
    )


def check_labels(examples: Sequence[Example]) -> tuple[str, ...]:
    """Return the classes, `normal` first."""
    first = {example.label: example for example in reversed(examples)}
    for label in (UNKNOWN, BAD_DATA, NOT_APPLICABLE):
        if label in first:
            raise BadInputError(
                f"{first[label].recording}: {label!r} is a verdict of Coilwatch's own and cannot "
                "be a class. Rename the label, or remove its rows."
            )
    if not examples:
        raise BadInputError("there is no window to train on")
    if len(first) == 1:
        raise BadInputError(
            f"{examples[0].recording} and every other recording have the label "
            f"{examples[0].label!r}. A classifier needs two classes; add recordings of another."
        )
    if len(first) > MAX_CLASSES:
        raise BadInputError(
            f"the recordings have {len(first)} different labels, and at most {MAX_CLASSES} are "
            "allowed. A label names a condition, not a recording."
        )
    return tuple(sorted(first, key=lambda label: (label != NORMAL, label)))


def check_layout(examples: Sequence[Example]) -> dict[Kind, int]:
    """Return the number of channels of each kind."""
    channels = {}
    for kind in Kind:
        having = [example for example in examples if kind in example.window.signals]
        if not having:
            continue
        counts = Counter(len(example.window.signals[kind]) for example in having)
        channels[kind] = usual = counts.most_common(1)[0][0]
        for example in having:
            if (count := len(example.window.signals[kind])) != usual:
                raise BadInputError(
                    f"{example.recording} has {count} {kind} channel(s), and most recordings have "
                    f"{usual}. Pick the same ones from all with --signal {kind}=CHANNELS, or train "
                    "a model for each layout."
                )
        covered = {example.label for example in having if not example.generated}
        for example in examples:
            if example.label not in covered:
                raise BadInputError(
                    f"{example.recording} has no valid {kind}, nor has any other recording of "
                    f"{example.label!r}, though other classes do. Add some, or name the kinds "
                    "that all classes have with --signal."
                )
    return channels
