"""How far a source's indicators lie from each class, measured in the classes' own scatter.

With one centre a class this is shrinkage linear discriminant analysis. Unlike a network's
embedding, which maps anything at all to some class, it keeps every way in which a signal is odd.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from torch import Tensor, nn

from coilwatch.features.model_features import Floats
from coilwatch.models.decision import Doubles

Integers = NDArray[np.int64]

_RECORDINGS_PER_CENTRE = 20
_MOST_CENTRES = 8
_NOWHERE = 1e6
_OUTLIERS = 0.005


class Distances(nn.Module):
    origin: Tensor
    whitening: Tensor
    centres: Tensor
    """(classes, centres, indicators), whitened. A class with fewer repeats some."""

    def __init__(self, origin: Doubles, whitening: Doubles, centres: Doubles) -> None:
        super().__init__()
        for name, values in ("origin", origin), ("whitening", whitening), ("centres", centres):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, indicators: Tensor) -> Tensor:
        """Return (windows, classes): the RMS difference from the class's nearest centre."""
        white = (indicators - self.origin) @ self.whitening
        flat = self.centres.flatten(0, 1)
        squares = (white * white).sum(1, keepdim=True) - 2 * white @ flat.T + (flat * flat).sum(1)
        nearest = squares.reshape(-1, *self.centres.shape[:2]).amin(dim=2)
        return (nearest.clamp(min=0) / flat.shape[1]).sqrt()


class Ranges(nn.Module):
    """Each indicator's range by class. A distance misses a signal that is odd in only one."""

    middles: Tensor
    reaches: Tensor

    def __init__(self, indicators: Floats, truth: Integers, groups: Integers, classes: int) -> None:
        super().__init__()
        middles = np.zeros((classes, indicators.shape[1]), np.float32)
        reaches = np.ones_like(middles)
        for label in np.unique(truth):
            members = truth == label
            low, high = np.quantile(indicators[members], [_OUTLIERS, 1 - _OUTLIERS], axis=0)
            # A few groups do not show how far a class strays in the next one.
            unseen = indicators.std(axis=0) / np.sqrt(len(np.unique(groups[members])))
            middles[label], reaches[label] = (low + high) / 2, (high - low) / 2 + unseen + 1e-2
        self.register_buffer("middles", torch.from_numpy(middles))
        self.register_buffer("reaches", torch.from_numpy(reaches))

    def forward(self, indicators: Tensor) -> Tensor:
        """Return (windows, classes): the oddest indicator, where 1 is the edge of its range."""
        return ((indicators[:, None] - self.middles).abs() / self.reaches).amax(dim=2)


class ClassDistances(nn.Module):
    limits: Tensor
    """(2, classes): of the distances, then of the ranges."""

    def __init__(self, distances: Distances, ranges: Ranges, limits: Doubles) -> None:
        super().__init__()
        self.distances, self.ranges = distances, ranges
        self.register_buffer("limits", torch.tensor(limits, dtype=torch.float32))

    def forward(self, indicators: Tensor) -> tuple[Tensor, Tensor]:
        """Return the distance from each class, and the novelty, which is above 1 if unlike it."""
        distances, oddest = self.distances(indicators), self.ranges(indicators)
        return distances, torch.maximum(distances / self.limits[0], oddest / self.limits[1])


def fit_distances(
    indicators: Floats, truth: Integers, recordings: Integers, real: int, classes: int
) -> Distances:
    """`real` counts the windows that are not generated, since only they show the true scatter."""
    origin = indicators.mean(axis=0, dtype=np.float64)
    values = indicators - origin
    centres = {int(label): _middle(values[truth == label]) for label in np.unique(truth)}
    residuals = values - np.concatenate([centres[label] for label in truth.tolist()])
    whitening = _whitening(residuals, values, real)
    for label in centres:
        members = truth == label
        count = min(len(np.unique(recordings[members])) // _RECORDINGS_PER_CENTRE, _MOST_CENTRES)
        if count > 1:
            # A class seen on many units, loads and severities is no single cloud.
            clusters = KMeans(count, random_state=0).fit_predict(values[members] @ whitening)
            found, clusters = np.unique(clusters, return_inverse=True)
            parts = [values[members][clusters == cluster] for cluster in range(len(found))]
            centres[label] = np.concatenate([_middle(part) for part in parts])
            residuals[members] = values[members] - centres[label][clusters]
    whitening = _whitening(residuals, values, real)
    table = np.full((classes, max(map(len, centres.values())), len(origin)), _NOWHERE)
    for label, points in centres.items():
        table[label] = np.resize(points @ whitening, table.shape[1:])
    return Distances(origin, whitening, table)


def _middle(values: Doubles) -> Doubles:
    """The mean of the central half, which one mislabelled recording in four does not move."""
    cut = len(values) // 4
    middle: Doubles = np.sort(values, axis=0)[cut : len(values) - cut].mean(axis=0, keepdims=True)
    return middle


def _whitening(residuals: Doubles, values: Doubles, real: int) -> Doubles:
    width = residuals.shape[1]
    shrinkage = max(0.02, width / (width + real))
    covariance = residuals.T @ residuals / len(residuals)
    # An indicator that never varied within a class has not been shown to be constant. The cap
    # keeps that doubt from muting just those indicators that differ most between the classes.
    spread = values.var(axis=0)
    floor = np.minimum(spread, np.median(spread)) / real + 1e-6
    covariance = (1 - shrinkage) * covariance + np.diag(shrinkage * covariance.diagonal() + floor)
    whitening: Doubles = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float64)
    return whitening
