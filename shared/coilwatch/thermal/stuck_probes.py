"""Finds a probe that repeats one value while the winding's temperature must have moved."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from coilwatch.thermal.findings import HeatSign, ThermalFinding
from coilwatch.thermal.phases import Phases
from coilwatch.thermal.sampling import Sample

_DOUBTFUL_K = 4.0
"""Less than the least tolerance, so a stuck probe is left out before it can look hot."""
_STUCK_K = 12.0
"""Well above a relay's rounding and a historian's dead band."""
_STUCK_H = 6.0


@dataclass(slots=True)
class _Run:
    """A stretch of equal values."""

    value_c: float
    hours: float = 0.0
    ranges_c: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Of the `model`'s value, and of the other `phases`' mean, meanwhile."""
    stuck: ThermalFinding | None = None

    def extend(self, reference: str, degrees: float) -> None:
        least, most = self.ranges_c.get(reference, (degrees, degrees))
        self.ranges_c[reference] = min(least, degrees), max(most, degrees)

    @property
    def should_have_moved_k(self) -> float:
        """Both references must agree, unless one is flat too, as when a whole relay hangs."""
        return min(
            (most - least for least, most in self.ranges_c.values() if most > least), default=0
        )


@dataclass(slots=True)
class StuckProbes:
    runs: dict[str, _Run] = field(default_factory=dict)

    def moving(
        self,
        sample: Sample,
        hours: float,
        expected_c: Mapping[str, float],
        groups: tuple[Phases, ...],
    ) -> dict[str, float]:
        """Take a sample, and return its temperatures without those that may be stuck."""
        measured, runs, moving = sample.temperatures_c, {}, {}
        for place, degrees in measured.items():
            run = self.runs.get(place)
            if run is None or run.value_c != degrees:
                runs[place], moving[place] = _Run(degrees), degrees
                continue
            runs[place] = run
            run.hours += hours
            if place in expected_c:
                run.extend("model", expected_c[place])
            for phases in groups:
                if place in phases:
                    run.extend("phases", (sum(measured[p] for p in phases) - degrees) / 2)
            moved_k = run.should_have_moved_k
            if moved_k < _DOUBTFUL_K:
                moving[place] = degrees
            elif moved_k >= _STUCK_K and run.hours >= _STUCK_H and not run.stuck:
                expected = expected_c.get(place, degrees)
                run.stuck = ThermalFinding(
                    HeatSign.STUCK, place, sample.time_ns, degrees, expected, _STUCK_K
                )
        self.runs = runs
        return moving

    @property
    def findings(self) -> list[ThermalFinding]:
        return [run.stuck for run in self.runs.values() if run.stuck]
