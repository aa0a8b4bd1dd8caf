"""The training windows as arrays, checked and prepared once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.features.model_features import Floats
from coilwatch.features.network_inputs import View
from coilwatch.models.diagnosis import batches
from coilwatch.models.inputs import SourceInput, network_feed, relative_sources
from coilwatch.schema.verdicts import BAD_DATA, NORMAL, NOT_APPLICABLE, UNKNOWN
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.networks.layers import TrainingBatch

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
    pretraining: Mask

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(self.channels)

    def odds(self, rows: Mask) -> NDArray[np.float64]:
        """Return how often to draw each row, so that no common class becomes the safe guess.

        A site's few windows of a class count as much as all the pretraining ones. Those keep their
        own mix, in which health takes the most forms.
        """
        own, stock = rows & ~self.pretraining, rows & self.pretraining
        odds = own / np.maximum(np.bincount(self.truth, own), 1)[self.truth]
        return np.asarray(odds + stock * len(self.labels) / max(stock.sum(), 1))

    def batch(self, rows: Integers, device: torch.device) -> TrainingBatch:
        present = np.stack([mask[rows] for mask in self.present.values()], axis=1)
        return TrainingBatch(
            [torch.from_numpy(views[rows]).to(device) for views in self.views.values()],
            [torch.from_numpy(values[rows]).to(device) for values in self.indicators.values()],
            torch.from_numpy(present).to(device, torch.float32),
            torch.from_numpy(self.truth[rows]).to(device),
        )


def at_most(rows: Mask, most: int) -> Integers:
    """Return the numbers of the rows in order, or of a random `most` of them."""
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(rows))[:most])


def tabulate(examples: Sequence[Example], view: View) -> TrainingTable:
    labels, sources = check_labels(examples), [sources_of(one, view) for one in examples]
    if view.is_relative:
        kinds = {kind for some in sources for kind in some}
        channels = {kind: 3 if kind is Kind.FLUX else 1 for kind in Kind if kind in kinds}
    else:
        channels = check_layout(examples)
    arrays: dict[str, dict[Kind, Floats]] = {"view": {}, "indicators": {}}
    present = {kind: np.array([kind in some for some in sources]) for kind in channels}
    for kind in channels:
        for rows in batches(np.flatnonzero(present[kind]).tolist()):
            for name, part in network_feed(view, kind, [sources[n][kind] for n in rows]).items():
                if kind not in arrays[name]:
                    arrays[name][kind] = np.zeros((len(examples), *part.shape[1:]), np.float32)
                arrays[name][kind][rows] = part
    return TrainingTable(
        labels,
        channels,
        arrays["view"],
        arrays["indicators"],
        present,
        truth=np.array([labels.index(example.label) for example in examples]),
        groups=np.unique([example.group for example in examples], return_inverse=True)[1],
        recordings=np.unique([example.recording for example in examples], return_inverse=True)[1],
        real=np.array([not example.generated for example in examples]),
        pretraining=np.array([example.pretraining for example in examples]),
    )


def sources_of(example: Example, view: View) -> dict[Kind, SourceInput]:
    signals = example.window.signals
    if view.is_relative:
        return relative_sources(signals.get(Kind.ULTRASOUND), example.reference)
    return {kind: SourceInput(kind, signal) for kind, signal in signals.items()}


def check_labels(examples: Sequence[Example]) -> tuple[str, ...]:
    """Return the classes, `normal` first."""
    first = {example.label: example for example in reversed(examples)}
    for label in (UNKNOWN, BAD_DATA, NOT_APPLICABLE):
        if label in first and not first[label].pretraining:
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
                    f"{usual}. Pick the same ones from all with --signal {kind}=CHANNELS, train "
                    "a model for each layout, or use --preset relative, which takes hum in any."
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
