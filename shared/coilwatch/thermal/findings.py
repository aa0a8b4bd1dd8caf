"""A temperature past its tolerance, how it is told, and when it has lasted long enough to count."""

from dataclasses import dataclass
from enum import StrEnum

from coilwatch.schema.conditions import (
    COOLING_DEGRADED,
    FAST_RISE,
    SENSOR_STUCK,
    WINDING_HOTTER,
    WINDINGS_UNEVEN,
)
from coilwatch.schema.documents import utc

CONDITIONS = (FAST_RISE, COOLING_DEGRADED, WINDING_HOTTER, WINDINGS_UNEVEN, SENSOR_STUCK)
"""The gravest first."""

_FASTEST = 3.0
"""An hour counts for at most this many, so that a wild value is not an alarm."""
_CLEARS_AFTER_H = 48.0
"""Two daily cycles of load without the sign."""
_COMPARABLE_HEAT = 0.8
_LIGHT_LOAD_WEIGHT = 0.02
"""A failed fan shows only under load, so a lightly loaded hour says almost nothing."""


class Sign(StrEnum):
    FAST = "fast"
    ALL_HOT = "all_hot"
    ONE_HOT = "one_hot"
    LOPSIDED = "lopsided"
    UNEVEN = "uneven"
    STUCK = "stuck"
    COOLER = "cooler"
    """No fault: the unit has been repaired, or its fans run for the first time."""


CONDITION_OF = {
    Sign.FAST: FAST_RISE,
    Sign.ALL_HOT: COOLING_DEGRADED,
    Sign.ONE_HOT: WINDING_HOTTER,
    Sign.LOPSIDED: WINDING_HOTTER,
    Sign.UNEVEN: WINDINGS_UNEVEN,
    Sign.STUCK: SENSOR_STUCK,
}


@dataclass(frozen=True, slots=True)
class Finding:
    sign: Sign
    place: str
    time_ns: int
    measured_c: float
    expected_c: float
    tolerance_k: float

    @property
    def excess_k(self) -> float:
        return self.measured_c - self.expected_c

    @property
    def sentence(self) -> str:
        reading = f"read {self.measured_c:.0f} °C on {utc(self.time_ns):%Y-%m-%d at %H:%M} UTC"
        excess = f"{self.excess_k:.0f} K above the {self.expected_c:.0f} °C"
        match self.sign:
            case Sign.FAST:
                return (
                    f"{self.place} rose {self.excess_k:.0f} K more in an hour than its load "
                    f"explains, and {reading}."
                )
            case Sign.ALL_HOT:
                return f"{self.place} {reading}, {excess} expected from load and ambient."
            case Sign.ONE_HOT:
                return f"{self.place} {reading}, {excess} expected from its past and the others."
            case Sign.LOPSIDED | Sign.UNEVEN:
                return f"{self.place} {reading}, {excess} that the other phases lead one to expect."
            case _:
                return (
                    f"{self.place} has stayed at {self.measured_c:g} °C while it should have moved."
                )


@dataclass(slots=True)
class Cusum:
    """Page's cumulative sum, in hours. An hour at twice the tolerance adds one; an hour with no
    excess, at a load like that at which the sign showed, takes one away."""

    hours: float = 0.0
    heat: float = 0.0
    """The mean squared load at which the sign showed."""
    is_present: bool = False
    worst: Finding | None = None

    def add(self, ratio: float, hours: float, heat: float, raises_at_h: float) -> None:
        """Count `hours` during which the excess was `ratio` times its tolerance."""
        change = max(-1.0, min(_FASTEST, ratio - 1)) * hours
        if change > 0:
            self.heat += (heat - self.heat) * change / (self.hours + change)
        elif heat < _COMPARABLE_HEAT * self.heat:
            change *= _LIGHT_LOAD_WEIGHT
        self.hours = min(_CLEARS_AFTER_H, self.hours + change)
        if self.hours >= raises_at_h and not self.is_present:
            self.is_present, self.hours = True, _CLEARS_AFTER_H
