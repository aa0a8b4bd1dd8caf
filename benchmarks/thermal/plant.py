"""A simulated transformer whose physics is not the thermal model's.

Three windings, a core and a room exchange heat; resistance grows with temperature; convection is
not linear; probes lag, and are rounded. The tests use it too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import cos, pi, sqrt
from random import Random

from coilwatch.signals.readings import Reading

START_NS = 1_704_067_200 * 10**9
"""The first of January 2024."""
RATED_A = 1000.0
PLACES = ("A", "B", "C")
DAY_NS = 86_400 * 10**9

Factors = tuple[float, float, float]


@dataclass(frozen=True)
class Plant:
    winding_h: float = 1.0
    core_h: float = 8.0
    rated_rise_k: float = 65.0
    """Of a winding over the air around it, with natural cooling."""
    core_rise_k: float = 45.0
    middle: float = 0.92
    """The middle winding's cooling, as a share of an outer one's."""
    thermostat_c: tuple[float, float] | None = None
    """The fans start at the first, and stop at the second."""
    fan_gain: float = 0.9
    room_follows: float = 1.0
    """The share of the seasons and the weather that reaches the room."""
    load: Callable[[float], float] = lambda day: 0.8
    """The daily peak, per unit."""
    night: float = 0.35
    """The load at night, as a share of the peak."""
    unbalance: Factors = (1.0, 1.0, 1.0)
    first_day: float = 0.0
    """Of the year. Winter is at 0."""
    row_s: int = 600
    gaps: float = 0.0
    """The share of the time in which nothing is logged."""
    places: tuple[str, ...] = PLACES
    has_ambient: bool = True
    has_currents: bool = True
    has_fan_signal: bool = False
    cooling: Callable[[float], Factors] = lambda day: (1.0, 1.0, 1.0)
    """Each winding's cooling, as a share of what it should be."""
    fans: Callable[[float], Factors] = lambda day: (1.0, 1.0, 1.0)
    """The same for the fan under each winding."""
    extra_loss: Callable[[float], float] = lambda day: 0.0
    """In the first winding, per unit of its rated loss."""

    def readings(self, days: float, seed: int = 0, asset: str = "T1") -> Iterator[Reading]:
        random, step_s = Random(seed), min(self.row_s, 120)
        step_h = step_s / 3600
        windings, probes, core = [50.0] * 3, [50.0] * 3, 55.0
        weather = swing = 0.0
        fans_on = is_logging = False
        for step in range(int(days * 86_400 / step_s)):
            day = step * step_s / 86_400
            weather += -weather * step_h / 72 + random.gauss(0, 3.5 * sqrt(2 * step_h / 72))
            swing += -swing * step_h / 2 + random.gauss(0, 0.1 * sqrt(step_h))
            daily = -cos(2 * pi * (day - 0.08))
            outside = 15 - 12 * cos(2 * pi * (day + self.first_day) / 365) + 4 * daily + weather
            room = 20 + self.room_follows * (outside - 20)
            load = self.load(day) * max(0, self.night + (1 - self.night) * (1 + daily) / 2 + swing)
            loads = [load * share for share in self.unbalance]
            if self.thermostat_c:
                fans_on = max(probes) > self.thermostat_c[fans_on]
            core_target = room + self.core_rise_k + 0.15 * (sum(windings) / 3 - room)
            core += (core_target - core) * step_h / self.core_h
            air = room + (0.35 if fans_on else 0.5) * (core - room)
            for n, (cooling, fan) in enumerate(zip(self.cooling(day), self.fans(day), strict=True)):
                loss = loads[n] ** 2 * (235 + windings[n]) / 345 + (n == 0) * self.extra_loss(day)
                rise = (windings[n] - air) / self.rated_rise_k
                flow = rise * (abs(rise) ** 0.25 + fans_on * self.fan_gain * fan)
                flow *= cooling * (self.middle if n == 1 else 1)
                flow += 0.1 * (windings[n] - sum(windings) / 3) / self.rated_rise_k
                windings[n] += (loss - flow) * self.rated_rise_k * step_h / self.winding_h
                probes[n] += (windings[n] - probes[n]) * step_s / 240
            if step * step_s % (6 * 3600) == 0:
                is_logging = random.random() >= self.gaps
            if is_logging and step * step_s % self.row_s == 0:
                measured = {
                    p: float(round(c + random.gauss(0, 0.2)))
                    for p, c in zip(PLACES, probes, strict=True)
                }
                currents = {p: RATED_A * k for p, k in zip(PLACES, loads, strict=True)}
                yield Reading(
                    asset,
                    START_NS + step * step_s * 10**9,
                    load_pu=None if self.has_currents else max(loads),
                    temperatures_c={place: measured[place] for place in self.places},
                    ambient_c=round(outside, 1) if self.has_ambient else None,
                    currents_a=currents if self.has_currents else {},
                    fans_on=fans_on if self.has_fan_signal else None,
                )
