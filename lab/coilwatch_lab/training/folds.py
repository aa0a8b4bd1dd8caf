"""Which windows are left out together, to calibrate a model or to test it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.training.table import Mask

FOLDS = 5
_NO_FOLD = -1

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Folds:
    by: str
    splits: list[tuple[Mask, Mask]]
    """The rows to fit on and the rows to test on. The first split validates the network."""

    def among(self, present: Mask) -> list[tuple[Mask, Mask]]:
        """Return the splits of one source's rows. If none tests any, they test themselves."""
        splits = [(fit & present, test & present) for fit, test in self.splits]
        return [(fit, test) for fit, test in splits if test.any()] or [(present, present)]


def assign_folds(units: Sequence[Hashable], labels: Sequence[str], most: int = FOLDS) -> Integers:
    """Return each window's fold: whole units, with every class spread as evenly as they allow."""
    holdings: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for unit, label in zip(units, labels, strict=True):
        holdings[unit][label] += 1
    totals = Counter(labels)
    filled = [Counter[str]() for _ in range(min(most, len(holdings)))]
    folds = {}
    for unit, held in holdings.items():
        crowding = [
            (sum(fold[label] / totals[label] for label in held), fold.total()) for fold in filled
        ]
        folds[unit] = crowding.index(min(crowding))
        filled[folds[unit]] += held
    return np.array([folds[unit] for unit in units], np.int64)


def inner_folds(examples: Sequence[Example]) -> Folds:
    """Split by group, or by the next best thing where the groups leave too little to test on."""
    real = [example for example in examples if not example.generated]
    indexes = defaultdict(list)
    for example in real:
        indexes[example.recording].append(example.window.index)
    middles = {recording: np.median(found) for recording, found in indexes.items()}
    choices: dict[str, list[Hashable]] = {
        "group": [example.group for example in examples],
        "recording": [example.recording for example in examples],
        "half of a recording": [
            (one.recording, one.window.index > middles.get(one.recording, 0)) for one in examples
        ],
    }
    for by, units in choices.items():
        splits = _split(examples, units)
        if 2 * sum(test.sum() for _, test in splits) >= len(real):
            if by != "group":
                _log.warning(
                    "too few classes occur in two groups, so calibration leaves out a %s at a "
                    "time. Expect more `unknown` on new groups, and too much confidence.",
                    by,
                )
            return Folds(by, splits)
    raise BadInputError(
        f"{real[0].recording}: most classes have a single window, so none can be left out to "
        "calibrate the model. Give each class at least two."
    )


def _split(examples: Sequence[Example], units: list[Hashable]) -> list[tuple[Mask, Mask]]:
    labels = np.array([example.label for example in examples])
    real = np.array([not example.generated for example in examples])
    real_units = [unit for unit, is_real in zip(units, real, strict=True) if is_real]
    fold_of = dict(
        zip(real_units, assign_folds(real_units, labels[real].tolist()).tolist(), strict=True)
    )
    # A copy is left out with the window that it was made from, or it would give that one away.
    folds = np.array([fold_of.get(unit, _NO_FOLD) for unit in units])
    kinds = [example.window.signals.keys() | example.reference.keys() for example in examples]
    present = [np.array([kind in some for some in kinds]) for kind in Kind]
    splits = []
    for fold in sorted(set(fold_of.values())):
        out = folds == fold
        for having in filter(np.any, present):
            # What only this fold shows of a class cannot be tested, and is needed to learn it.
            out &= np.isin(labels, labels[(folds != fold) & real & having])
        if (out & real).any():
            splits.append((~out, out & real))
    return sorted(splits, key=lambda split: -len(set(labels[split[1]])))
