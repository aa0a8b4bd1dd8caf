"""From a model's scores to probabilities, and from those to a class or `unknown`."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from coilwatch.features.model_features import Floats
from coilwatch.models.bundle import Blend
from coilwatch.schema.verdicts import NORMAL, UNKNOWN, is_fault

Doubles = NDArray[np.float64]

_SHARPNESS = 10.0
_MAJORITY = 0.5
_SURE_OF_FAULT = 0.7
_RULED_OUT_ODDS = 10.0


def head_scores(probabilities: Floats) -> Floats:
    """A forest or a neighbour vote gives exact zeros, which must not be a veto."""
    scores: Floats = np.log(np.maximum(probabilities, 0) + np.float32(1e-3))
    return scores


def distance_scores(distances: Floats) -> Floats:
    """Score classes as heavy-tailed ones would be, so that far from all of them none is sure."""
    scores: Floats = -_SHARPNESS * np.log(distances + np.float32(1e-3))
    return scores


def softmax(scores: Doubles | Floats) -> Doubles:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    shares: Doubles = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def mix(
    scores: Sequence[Floats], weights: Sequence[float], doubt: float, offsets: Sequence[float] = ()
) -> Doubles:
    """Return the probabilities that several (windows, classes) scores give together."""
    total = np.sum([score * weight for score, weight in zip(scores, weights, strict=True)], axis=0)
    mixed: Doubles = (1 - doubt) * softmax(total + (offsets or 0)) + doubt / total.shape[1]
    return mixed


def weigh(
    blend: Blend, labels: Sequence[str], network: Sequence[Floats], distances: Sequence[Floats]
) -> Doubles:
    scores = [*network, *map(distance_scores, distances)]
    probabilities = mix(scores, blend.network + blend.indicators, blend.doubt, blend.offsets)
    for column in map(labels.index, blend.blind):
        probabilities[:, labels.index(NORMAL)] += probabilities[:, column]
        probabilities[:, column] = 0
    return probabilities


def favour_normal(probabilities: Doubles, labels: Sequence[str], odds: float) -> Doubles:
    """Apply Bayes' rule for a fleet in which health is commoner than it was in training."""
    weighted = probabilities * [odds if label == NORMAL else 1 for label in labels]
    shares: Doubles = weighted / weighted.sum(axis=1, keepdims=True)
    return shares


def bears_on(blend: Blend, fault: str) -> bool:
    """Tell whether a blend's sources give evidence for or against a fault."""
    return fault not in blend.blind or any(fault in k.definition.bears_out for k in blend.kinds)


def allows(probabilities: Doubles, labels: Sequence[str], fault: str) -> NDArray[np.bool_]:
    """Tell for each window that `normal` is not far likelier than a fault."""
    healthy, faulty = (probabilities[:, labels.index(label)] for label in (NORMAL, fault))
    return healthy < _RULED_OUT_ODDS * faulty


def verdict(blend: Blend, label: str, probabilities: Mapping[str, float], novelty: float) -> str:
    """Return the likeliest class if the window is like it and clearly no other, else `unknown`."""
    is_sure = probabilities[label] >= (_SURE_OF_FAULT if is_fault(label) else _MAJORITY)
    is_firm = probabilities.get(NORMAL, 0) < blend.firm_below.get(label, np.inf)
    return label if novelty <= 1 and is_sure and is_firm else UNKNOWN
