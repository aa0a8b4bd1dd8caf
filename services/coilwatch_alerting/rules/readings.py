"""An asset's recent readings: which values to believe, and the operating point at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import acos, pi, sqrt

from coilwatch.baseline.detector import OperatingReadings
from coilwatch.schema.alarms import PROBE_PREFIX, Nameplate
from coilwatch.signals.readings import MAX_PER_UNIT, Reading

LOAD, VOLTAGE, AMBIENT = "load", "voltage", "ambient"
"""Sensors' names. A winding's probe has the one that `probe_name` gives."""

_MINUTE_NS = 60 * 10**9
_KEPT = 16
_NEAR_NS = 2 * _MINUTE_NS
"""An older load may be from before a step, and the change of hum would pass for a fault."""
_SAME_MOMENT_NS = 15 * 10**9
_LEAST_C, _MOST_C = -60.0, 300.0
"""Relays report an open or shorted probe as a value far outside this."""

_JUMP_K, _JUMP_WITHIN_NS = 150, 30 * _MINUTE_NS
_DROP_K = 15
_JUMP_TO_C = 230
"""Above every insulation class, and near the top of a relay's range, where an open probe reads."""
_JUMP_BELIEVED_AFTER_K, _JUMP_BELIEVED_AFTER_NS = 20, 360 * _MINUTE_NS


@lru_cache(maxsize=4096)
def probe_name(place: str) -> str:
    return f"{PROBE_PREFIX}{place})"


def in_per_unit(reading: Reading, nameplate: Nameplate) -> Reading:
    """Fill in the load and the voltage from the highest phase's, where the rating is known."""
    derived: dict[str, float] = {}
    if reading.load_pu is None and reading.currents_a and nameplate.rated_current_a:
        derived["load_pu"] = max(reading.currents_a.values()) / nameplate.rated_current_a
    if reading.voltage_pu is None and reading.voltages_v and nameplate.rated_voltage_v:
        ratio = max(reading.voltages_v.values()) / nameplate.rated_voltage_v
        # A rating is between phases, and many meters give the voltage from phase to neutral.
        derived["voltage_pu"] = ratio * sqrt(3) if 0.85 < ratio * sqrt(3) < 1.15 else ratio
    if not derived:
        return reading
    if max(derived.values()) > MAX_PER_UNIT:
        return replace(reading, **derived)  # type: ignore[arg-type]
    rated = object.__new__(Reading)  # `replace` checks every field again, at many times the cost
    vars(rated).update(vars(reading), **derived)
    return rated


@dataclass(slots=True)
class RecentReadings:
    series: dict[str, list[tuple[int, float | None]]] = field(default_factory=dict)
    """By sensor: its latest times and values, in order of arrival. None was not believed."""
    jumps: dict[str, tuple[int, float]] = field(default_factory=dict)
    """By probe that is taken to be open: when it jumped, and to what temperature."""
    supply: tuple[int, float | None, float | None] = (0, None, None)
    """The time, unbalance and lag of the latest reading that gave either."""

    def holds(self, time_ns: int, values: Mapping[str, float | None]) -> bool:
        """Tell whether these very values have been added before."""
        for name, value in values.items():
            if (time_ns, value) not in self.series.get(name, ()):
                return False
        return bool(values)

    def add(self, time_ns: int, values: Mapping[str, float | None]) -> None:
        for name, value in values.items():
            if (series := self.series.get(name)) is None:
                series = self.series[name] = []
            series.append((time_ns, value))
            if len(series) > _KEPT:
                del series[0]

    def add_supply(self, reading: Reading) -> None:
        unbalance, lag = _unbalance(reading), _lag(reading)
        if unbalance is not None or lag is not None:
            self.supply = reading.time_ns, unbalance, lag

    def believed(self, reading: Reading, hot_c: float) -> dict[str, float]:
        """Return the temperatures, by place, of the probes that are not broken.

        No winding gains 150 K in minutes while its neighbours stay cool. Such a jump is believed
        if another probe is hot, if it climbs on, or if it lasts: a fire must not pass for a fault.
        """
        believed, extreme = {}, {}
        for place, degrees in reading.temperatures_c.items():
            if degrees == 0 and self._has_dropped_out(probe_name(place)):
                continue
            if _LEAST_C <= degrees < _JUMP_TO_C:
                believed[place] = degrees
                if self.jumps:
                    self.jumps.pop(probe_name(place), None)
            elif _JUMP_TO_C <= degrees <= _MOST_C:
                extreme[place] = degrees
        for place, degrees in extreme.items():
            name = probe_name(place)
            is_borne_out = any(other >= hot_c for other in believed.values())
            if is_borne_out or not self._is_open(name, reading.time_ns, degrees):
                believed[place] = degrees
                self.jumps.pop(name, None)
        return believed

    def operating_at(self, time_ns: int) -> OperatingReadings:
        near = {name: _nearest(series, time_ns) for name, series in self.series.items()}
        probes = [c for name, c in near.items() if c is not None and name.startswith(PROBE_PREFIX)]
        at_ns, unbalance, lag = self.supply
        return OperatingReadings(
            near.get(LOAD),
            near.get(VOLTAGE),
            max(probes, default=None),
            unbalance if abs(at_ns - time_ns) <= _NEAR_NS else None,
            lag if abs(at_ns - time_ns) <= _SAME_MOMENT_NS else None,
        )

    def forget(self, sensor: str) -> None:
        self.series.pop(sensor, None)
        self.jumps.pop(sensor, None)

    def _has_dropped_out(self, probe: str) -> bool:
        """Loggers write zero for a probe that they cannot reach. A true zero is come to slowly."""
        _, earlier_c = self.series.get(probe, [(0, 0.0)])[-1]
        return earlier_c is None or earlier_c > _DROP_K

    def _is_open(self, probe: str, time_ns: int, degrees: float) -> bool:
        if probe not in self.jumps:
            earlier_ns, earlier_c = self.series.get(probe, [(0, None)])[-1]
            is_sudden = abs(time_ns - earlier_ns) <= _JUMP_WITHIN_NS
            if earlier_c is None or not is_sudden or degrees - earlier_c < _JUMP_K:
                return False
            self.jumps[probe] = time_ns, degrees
        jumped_ns, jumped_to_c = self.jumps[probe]
        has_lasted = abs(time_ns - jumped_ns) >= _JUMP_BELIEVED_AFTER_NS
        return not has_lasted and degrees - jumped_to_c <= _JUMP_BELIEVED_AFTER_K


def _unbalance(reading: Reading) -> float | None:
    amperes = reading.currents_a.values()
    if len(amperes) != 3 or not (total := sum(amperes)):
        return None
    return max(abs(3 * max(amperes) / total - 1), abs(3 * min(amperes) / total - 1))


def _lag(reading: Reading) -> float | None:
    """The windings' force is the current squared, so reversing the current changes nothing."""
    if reading.power_factor is None:
        return None
    angle = acos(reading.power_factor) * 180 / pi
    return angle if bool(reading.leading) == bool(reading.reverse_flow) else -angle


def _nearest(series: list[tuple[int, float | None]], time_ns: int) -> float | None:
    at_ns, value = min(series, key=lambda entry: abs(entry[0] - time_ns))
    return value if abs(at_ns - time_ns) <= _NEAR_NS else None
