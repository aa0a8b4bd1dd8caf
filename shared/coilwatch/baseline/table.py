"""One source's indicators as columns, and the conditions that they were observed in."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coilwatch.baseline.quantities import describe
from coilwatch.baseline.regression import Floats

THRESHOLD = 5.0
"""The departure, in standard deviations, that scores 1."""
TINY = 1e-30


class Conditions(NamedTuple):
    """What may explain a healthy change. Each is None where it is not known."""

    flux: float | None
    """The leakage flux's level: the load current, measured at the very same moment."""
    load: float | None
    voltage: float | None
    temperature: float | None


@dataclass(frozen=True, eq=False)
class Expectation:
    values: Floats
    """(columns,): what a healthy asset would show."""
    deviations: Floats
    """(columns,): how far the observation is from that, in standard deviations; 0 if not judged."""
    undecided: str | None = None
    """The label to give if the source cannot be judged now."""


@lru_cache(maxsize=1024)
def columns(names: tuple[str, ...]) -> dict[str, NDArray[np.intp]]:
    """Return the columns of each quantity, in the order of the channels."""
    found: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        found.setdefault(describe(name).quantity, []).append(column)
    return {quantity: np.array(listed) for quantity, listed in found.items()}


def decibels(value: Floats, reference: Floats) -> Floats:
    level: Floats = 20 * np.log10(np.maximum(value, TINY) / np.maximum(reference, TINY))
    return level
