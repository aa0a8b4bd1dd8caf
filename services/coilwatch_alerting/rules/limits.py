"""Fixed limits: on winding temperatures, on load, and those that a site sets on indicators."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import escape

from coilwatch.schema.alarms import Nameplate
from coilwatch.schema.conditions import WINDING_HOT, WINDING_OVERHEATED
from coilwatch.thermal.ageing import CLASS_TEMPERATURE_C

HYSTERESIS_K = 5
OVERLOAD_PU = 1.1
OVERLOAD_LASTS_NS = 10 * 60 * 10**9
"""Windings warm slowly, so a short peak, such as a motor's start, is no overload."""

_USUAL_ALARM_BELOW_CLASS_K = 15
_USUAL_TRIP_BELOW_CLASS_K = 5
"""A probe is not at the hot spot: one maker's class F relays alarm at 140 °C and trip at 150."""
_WARNING_K = 5
"""How far before each step of the relay Coilwatch alarms."""


def temperature_limits_c(nameplate: Nameplate) -> dict[str, float]:
    """Return each condition's limit, the lower first."""
    class_c = CLASS_TEMPERATURE_C[nameplate.insulation_class]
    trip_c = nameplate.relay_trip_c or class_c - _USUAL_TRIP_BELOW_CLASS_K
    alarm_c = nameplate.relay_alarm_c or class_c - _USUAL_ALARM_BELOW_CLASS_K
    overheated_c = min(trip_c - _WARNING_K, class_c)
    hot_c = min(alarm_c, overheated_c) - _WARNING_K
    return {WINDING_HOT: hot_c, WINDING_OVERHEATED: overheated_c}


@dataclass(frozen=True)
class IndicatorLimit:
    pattern: str
    """An indicator's name, in any case, in which `*` stands for any text."""
    is_upper: bool
    value: float
    """In the indicator's own unit."""

    def is_passed_by(self, value: float) -> bool:
        return value > self.value if self.is_upper else value < self.value


def limited(
    limits: Sequence[IndicatorLimit], values: Mapping[str, float | None]
) -> Iterator[tuple[IndicatorLimit, str, float]]:
    """Yield each limit with the name and value of each indicator to which it applies."""
    names = tuple(values)
    for limit in limits:
        for name in _matching(limit.pattern, names):
            if (value := values[name]) is not None:
                yield limit, name, value


@lru_cache(maxsize=1024)
def _matching(pattern: str, names: tuple[str, ...]) -> list[str]:
    pattern = "*".join(map(escape, pattern.casefold().split("*")))
    return [name for name in names if fnmatchcase(name.casefold(), pattern)]
