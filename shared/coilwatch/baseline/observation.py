"""One vote's indicators, sorted by sensor, with the operating point that they were taken at."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from math import hypot, isnan, nan

from coilwatch.baseline.model import Activity, OperatingPoint
from coilwatch.features.catalogue import ALL, JOINER, describe, name_of
from coilwatch.signals.sources import Kind

LARGEST_VALUE = 1e18

_LEAST_VOLTAGE = 0.5
_LEAST_LOAD = 0.05
"""Per unit. A meter's offset stays below it."""


@dataclass(frozen=True)
class OperatingReadings:
    """The readings at the moment of an observation. Any may be absent, always or at times."""

    load: float | None = None
    """Current, per unit of the rating."""
    voltage: float | None = None
    """Per unit."""
    temperature: float | None = None
    """Of the hottest winding, in °C."""
    unbalance: float | None = None
    """The largest departure of a phase's current from their mean, as a share of the mean."""
    lag: float | None = None
    """The angle of the power factor, in degrees, from a reading of the very moment."""


@dataclass(frozen=True, eq=False)
class SensorIndicators:
    """The indicators that are learnt and judged together."""

    kind: Kind
    prefix: str
    """Names it, such as `vibration/core/`."""
    names: tuple[str, ...]
    is_axis: bool
    """It is part of another sensor, which is learnt in its place."""

    @property
    def words(self) -> str:
        channel = describe(self.names[0]).channel
        return self.kind if self.kind.definition.is_one_sensor else f"{self.kind} {channel}"


@dataclass(frozen=True, eq=False)
class Observation:
    indicators: Mapping[str, float]
    sensors: Mapping[str, SensorIndicators]
    """By prefix: those whose values are all sane."""
    activities: Mapping[str, Activity]
    """By prefix, of the sensors that can tell."""
    point: OperatingPoint

    @classmethod
    def of(cls, indicators: Mapping[str, float], readings: OperatingReadings) -> "Observation":
        sensors = sensors_of(tuple(indicators))
        if not hypot(*indicators.values()) <= LARGEST_VALUE:
            sensors = {
                prefix: sensor
                for prefix, sensor in sensors.items()
                if hypot(*map(indicators.__getitem__, sensor.names)) <= LARGEST_VALUE
            }
        point = {
            "load": _within(readings.load, 0, 5),
            "voltage": _within(readings.voltage, 0, 1.5),
            "temperature": _within(readings.temperature, -60, 300),
            "unbalance": 100 * _within(readings.unbalance, 0, 2),
            "lag": _within(readings.lag, -90, 90),
        }
        activities = {}
        for prefix, sensor in sensors.items():
            definition = sensor.kind.definition
            if definition.activity and not sensor.is_axis:
                activities[prefix] = definition.activity(indicators, sensor)
            for field, quantity in definition.operating_point.items():
                # With no current there is a level, of nothing, but no distortion to speak of.
                if quantity == "level" or activities.get(prefix) is not Activity.UNLOADED:
                    point[field] = indicators.get(prefix + quantity, point.get(field, nan))
        return cls(indicators, sensors, activities, OperatingPoint(**point))

    @property
    def reads_energised(self) -> bool | None:
        """What the readings say, if anything."""
        if self.point.load > _LEAST_LOAD:
            return True
        return None if isnan(self.point.voltage) else self.point.voltage >= _LEAST_VOLTAGE

    def is_steady(self, prefix: str) -> bool:
        """Tell whether a sensor shows the unit in ordinary service, or has no way to doubt it."""
        return self.activities.get(prefix, Activity.RUNNING) is Activity.RUNNING

    def is_learnable(self, sensor: SensorIndicators) -> bool:
        return not sensor.is_axis and self.is_steady(sensor.prefix)


@lru_cache(maxsize=1024)
def sensors_of(names: tuple[str, ...]) -> dict[str, SensorIndicators]:
    groups: dict[tuple[Kind, str], list[str]] = {}
    for _, (first, *others) in groupby(names, lambda name: name.rpartition("/")[0]):
        about = describe(first)
        channel = ALL if about.kind.definition.is_one_sensor else about.channel
        groups.setdefault((about.kind, channel), []).extend([first, *others])
    axes = {(kind, axis) for kind, c in groups if JOINER in c for axis in c.split(JOINER)}
    sensors = (
        SensorIndicators(kind, name_of(kind, channel, ""), tuple(listed), (kind, channel) in axes)
        for (kind, channel), listed in groups.items()
    )
    return {sensor.prefix: sensor for sensor in sensors}


def _within(value: float | None, low: float, high: float) -> float:
    """A reading that no transformer could give counts as absent."""
    return value if value is not None and low <= value <= high else nan
