"""A robust linear fit whose slopes start from what physics allows.

A slope that the observations did not exercise keeps its prior spread. The prediction is then
unsure far from what was seen, which is what keeps an unseen load from reading as a fault.
"""

import numpy as np
from numpy.typing import NDArray

from coilwatch.baseline.packed import PackedArrays

Floats = NDArray[np.float64]

_ROUNDS = 4
_MAD_TO_SIGMA = 1.4826
_INLIER = 2.0
"""Beyond this many deviations an observation counts less: rain, a knock, a spell of DC bias."""
_FREE = 1e6


class Fit:
    __slots__ = ("_arrays",)

    def __init__(self, coefficients: Floats, variances: Floats) -> None:
        """`variances` is (columns, (1 + terms)² + 1): on the terms' products, and on scale²."""
        self._arrays = PackedArrays(coefficients, variances)

    @property
    def coefficients(self) -> Floats:
        """(columns, 1 + terms)."""
        return self._arrays.unpack()[0]

    def predict(self, terms: list[float], scale: float = 1.0) -> tuple[list[float], list[float]]:
        """Return each column's expected value, and the variance of an observation about it."""
        x, (coefficients, variances) = [1.0, *terms], self._arrays.unpack()
        products = [*(a * b for a in x for b in x), scale * scale]
        return coefficients.dot(x).tolist(), variances.dot(products).tolist()


def fit(values: Floats, terms: Floats, priors: Floats, scales: Floats, least: Floats) -> Fit:
    """Fit each column of `values` (observations, columns) on `terms` (observations, terms).

    `priors` (columns, terms) is each slope's standard deviation before any observation, `scales`
    (observations,) how the noise grows, and `least` (columns,) a floor under the scatter.
    """
    count = len(values)
    x = np.column_stack([np.ones(count), terms]) / scales[:, None]
    y = values.T / scales
    # In units of each slope's prior, the equations are well conditioned whatever the units.
    spreads = np.column_stack([_FREE * least, priors])
    design = x * spreads[:, None, :]
    residuals = y - np.median(values, axis=0)[:, None] / scales
    for _ in range(_ROUNDS):
        scatter = np.maximum(robust_scatter(residuals, axis=1), least)[:, None]
        weights = (_INLIER / np.maximum(np.abs(residuals) / scatter, _INLIER) / scatter) ** 2
        weighted = (design * weights[:, :, None]).transpose(0, 2, 1)
        covariances = np.linalg.inv(weighted @ design + np.eye(spreads.shape[1]))
        coefficients = (covariances @ (weighted @ y[:, :, None]))[:, :, 0] * spreads
        residuals = y - coefficients @ x.T
    # A few observations understate the scatter, as in Student's t.
    scatter = np.maximum(robust_scatter(residuals, axis=1), least) * (1 + 3 / count)
    covariances = covariances * spreads[:, :, None] * spreads[:, None, :]
    return Fit(coefficients, np.column_stack([covariances.reshape(len(scatter), -1), scatter**2]))


def robust_scatter(residuals: Floats, axis: int = 0) -> Floats:
    """Return the standard deviation that the median absolute residual implies."""
    scatter: Floats = _MAD_TO_SIGMA * np.median(np.abs(residuals), axis=axis)
    return scatter
