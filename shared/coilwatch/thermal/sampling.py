"""Readings of any rate, and from several devices, to one thermal sample about every ten minutes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite, sqrt

from coilwatch.signals.readings import Reading
from coilwatch.thermal.phases import find_phases

HOUR_NS = 3600 * 10**9
GAP_NS = 3 * HOUR_NS // 2
"""About a winding's time constant. The load over a longer pause cannot be guessed from its end."""
_INTERVAL_NS = 570 * 10**9
"""Just under ten minutes, so that rows which are logged with some jitter each make a sample."""
_DEAD_PU, _DEAD_V = 0.5, 50.0
_IDLE_PU, _IDLE_A = 0.02, 1.0

Loads = tuple[float, float, float]
"""Of each phase."""


@dataclass(slots=True)
class Sample:
    time_ns: int
    temperatures_c: dict[str, float]
    """At the end of the interval."""
    ambient_c: float | None = None
    currents_a: Loads | None = None
    """RMS over the interval, as is `load_pu`."""
    load_pu: float | None = None
    fans_on: bool | None = None
    """For most of the interval."""
    is_dead: bool = False
    """It has neither voltage nor load."""

    def loads(self, in_amperes: bool) -> Loads | None:
        if in_amperes:
            return self.currents_a
        return None if self.load_pu is None else (self.load_pu,) * 3

    @property
    def any_loads(self) -> Loads | None:
        return self.loads(self.currents_a is not None)


def hours_between(earlier_ns: int, later_ns: int) -> float:
    """Return the time between two samples, or 0 if there is a gap between them."""
    return (later_ns - earlier_ns) / HOUR_NS if 0 < later_ns - earlier_ns <= GAP_NS else 0.0


@dataclass(slots=True)
class Sampler:
    sampled_ns: int = 0
    probes: dict[str, tuple[int, float]] = field(default_factory=dict)
    """By place: the time and value of its latest reading."""
    latest: dict[str, tuple[int, float]] = field(default_factory=dict)
    """The same for the other quantities. Loads are squared."""
    sums: dict[str, tuple[int, float]] = field(default_factory=dict)
    """The count and sum of each since the last sample."""

    def add(self, reading: Reading, temperatures_c: Mapping[str, float]) -> Sample | None:
        """Take a reading and the probes of it that are believed. Return a sample if one is due."""
        time_ns, sums = reading.time_ns, self.sums
        for name, value in _quantities(reading).items():
            count, total = sums.get(name, (0, 0.0))
            is_recent = count and abs(time_ns - self.latest[name][0]) <= GAP_NS
            sums[name] = (count + 1, total + value) if is_recent else (1, value)
            self.latest[name] = time_ns, value
        for place in reading.temperatures_c:
            if place in temperatures_c:
                self.probes[place] = time_ns, temperatures_c[place]
            else:
                self.probes.pop(place, None)
        if reading.temperatures_c and not temperatures_c:
            sums.clear()  # a logger that lost every probe may have written zeros for the load too
        if not temperatures_c or -GAP_NS < time_ns - self.sampled_ns < _INTERVAL_NS:
            return None
        return self._take(time_ns)

    def _take(self, time_ns: int) -> Sample:
        self.probes = {p: at for p, at in self.probes.items() if abs(time_ns - at[0]) <= GAP_NS}
        means = {}
        for name, (at_ns, value) in self.latest.items():
            if abs(time_ns - at_ns) <= GAP_NS:
                count, total = self.sums.get(name, (1, value))
                means[name] = total / count
        self.sampled_ns, self.sums = time_ns, {}
        sample = Sample(time_ns, {p: at[1] for p, at in self.probes.items()}, means.get("ambient"))
        if "i1" in means:
            sample.currents_a = sqrt(means["i1"]), sqrt(means["i2"]), sqrt(means["i3"])
        if "load" in means:
            sample.load_pu = sqrt(means["load"])
        if "fans" in means:
            sample.fans_on = means["fans"] >= 0.5
        # A blown fuse of a voltage transformer must not hide a unit that carries load.
        sample.is_dead = (
            means.get("dead") == 1
            and (sample.load_pu or 0) < _IDLE_PU
            and max(sample.currents_a or (0,)) < _IDLE_A
        )
        return sample


def _quantities(reading: Reading) -> dict[str, float]:
    values = {}
    if currents := reading.currents_a:
        if phases := find_phases(tuple(currents)):
            first, middle, last = phases[0]
            squares = currents[first] ** 2, currents[middle] ** 2, currents[last] ** 2
        else:
            squares = (sum(amperes**2 for amperes in currents.values()) / len(currents),) * 3
        values["i1"], values["i2"], values["i3"] = squares
    if reading.load_pu is not None:
        values["load"] = reading.load_pu**2
    if reading.ambient_c is not None and isfinite(reading.ambient_c):
        values["ambient"] = reading.ambient_c
    if reading.fans_on is not None:
        values["fans"] = float(reading.fans_on)
    if reading.voltages_v:
        values["dead"] = float(max(reading.voltages_v.values()) < _DEAD_V)
    elif reading.voltage_pu is not None:
        values["dead"] = float(reading.voltage_pu < _DEAD_PU)
    return values
