"""When a baseline has seen enough of an asset to judge it."""

from dataclasses import dataclass
from math import isfinite
from typing import Self

from coilwatch.errors import BadInputError

DAY_S = 86_400.0
FEWEST_OBSERVATIONS = 3
"""With fewer there is no scatter to speak of."""

_STEPS = 500
_LONGEST_GAP_NS = 25 * 3_600 * 10**9
"""A sensor that reports daily is still watched all the time."""


@dataclass(frozen=True)
class CommissioningProgress:
    share: float
    """From 0 to 1, at which the baseline is frozen."""
    awaited: str = ""


@dataclass(frozen=True)
class Commissioning:
    duration_s: float = 14 * DAY_S
    """Two weeks hold two rounds of working days and weekends."""
    observations: int = 200
    load_coverage: float = 0.3
    """How far the lowest load seen must lie below the highest, as a share of the highest."""
    patience: float = 2.0
    """After this many durations, a unit whose load never varies is taken as it is."""

    def __post_init__(self) -> None:
        if not (isfinite(self.duration_s) and self.duration_s >= 0):
            raise BadInputError(f"commissioning lasts {self.duration_s:g} s; give 0 s or more")
        if self.observations < FEWEST_OBSERVATIONS:
            raise BadInputError(
                f"commissioning takes {self.observations} observations; "
                f"give {FEWEST_OBSERVATIONS} or more"
            )
        if not 0 <= self.load_coverage < 1:
            raise BadInputError(
                f"the load coverage is {self.load_coverage:g}; give a share from 0 to below 1"
            )
        if not (isfinite(self.patience) and self.patience >= 1):
            raise BadInputError(f"the patience is {self.patience:g} durations; give 1 or more")

    def progress(
        self, elapsed_s: float, observations: int, coverage: float | None
    ) -> CommissioningProgress:
        """Return the least of the three shares. `coverage` is None if load does not matter."""
        shares, awaited = [1.0], []
        if elapsed_s < self.duration_s:
            shares.append(elapsed_s / self.duration_s)
            awaited.append(f"{_in_words(self.duration_s - elapsed_s)} more of running")
        if observations < self.observations:
            shares.append(observations / self.observations)
            awaited.append(f"{self.observations - observations} more observations")
        longest_s = self.patience * self.duration_s
        if coverage is not None and coverage < self.load_coverage and elapsed_s < longest_s:
            shares.append(max(coverage / self.load_coverage, elapsed_s / longest_s))
            awaited.append(
                f"a load range of {self.load_coverage:.0%} ({coverage:.0%} seen), "
                f"for at most {_in_words(longest_s - elapsed_s)}"
            )
        return CommissioningProgress(min(shares), "; ".join(awaited))


@dataclass(frozen=True, slots=True)
class RunningTime:
    """How long a sensor has been observed, by a clock that may jump either way."""

    elapsed_ns: int | None = 0
    """None if only `counted_ns`, its first observation, is known."""
    counted_ns: int | None = None
    """The time up to which it has been counted."""
    latest_ns: int = 0

    def at(self, time_ns: int, commissioning: Commissioning) -> Self:
        """Count up to a time. Return this same object until there is enough to be worth storing."""
        duration_ns = round(commissioning.duration_s * 1e9)
        gap_ns = 0 if self.counted_ns is None else time_ns - self.counted_ns
        if self.elapsed_ns is None:
            gap_ns = gap_ns if 0 < gap_ns <= commissioning.patience * duration_ns else 0
        elif self.counted_ns is not None and abs(gap_ns) <= duration_ns / _STEPS:
            return self
        elif gap_ns > max(duration_ns / 14, _LONGEST_GAP_NS):
            # A silence, or a clock that was set. It counts as one observation's share, and once.
            gap_ns = min(duration_ns // commissioning.observations, time_ns - self.latest_ns)
        elapsed_ns = (self.elapsed_ns or 0) + max(gap_ns, 0)
        return type(self)(elapsed_ns, time_ns, max(self.latest_ns, time_ns))


def _in_words(seconds: float) -> str:
    for unit, length_s in (("days", DAY_S), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:.0f} {unit}"
    return f"{seconds:.0f} s"
