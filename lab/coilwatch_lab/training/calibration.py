"""What left-out windows say of a model: how sure it may be, and how far off a stranger is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from coilwatch.models.bundle import Blend
from coilwatch.models.indicators import Floats
from coilwatch.models.verdicts import Doubles, distance_scores, mix
from coilwatch.predictions import NORMAL, is_fault
from coilwatch.sources import Kind
from coilwatch_lab.networks.distances import Distances, Integers, fit_distances
from coilwatch_lab.training.folds import Folds
from coilwatch_lab.training.table import Mask, Table

_USUAL = 0.9
_MARGIN = 2.0
"""A limit is this many times the distance within which the _USUAL share of left-out windows lay."""
_ENOUGH_RECORDINGS = 10
"""To judge a class by itself."""
_SEPARABLE_AUC = 0.85


@dataclass(frozen=True, eq=False)
class Reach:
    """One source's distances from the classes."""

    model: Distances
    left_out: Floats
    """For each row, by a model that did not see its fold. NaN for a row that none tested."""
    limits: tuple[float, ...]


def fit_reach(table: Table, kind: Kind, folds: Folds) -> Reach:
    indicators, present = table.indicators[kind], table.present[kind]

    def fit(rows: Mask) -> Distances:
        known = indicators[rows], table.truth[rows], table.recordings[rows]
        return fit_distances(*known, int(table.real[rows].sum()), len(table.labels))

    model = fit(present)
    left_out = np.full((len(present), len(table.labels)), np.nan, np.float32)
    for rows, test in folds.splits:
        left_out[test & present] = fit(rows & present).of(indicators[test & present])
    tested = ~np.isnan(left_out[:, 0])
    distances = left_out if tested.any() else model.of(indicators)
    tested = tested if tested.any() else present
    own = distances[np.arange(len(present)), table.truth]
    pooled = np.quantile(own[tested], _USUAL)
    limits = []
    for label in range(len(table.labels)):
        rows = tested & (table.truth == label)
        usual = np.quantile(own[rows], _USUAL) if _enough(table, rows) else pooled
        limits.append(round(_MARGIN * float(usual), 4))
    return Reach(model, left_out, tuple(limits))


def fit_blend(
    table: Table,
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


def _blind(table: Table, rows: Integers, probabilities: Doubles) -> tuple[str, ...]:
    """Return the faults that leave no mark on these sources. To guess them would be to cry wolf."""
    if NORMAL not in table.labels:
        return ()
    normal = table.labels.index(NORMAL)
    truth = table.truth[rows]
    blind = []
    for column, label in enumerate(table.labels):
        faulty, healthy = truth == column, truth == normal
        if is_fault(label) and _enough(table, rows[faulty]) and _enough(table, rows[healthy]):
            odds = probabilities[:, column] / probabilities[:, normal]
            if roc_auc_score(faulty[faulty | healthy], odds[faulty | healthy]) < _SEPARABLE_AUC:
                blind.append(label)
    return tuple(blind)


def _enough(table: Table, rows: Mask | Integers) -> bool:
    return len(np.unique(table.recordings[rows])) >= _ENOUGH_RECORDINGS
