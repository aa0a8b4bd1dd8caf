"""When an excess of temperature has lasted long enough to be a finding, and when it has gone."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from coilwatch.thermal.checks import Check
from coilwatch.thermal.findings import HeatSign, ThermalFinding
from coilwatch.thermal.sampling import Sample

_RAISES_AT_H = {
    HeatSign.ALL_HOT: 6.0,
    HeatSign.ONE_HOT: 6.0,
    HeatSign.LOPSIDED: 6.0,
    HeatSign.UNEVEN: 48.0,
    HeatSign.COOLER: 24.0,
}
"""An alarm waits out the slowest winding's time constant; the advisory and relearning, days."""
_FASTEST = 3.0
"""An hour counts for at most this many, so that a wild value is not an alarm."""
_CLEARS_AFTER_H = 48.0
"""Two daily cycles of load without the sign."""
_HOLDS_ABOVE = 0.5
"""Of the tolerance. An excess that lingers just below it is not a repair."""
_FAST_CLEARS_AFTER_H = 6.0
_COMPARABLE_HEAT = 0.8
_LIGHT_LOAD_WEIGHT = 0.02
"""A failed fan shows only under load, so a lightly loaded hour says almost nothing."""
_UNKNOWN_LOAD_WEIGHT = 0.1
"""With no meter, three weeks are taken to hold some heavy load."""
_OF_ALL_PROBES = frozenset({HeatSign.ALL_HOT, HeatSign.COOLER})


@dataclass(slots=True)
class Cusum:
    """Page's cumulative sum, in hours. An hour at twice the tolerance adds one; an hour with no
    excess, at a load like that at which the sign showed, takes one away."""

    worst: ThermalFinding
    hours: float = 0.0
    heat: float = 0.0
    """The mean squared load at which the sign showed, or 0 if no load is measured."""
    is_present: bool = False

    def add(self, ratio: float, hours: float, heat: float) -> None:
        """Count `hours` during which the excess was `ratio` times its tolerance."""
        if (raises_at_h := _RAISES_AT_H.get(self.worst.sign)) is None:
            self._add_fast(ratio, hours)
            return
        if self.is_present and _HOLDS_ABOVE < ratio <= 1:
            return
        change = max(-1.0, min(_FASTEST, ratio - 1)) * hours
        if change > 0:
            self.heat += (heat - self.heat) * change / (self.hours + change)
        elif heat < _COMPARABLE_HEAT * self.heat:
            change *= _LIGHT_LOAD_WEIGHT
        elif self.is_present and not self.heat:
            change *= _UNKNOWN_LOAD_WEIGHT
        self.hours = min(_CLEARS_AFTER_H, self.hours + change)
        if self.hours >= raises_at_h and not self.is_present:
            self.is_present, self.hours = True, _CLEARS_AFTER_H

    def _add_fast(self, ratio: float, hours: float) -> None:
        """A fast rise cannot wait. Two samples running rule out a glitch."""
        if ratio > 1:
            self.is_present, self.hours = self.hours > 0, _FAST_CLEARS_AFTER_H
        else:
            self.hours = self.hours - hours if self.is_present else 0.0


@dataclass(slots=True)
class LastingSigns:
    cusums: dict[HeatSign, dict[str, Cusum]] = field(default_factory=dict)
    """By sign, then by place. One that has run down to nothing is dropped."""

    def count(
        self, checks: Iterable[Check], sample: Sample, hours: float, heat: float, sensitivity: float
    ) -> None:
        for sign, place, excess_k, tolerance_k in checks:
            ratio = excess_k * sensitivity / tolerance_k
            if ratio <= 1 and sign not in self.cusums:
                continue
            key = "" if sign in _OF_ALL_PROBES else place
            cusum = self.cusums.get(sign, {}).get(key)
            if sign is HeatSign.UNEVEN and self._is_in_alarm(place):
                self._drop(sign, key)
                continue
            if ratio > 1 and (cusum is None or excess_k > cusum.worst.excess_k):
                degrees = sample.temperatures_c[place]
                worst = ThermalFinding(
                    sign, place, sample.time_ns, degrees, degrees - excess_k, tolerance_k
                )
                cusum = self.cusums.setdefault(sign, {}).setdefault(key, Cusum(worst))
                cusum.worst = worst
            if cusum:
                cusum.add(ratio, hours, heat)
                if cusum.hours <= 0:
                    self._drop(sign, key)

    def forget(self, *signs: HeatSign) -> None:
        for sign in signs:
            self.cusums.pop(sign, None)

    def is_showing(self, sign: HeatSign) -> bool:
        return sign in self.cusums

    def is_present(self, sign: HeatSign) -> bool:
        return sign in self.cusums and any(c.is_present for c in self.cusums[sign].values())

    @property
    def findings(self) -> list[ThermalFinding]:
        return [cusum.worst for cusum in self._of_faults() if cusum.is_present]

    @property
    def is_doubtful(self) -> bool:
        """The sign of an alarm has lasted an hour at twice its tolerance, or the like."""
        return any(c.hours >= 1 and c.worst.sign is not HeatSign.UNEVEN for c in self._of_faults())

    def _of_faults(self) -> list[Cusum]:
        by_sign = self.cusums.items()
        return [
            c for sign, places in by_sign if sign is not HeatSign.COOLER for c in places.values()
        ]

    def _is_in_alarm(self, place: str) -> bool:
        """The alarm for a hot winding stands for its advisory too."""
        cusums = (
            self.cusums.get(sign, {}).get(place) for sign in (HeatSign.LOPSIDED, HeatSign.ONE_HOT)
        )
        return any(cusum and cusum.is_present for cusum in cusums)

    def _drop(self, sign: HeatSign, key: str) -> None:
        if (places := self.cusums.get(sign)) and places.pop(key, None) and not places:
            del self.cusums[sign]
