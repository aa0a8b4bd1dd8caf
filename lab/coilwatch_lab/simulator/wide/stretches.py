"""Computes a long signal a stretch at a time, so that its intermediate arrays stay small."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

_SAMPLES = 2**15

_Array = TypeVar("_Array", bound=NDArray[Any])


def by_stretches(compute: Callable[[slice], _Array], length: int) -> _Array:
    """Join what `compute` gives for each stretch, along its last axis. They come in order."""
    first = compute(slice(0, min(length, _SAMPLES)))
    if length <= _SAMPLES:
        return first
    whole = np.empty((*first.shape[:-1], length), first.dtype)
    whole[..., :_SAMPLES] = first
    for start in range(_SAMPLES, length, _SAMPLES):
        part = slice(start, min(start + _SAMPLES, length))
        whole[..., part] = compute(part)
    return cast(_Array, whole)
