"""Faults of the probes, the ambient sensor and the meter that would pass for a hot winding."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from coilwatch.thermal.findings import HeatSign, ThermalFinding
from coilwatch.thermal.model import ASSUMED_AMBIENT_C
from coilwatch.thermal.phases import Phases
from coilwatch.thermal.sampling import Loads, Sample

_AMBIENT_JUMP_K = 10.0
"""More than air changes between two samples."""
_LOOSE_SHARE, _SEATED_SHARE = 0.4, 0.7
"""Of the cooler other phase's rise. The core warms all three windings, whatever their fans do."""
_LEAST_RISE_K = 20.0
_LEAST_HEAT_SHARE = 0.5
_LOOSE_H = 6.0


@dataclass(slots=True)
class AmbientCheck:
    """A failed sensor jumps to zero or to the end of its range, and stays there."""

    last_c: float | None = None
    has_jumped: bool = False

    def believed(self, degrees: float | None) -> float | None:
        if degrees is None:
            return None
        if self.last_c is not None and degrees != self.last_c:
            self.has_jumped = abs(degrees - self.last_c) >= _AMBIENT_JUMP_K
        self.last_c = degrees
        return None if self.has_jumped else degrees


def may_be_stale(loads: Loads | None, earlier: Loads | None) -> bool:
    """A meter that is cut off is logged as zero, or as its last value."""
    return loads is not None and (loads == earlier or 0 in loads)


@dataclass(slots=True)
class LooseProbes:
    """Finds a probe that is too cool to be in its winding, as when it has fallen out."""

    hours: dict[str, float] = field(default_factory=dict)
    """By place: how long it has been so."""
    found: dict[str, ThermalFinding] = field(default_factory=dict)

    def check(self, phases: Phases, sample: Sample, hours: float, heats: Loads | None) -> None:
        measured: Mapping[str, float] = sample.temperatures_c
        ambient_c = ASSUMED_AMBIENT_C if sample.ambient_c is None else sample.ambient_c
        rises_k = [measured[place] - ambient_c for place in phases]
        least_k, others_k, _ = sorted(rises_k)
        if others_k < _LEAST_RISE_K or (not self.hours and least_k >= _LOOSE_SHARE * others_k):
            return
        for at, place in enumerate(phases):
            share = _SEATED_SHARE if place in self.hours else _LOOSE_SHARE
            is_loaded = heats is None or heats[at] >= _LEAST_HEAT_SHARE * max(heats)
            if rises_k[at] >= share * others_k:
                self.hours.pop(place, None)
                self.found.pop(place, None)
            elif is_loaded:
                self.hours[place] = self.hours.get(place, 0.0) + hours
                if self.hours[place] >= _LOOSE_H and place not in self.found:
                    values = measured[place], ambient_c + others_k, (1 - _LOOSE_SHARE) * others_k
                    self.found[place] = ThermalFinding(
                        HeatSign.LOOSE, place, sample.time_ns, *values
                    )
