"""Gramian angular fields, in a short form that never builds the full field.

With c = cos φ = x and s = sin φ, the summation field is ccᵀ − ssᵀ and the difference field is
scᵀ − csᵀ. An area resize is linear in each factor, so averaging c and s first gives exactly the
resized field. Averaging x alone, and taking s from that, would not.
"""

from typing import Any, TypeVar

import numpy as np

from coilwatch.features.model_features import Floats

Array = TypeVar("Array", bound=Any)


def angles(series: Floats, size: int) -> Floats:
    """Turn (..., channels, points) into (..., 2, channels, size): the mean cosines, then sines.

    The channels are scaled to [-1, 1] together, which keeps their ratios. A flat series is 0.
    """
    low = series.min(axis=(-2, -1), keepdims=True)
    high = series.max(axis=(-2, -1), keepdims=True)
    span = np.where(high > low, high - low, 1)
    return pixel_means(np.clip(((series - low) - (high - series)) / span, -1, 1), size)


def pixel_means(cosines: Floats, size: int) -> Floats:
    """Return what `angles` does, of a series that already lies in [-1, 1]."""
    both = np.stack([cosines, np.sqrt(1 - cosines**2)], axis=-3)
    means: Floats = both.reshape(*both.shape[:-1], size, -1).mean(axis=-1)
    return means


def fields(means: Array) -> tuple[Array, Array]:
    """Return the GASF and the GADF of `angles`, each (..., channels, size, size).

    It takes an array or a torch tensor, so the networks and the reports share one definition.
    """
    cos_row, sin_row = means[..., 0, :, :, None], means[..., 1, :, :, None]
    cos_column, sin_column = means[..., 0, :, None, :], means[..., 1, :, None, :]
    return cos_row * cos_column - sin_row * sin_column, sin_row * cos_column - cos_row * sin_column
