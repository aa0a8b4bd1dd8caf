"""One source's indicators as columns, and the conditions that they were observed in."""

from dataclasses import dataclass
from functools import lru_cache
from math import log10
from typing import NamedTuple

from coilwatch.features.catalogue import describe

Row = list[float]
"""One observation of a source. On so few values, plain arithmetic is far quicker than numpy."""

THRESHOLD = 5.0
"""The departure, in standard deviations, that scores 1."""
TINY = 1e-30


class OperatingPoint(NamedTuple):
    """What may explain a healthy change. Each is None where it is not known."""

    flux: float | None
    """The leakage flux's level: the load current, measured at the very same moment."""
    load: float | None
    voltage: float | None
    temperature: float | None


@dataclass(frozen=True, eq=False)
class Expectation:
    values: Row
    """What a healthy asset would show."""
    deviations: dict[int, float]
    """By column, for those that are judged: the departure from that, in standard deviations."""
    undecided: str | None = None
    """The label to give if the source cannot be judged now."""


@lru_cache(maxsize=1024)
def columns(names: tuple[str, ...]) -> dict[str, list[int]]:
    """Return the columns of each quantity, in the order of the channels."""
    found: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        found.setdefault(describe(name).quantity, []).append(column)
    return found


def decibels(value: float, reference: float) -> float:
    return 20 * log10(max(value, TINY) / max(reference, TINY))
