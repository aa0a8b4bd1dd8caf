"""A temperature past its tolerance: the condition that it stands for, and how it is told."""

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


class HeatSign(StrEnum):
    FAST = "fast"
    ALL_HOT = "all_hot"
    ONE_HOT = "one_hot"
    LOPSIDED = "lopsided"
    UNEVEN = "uneven"
    STUCK = "stuck"
    LOOSE = "loose"
    COOLER = "cooler"
    """No fault: the unit has been repaired, or its fans run for the first time."""


HOTTER = (HeatSign.FAST, HeatSign.ALL_HOT, HeatSign.ONE_HOT, HeatSign.LOPSIDED)
"""The signs that raise an alarm."""

CONDITION_OF = {
    HeatSign.FAST: FAST_RISE,
    HeatSign.ALL_HOT: COOLING_DEGRADED,
    HeatSign.ONE_HOT: WINDING_HOTTER,
    HeatSign.LOPSIDED: WINDING_HOTTER,
    HeatSign.UNEVEN: WINDINGS_UNEVEN,
    HeatSign.STUCK: SENSOR_STUCK,
    HeatSign.LOOSE: SENSOR_STUCK,
}


@dataclass(frozen=True, slots=True)
class ThermalFinding:
    sign: HeatSign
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
            case HeatSign.FAST:
                return (
                    f"{self.place} rose {self.excess_k:.0f} K more in an hour than its load "
                    f"explains, and {reading}."
                )
            case HeatSign.ALL_HOT:
                return f"{self.place} {reading}, {excess} expected from load and ambient."
            case HeatSign.ONE_HOT:
                return f"{self.place} {reading}, {excess} expected from its past and the others."
            case HeatSign.LOPSIDED | HeatSign.UNEVEN:
                return f"{self.place} {reading}, {excess} that the other phases lead one to expect."
            case HeatSign.LOOSE:
                return (
                    f"{self.place} {reading}, with the other phases at {self.expected_c:.0f} °C or "
                    "more. It may have come out of its winding."
                )
            case _:
                return (
                    f"{self.place} has stayed at {self.measured_c:g} °C while it should have moved."
                )
