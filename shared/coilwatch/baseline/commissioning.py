"""When a baseline has seen enough of an asset to judge it."""

from dataclasses import dataclass
from math import isfinite

from coilwatch.errors import BadInputError

DAY_S = 86_400.0
FEWEST_OBSERVATIONS = 3
"""With fewer there is no scatter to speak of."""


@dataclass(frozen=True)
class Progress:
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

    def progress(self, elapsed_s: float, observations: int, coverage: float | None) -> Progress:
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
        return Progress(min(shares), "; ".join(awaited))


def _in_words(seconds: float) -> str:
    for unit, length_s in (("days", DAY_S), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:.0f} {unit}"
    return f"{seconds:.0f} s"
