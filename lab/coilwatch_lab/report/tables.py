"""The counts behind the tables of a classifier's report."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from coilwatch.schema.verdicts import NORMAL, UNKNOWN, is_fault
from coilwatch_lab.evaluation import Evaluation, Names


@dataclass(frozen=True)
class SubsetScore:
    """The windows of one fold or group."""

    groups: list[str]
    windows: int
    accuracy: float
    unknown_share: float


@dataclass(frozen=True)
class Confusion:
    name: str
    """Of the evidence that it was decided by."""
    counts: dict[str, Counter[str]]
    """By true class, then by the class named."""

    @property
    def accuracy(self) -> float:
        right = sum(row[label] for label, row in self.counts.items())
        return right / sum(row.total() for row in self.counts.values())

    def recall(self, label: str) -> float | None:
        row = self.counts.get(label)
        return row[label] / row.total() if row else None


@dataclass(frozen=True)
class Head:
    kind: str
    name: str
    accuracy: float
    served: int
    """By how many of the models."""


def confusion(name: str, scores: Evaluation, named: Names) -> Confusion:
    """Count every window but those named "", which lacked the source."""
    counts = {one.label: Counter[str]() for one in scores.classes}
    for true, said in zip(scores.truth.tolist(), named.tolist(), strict=True):
        if said:
            counts[true][said] += 1
    return Confusion(name, {label: row for label, row in counts.items() if row})


def sources_alone(scores: Evaluation) -> list[Confusion]:
    pairs = zip(scores.kinds, scores.alone.T, strict=True)
    return [confusion(kind.value, scores, named) for kind, named in pairs if (named != "").any()]


def parts(scores: Evaluation, keys: Names | NDArray[np.int64]) -> list[SubsetScore]:
    """Return the scores of the windows that share a key, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    return [
        SubsetScore(
            list(dict.fromkeys(scores.groups[rows].tolist())),
            len(rows),
            float(np.mean(scores.likeliest[rows] == scores.truth[rows])),
            float(np.mean(scores.verdicts[rows] == UNKNOWN)),
        )
        for rows in np.split(order, starts[1:])
    ]


def missed_share(scores: Evaluation) -> float | None:
    """Of the faulty windows, those called `normal`. None where that could not happen."""
    faults = [one.label for one in scores.classes if one.windows and is_fault(one.label)]
    if not faults or NORMAL not in scores.labels:
        return None
    return float(np.mean(scores.verdicts[np.isin(scores.truth, faults)] == NORMAL))


def heads(scores: Evaluation) -> list[Head]:
    found = defaultdict(list)
    for model in scores.models:
        for head in model.provenance.heads:
            found[head.kind.value, head.head].append(head)
    return [
        Head(kind, name, fmean(one.accuracy for one in runs), sum(one.served for one in runs))
        for (kind, name), runs in found.items()
    ]
