"""One vote's indicators, sorted by source, with the conditions that they were taken in."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import hypot, nan

from coilwatch.baseline.flux import carries_current
from coilwatch.baseline.hum import hums
from coilwatch.baseline.reservoir import LARGEST_VALUE
from coilwatch.baseline.table import OperatingPoint, Row
from coilwatch.features.catalogue import ALL, describe, name_of, source_names
from coilwatch.signals.sources import Kind

_LEAST_VOLTAGE = 0.5


@dataclass(frozen=True)
class OperatingReadings:
    """The readings at the moment of an observation. Any may be absent, always or at times."""

    load: float | None = None
    """Current, per unit of the rating."""
    voltage: float | None = None
    """Per unit."""
    temperature: float | None = None
    """Of the hottest winding, in °C."""


@dataclass(frozen=True, eq=False)
class Observation:
    sources: Mapping[Kind, tuple[tuple[str, ...], Row]]
    """The names and the values of each source whose indicators are all there and all sane."""
    conditions: OperatingPoint

    @classmethod
    def of(cls, indicators: Mapping[str, float], operating: OperatingReadings) -> "Observation":
        sources = {}
        for kind, names in _names_by_kind(tuple(indicators)).items():
            values = [float(indicators.get(name, nan)) for name in names]
            if hypot(*values) <= LARGEST_VALUE:
                sources[kind] = names, values
        conditions = OperatingPoint(
            indicators[name_of(Kind.FLUX, ALL, "level")] if Kind.FLUX in sources else None,
            _within(operating.load, 0, 5),
            _within(operating.voltage, 0, 1.5),
            _within(operating.temperature, -60, 300),
        )
        return cls(sources, conditions)

    @property
    def lacks_voltage(self) -> bool:
        return self.conditions.voltage is not None and self.conditions.voltage < _LEAST_VOLTAGE

    @property
    def has_current(self) -> bool:
        return Kind.FLUX in self.sources and carries_current(*self.sources[Kind.FLUX])

    @property
    def looks_dead(self) -> bool:
        """With no baseline and no voltage to go by: no hum, and no current either."""
        is_quiet = Kind.VIBRATION in self.sources and not hums(*self.sources[Kind.VIBRATION])
        return is_quiet and not self.has_current and self.conditions.voltage is None

    def worth_learning(self) -> dict[Kind, tuple[tuple[str, ...], Row]]:
        """With no current, the flux has no shape."""
        return {k: v for k, v in self.sources.items() if k is not Kind.FLUX or self.has_current}


@lru_cache(maxsize=1024)
def _names_by_kind(names: tuple[str, ...]) -> dict[Kind, tuple[str, ...]]:
    firsts = [found for found in map(describe, names) if found.quantity == "1f"]
    channels = {kind: tuple(f.channel for f in firsts if f.kind is kind) for kind in Kind}
    return {kind: source_names(kind, listed) for kind, listed in channels.items() if listed}


def _within(value: float | None, low: float, high: float) -> float | None:
    """A reading that no transformer could give counts as absent."""
    return value if value is not None and low <= value <= high else None
