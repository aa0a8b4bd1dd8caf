"""An asset's readings: the operating point at a window's time, and the temperature limits."""

from pydantic import BaseModel, Field

from coilwatch.baseline.detector import OperatingReadings
from coilwatch.schema.conditions import OVERLOAD, SENSOR_DEAD, WINDING_HOT, WINDING_OVERHEATED
from coilwatch.schema.verdicts import NORMAL, UNKNOWN
from coilwatch.signals.captures import stable_id
from coilwatch.signals.readings import Reading
from coilwatch_alerting.recency import remember
from coilwatch_alerting.rules.voting import Vote

CLASS_TEMPERATURE_C = {"A": 105, "E": 120, "B": 130, "F": 155, "H": 180, "N": 200, "R": 220}
"""The thermal classes of IEC 60085."""
HOT_MARGIN_K = 15
_HYSTERESIS_K = 5
_PLAUSIBLE_C = (-60.0, 300.0)
"""Monitors report an open or shorted probe as a value far outside this."""
_FRESH_NS = 2 * 60 * 10**9
"""An older load may be from before a step, and the change of hum would pass for a fault."""
OVERLOAD_PU = 1.1
_OVERLOAD_LASTS_NS = 10 * 60 * 10**9
_KEPT = 16
_PLACES = 32


class Readings(BaseModel):
    series: dict[str, list[tuple[int, float]]] = Field(default_factory=dict)
    """The latest times and values of `load`, `voltage` and the hottest `temperature`."""
    temperatures_c: dict[str, float] = Field(default_factory=dict)
    seen: list[str] = Field(default_factory=list)
    overloaded_since_ns: int | None = None

    def add(self, reading: Reading) -> bool:
        """Take a reading, and tell whether it is new."""
        if (identity := _identity(reading)) in self.seen:
            return False
        self.seen = [*self.seen[1 - 4 * _KEPT :], identity]
        sound = {place: c for place, c in reading.temperatures_c.items() if _is_plausible(c)}
        for place, degrees in sound.items():
            remember(self.temperatures_c, place, degrees, _PLACES)
        hottest = max(sound.values(), default=None)
        values = {"load": reading.load_pu, "voltage": reading.voltage_pu, "temperature": hottest}
        for name, value in values.items():
            if value is not None:
                earlier = self.series.get(name, [])[1 - _KEPT :]
                self.series[name] = [*earlier, (reading.time_ns, value)]
        return True

    def load_votes(self, reading: Reading) -> list[Vote]:
        """Windings warm slowly, so a short peak, such as a motor's start, is no overload."""
        if reading.load_pu is None:
            return []
        label = NORMAL if reading.load_pu <= 1 else UNKNOWN
        since_ns, self.overloaded_since_ns = self.overloaded_since_ns, None
        if reading.load_pu > OVERLOAD_PU:
            self.overloaded_since_ns = min(since_ns or reading.time_ns, reading.time_ns)
            if reading.time_ns - self.overloaded_since_ns >= _OVERLOAD_LASTS_NS:
                label = OVERLOAD
        sensors = frozenset({"load"})
        return [Vote("the limit", "load", sensors, label, reading.time_ns, _identity(reading))]

    def latest(self, name: str) -> float | None:
        return self.series[name][-1][1] if name in self.series else None

    def operating_at(self, time_ns: int) -> OperatingReadings:
        def nearest(name: str) -> float | None:
            near = [(abs(at_ns - time_ns), value) for at_ns, value in self.series.get(name, ())]
            return min(near)[1] if near and min(near)[0] <= _FRESH_NS else None

        return OperatingReadings(nearest("load"), nearest("voltage"), nearest("temperature"))


def temperature_votes(reading: Reading, insulation_class: str) -> list[Vote]:
    """Each place votes on each limit, and on whether its probe works."""
    limit_c = CLASS_TEMPERATURE_C[insulation_class]
    limits_c = {WINDING_HOT: limit_c - HOT_MARGIN_K, WINDING_OVERHEATED: limit_c}
    votes = []
    for place, degrees in reading.temperatures_c.items():
        labels = {"probe": NORMAL if _is_plausible(degrees) else SENSOR_DEAD}
        if _is_plausible(degrees):
            labels |= {name: _against(name, degrees, limit) for name, limit in limits_c.items()}
        sensor = f"temperature ({place})"
        votes += [
            Vote(voter, sensor, frozenset({sensor}), label, reading.time_ns, _identity(reading))
            for voter, label in labels.items()
        ]
    return votes


def _against(condition: str, degrees: float, limit_c: float) -> str:
    if degrees >= limit_c:
        return condition
    return NORMAL if degrees < limit_c - _HYSTERESIS_K else UNKNOWN


def _is_plausible(degrees: float) -> bool:
    return _PLAUSIBLE_C[0] <= degrees <= _PLAUSIBLE_C[1]


def _identity(reading: Reading) -> str:
    return stable_id(reading.time_ns, reading.load_pu, reading.voltage_pu, *reading.temperatures_c)
