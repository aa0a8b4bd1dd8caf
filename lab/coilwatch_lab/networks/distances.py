"""How far a source's indicators lie from each class, measured in the classes' own scatter.

With one centre a class this is shrinkage linear discriminant analysis. Unlike a network's
embedding, which maps anything at all to some class, it keeps every way in which a signal is odd.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from torch import Tensor, nn

from coilwatch.models.indicators import Floats
from coilwatch.models.verdicts import Doubles

Integers = NDArray[np.int64]

_RECORDINGS_PER_CENTRE = 20
_MOST_CENTRES = 8
_NOWHERE = 1e6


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

    def of(self, indicators: Floats) -> Floats:
        distances: Floats = self(torch.from_numpy(indicators)).numpy()
        return distances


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
    # An indicator that never varied within a class has not been shown to be constant.
    floor = values.var(axis=0) / real + 1e-6
    covariance = (1 - shrinkage) * covariance + np.diag(shrinkage * covariance.diagonal() + floor)
    whitening: Doubles = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float64)
    return whitening
