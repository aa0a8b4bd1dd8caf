"""Calibrates a model on left-out windows: its probabilities, and its limits for `unknown`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from coilwatch.features.model_features import Floats
from coilwatch.models.bundle import Blend
from coilwatch.models.decision import Doubles, distance_scores, mix
from coilwatch.schema.verdicts import NORMAL, is_fault
from coilwatch.signals.sources import Kind
from coilwatch_lab.networks.distances import (
    ClassDistances,
    Distances,
    Integers,
    Ranges,
    fit_distances,
)
from coilwatch_lab.training.folds import Folds
from coilwatch_lab.training.table import Mask, TrainingTable

_ENOUGH_FOR_LIMIT = 50
"""Recordings of a class, for it to have limits of its own. The others share theirs."""
_ENOUGH_FOR_BLINDNESS = 10
_SEPARABLE_AUC = 0.85


@dataclass(frozen=True, eq=False)
class DistanceFit:
    """One source's distances from the classes, with their limits."""

    model: ClassDistances
    left_out: Floats
    """Each row's distances, by a model that did not see its fold. NaN if no fold tested it."""


def fit_distance_limits(table: TrainingTable, kind: Kind, folds: Folds) -> DistanceFit:
    indicators, present = table.indicators[kind], table.present[kind]
    classes = len(table.labels)

    def fit(rows: Mask) -> tuple[Distances, Ranges]:
        known, real = (indicators[rows], table.truth[rows]), int(table.real[rows].sum())
        return (
            fit_distances(*known, table.recordings[rows], real, classes),
            Ranges(*known, table.groups[rows], classes),
        )

    left_out = np.full((2, len(present), classes), np.nan, np.float32)
    for rows, test in folds.among(present):
        left_out[:, test] = [part(torch.from_numpy(indicators[test])) for part in fit(rows)]
    distances, oddest = left_out[:, np.arange(len(present)), table.truth]
    limits = np.array(
        [_limits(table, distances, 0.98), np.maximum(_limits(table, oddest, 0.995), 1)]
    )
    return DistanceFit(ClassDistances(*fit(present), limits), left_out[0])


def _limits(table: TrainingTable, own: Floats, share: float) -> list[float]:
    """Return a limit for each class, from how far left-out windows lay from their own."""
    tested = ~np.isnan(own)
    limits = []
    for label in range(len(table.labels)):
        rows = tested & (table.truth == label)
        # Among few recordings the farthest tenth may be one or two that are mislabelled.
        is_common = _count_recordings(table, rows) >= _ENOUGH_FOR_LIMIT
        usual = np.quantile(own[rows], share) if is_common else np.quantile(own[tested], 0.9)
        groups = len(np.unique(table.groups[table.real & (table.truth == label)]))
        limits.append(max(float(usual), 0.1) * (1.15 + 1.5 / groups**0.5))
    return limits


def fit_blend(
    table: TrainingTable,
    kinds: tuple[Kind, ...],
    rows: Integers,
    network: Sequence[Floats],
    distances: Sequence[Floats],
    blended: bool,
) -> Blend:
    """Weigh the scores that the left-out `rows` got, to make their labels likeliest."""
    scores = [*network, *map(distance_scores, distances if blended else [])]
    truth = table.truth[rows]
    # A recording's windows are near copies, so together they count as one piece of evidence.
    _, recording, sizes = np.unique(table.recordings[rows], return_inverse=True, return_counts=True)
    shares = 1 / sizes[recording]

    def cost(point: Doubles) -> float:
        probabilities = mix(scores, np.exp(point[:-1]).tolist(), expit(point[-1]))
        likelihood = shares @ np.log(probabilities[np.arange(len(rows)), truth])
        # Without priors, a few faultless recordings would make the model infinitely sure.
        prior = -(point[:-1] ** 2).sum() / 2 + 0.1 * np.log(expit(point[-1]))
        return float(-likelihood - prior - 2 * np.log(expit(-point[-1])))

    start = np.append(np.zeros(len(scores)), -3.0)
    bounds = [(-8, 4)] * len(scores) + [(-9, 2)]
    point = minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-3}).x
    weights, doubt = np.exp(point[:-1]).round(4).tolist(), round(float(expit(point[-1])), 5)
    return Blend(
        kinds=kinds,
        network=weights[: len(network)],
        indicators=weights[len(network) :] or (0.0,) * len(kinds),
        doubt=doubt,
        blind=_blind(table, rows, mix(scores, weights, doubt)),
    )


def _blind(table: TrainingTable, rows: Integers, probabilities: Doubles) -> tuple[str, ...]:
    """Return the faults that these sources cannot tell from `normal`, and so must not name."""
    if NORMAL not in table.labels:
        return ()
    normal = table.labels.index(NORMAL)
    truth = table.truth[rows]
    blind = []
    for column, label in enumerate(table.labels):
        faulty, healthy = truth == column, truth == normal
        fewest = min(_count_recordings(table, rows[some]) for some in (faulty, healthy))
        if is_fault(label) and fewest >= _ENOUGH_FOR_BLINDNESS:
            odds = probabilities[:, column] / probabilities[:, normal]
            if roc_auc_score(faulty[faulty | healthy], odds[faulty | healthy]) < _SEPARABLE_AUC:
                blind.append(label)
    return tuple(blind)


def _count_recordings(table: TrainingTable, rows: Mask | Integers) -> int:
    return len(np.unique(table.recordings[rows]))
