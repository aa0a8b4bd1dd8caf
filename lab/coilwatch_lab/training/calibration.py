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
from coilwatch.models.decision import Doubles, distance_scores, favour_normal, mix, weigh
from coilwatch.schema.conditions import ARC, Severity, meaning_of
from coilwatch.schema.verdicts import NORMAL, is_fault
from coilwatch.signals.sources import Kind
from coilwatch_lab.networks.distances import (
    ClassDistances,
    Distances,
    Integers,
    Ranges,
    fit_distances,
)
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.folds import Folds
from coilwatch_lab.training.table import Mask, TrainingTable, at_most

_ENOUGH_FOR_LIMIT = 50
"""Recordings of a class, for it to have limits of its own. The others share theirs."""
_ENOUGH_FOR_BLINDNESS = 10
_SEPARABLE_AUC = 0.85
_BARRED = -100.0
_FITTED_WINDOWS = 20_000
"""Enough to fit the few numbers of the distances, or of a blend."""
_FALSE_SHARE, _CRITICAL_FALSE_SHARE = 0.002, 0.0003
"""Of the healthy windows left out, those that may get each fault, and each critical one."""
_LEAST_FIRM = 0.1
"""The most probability that a relative model's fault may leave to `normal`."""


@dataclass(frozen=True, eq=False)
class DistanceFit:
    """One source's distances from the classes, with their limits."""

    model: ClassDistances
    left_out: Floats
    """Each row's distances, by a model that did not see its fold. NaN if no fold tested it."""


def fit_distance_limits(
    table: TrainingTable, kind: Kind, folds: Folds, margin: float
) -> DistanceFit:
    indicators, present = table.indicators[kind], table.present[kind]
    classes = len(table.labels)

    def fit(among: Mask) -> tuple[Distances, Ranges]:
        rows = at_most(among, _FITTED_WINDOWS + int((among & ~table.pretraining).sum()))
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
    return DistanceFit(ClassDistances(*fit(present), margin * limits), left_out[0])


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
    settings: Settings,
) -> Blend:
    """Weigh the scores that the left-out `rows` got, to make their labels likeliest."""
    is_relative, labels = settings.recipe.view.is_relative, table.labels
    unseen = _unseen(table, kinds) if is_relative else []
    # A hum shows a short much as it shows looseness, so it must not take a side between them.
    is_barred = np.isin(labels, unseen) & (Kind.VIBRATION in kinds)
    blended = distances if settings.recipe.blended else []
    kept = ~is_barred[table.truth[rows]]
    scores = [one[kept] for one in (*network, *map(distance_scores, blended))]
    rows, count = rows[kept], len(scores)
    truth = table.truth[rows]
    # A recording's windows are near copies, so together they count as one piece of evidence.
    _, recording, sizes = np.unique(table.recordings[rows], return_inverse=True, return_counts=True)
    shares = 1 / sizes[recording]
    if settings.from_shipped:
        # Or the site's few windows would be lost among the simulated ones.
        odds = table.odds(np.isin(np.arange(len(table.truth)), rows))[rows]
        shares = odds * shares.sum() / odds.sum()

    fitted = at_most(np.ones(len(rows), bool), _FITTED_WINDOWS // 2)
    fitted_scores = [one[fitted] for one in scores]

    def unpack(point: Doubles) -> tuple[list[float], float, tuple[float, ...]]:
        offsets = np.where(is_barred, _BARRED, point[count + 1 :]) if is_relative else point[:0]
        return np.exp(point[:count]).tolist(), float(expit(point[count])), tuple(offsets.tolist())

    def cost(point: Doubles) -> float:
        mixed = mix(fitted_scores, *unpack(point))
        likelihood = shares[fitted] @ np.log(mixed[np.arange(len(fitted)), truth[fitted]])
        # Without priors, a few faultless recordings would make the model infinitely sure.
        prior = -(np.delete(point, count) ** 2).sum() / 2 + 0.1 * np.log(expit(point[count]))
        return float(-likelihood - prior - 2 * np.log(expit(-point[count])))

    free = len(labels) * is_relative
    start = np.array([0.0] * count + [-3.0] + [0.0] * free)
    bounds = [(-8, 4)] * count + [(-9, 2)] + [(-9, 9)] * free
    point = minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-3}).x
    weights, doubt, offsets = unpack(point)
    weights, offsets = np.round(weights, 4).tolist(), tuple(np.round(offsets, 3).tolist())
    blind = {*unseen, *_blind(table, rows, mix(scores, weights, doubt, offsets))}
    blend = Blend(
        kinds=kinds,
        network=tuple(weights[: len(network)]),
        indicators=tuple(weights[len(network) :]) or (0.0,) * len(kinds),
        doubt=round(doubt, 5),
        blind=tuple(label for label in labels if label in blind),
        offsets=offsets,
    )
    if not is_relative:
        return blend
    healthy = table.truth[rows] == labels.index(NORMAL)
    parts = ([one[kept][healthy] for one in some] for some in (network, distances))
    probabilities = favour_normal(weigh(blend, labels, *parts), labels, settings.normal_odds)
    return blend.model_copy(update={"firm_below": _firm_below(blend, labels, probabilities)})


def _unseen(table: TrainingTable, kinds: tuple[Kind, ...]) -> list[str]:
    """Return the faults that another of the model's sources is made for, and none of these."""
    shown, own = ({f for k in some for f in k.definition.faults} for some in (table.kinds, kinds))
    return [label for label in table.labels if label in shown - own]


def _firm_below(blend: Blend, labels: Sequence[str], probabilities: Doubles) -> dict[str, float]:
    """Return how sure each fault must be, for hardly any of these healthy windows to get it.

    A model that errs on one window in a hundred errs on one unit in a hundred, at every capture.
    No count of votes removes that.
    """
    limits = {}
    for column, label in enumerate(labels):
        if is_fault(label) and label not in blend.blind:
            left = np.sort(probabilities[probabilities.argmax(axis=1) == column, 0])
            is_critical = meaning_of(label).severity is Severity.CRITICAL
            # A false arc is knocks that kept to the line by chance, and votes do remove that.
            share = _CRITICAL_FALSE_SHARE if is_critical and label != ARC else _FALSE_SHARE
            allowed = int(share * len(probabilities))
            limits[label] = float(f"{min([*left[allowed:], _LEAST_FIRM]):.3g}")
    return limits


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
