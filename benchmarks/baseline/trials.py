"""A trial: one unit's healthy past, and cases to judge by it. Every detector gets the same."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording
from coilwatch_lab.caching import cached_json, code_key

Scores = dict[str, dict[str, float]]
"""By detector, and then by case. A detector's own threshold is at 1."""
VOTES = 5
"""An alarm takes a majority of so many captures in a row, as in the alerting service."""


@dataclass(frozen=True)
class SensorBurst:
    recording: Recording
    reading: Reading | None = None
    """As the site's instruments give it. A file has none, and no time."""


@dataclass(frozen=True)
class UnitTrial:
    past: Sequence[SensorBurst]
    cases: Mapping[str, Sequence[SensorBurst]]
    """Each starts again from the baseline that the past left."""

    @cached_property
    def is_files(self) -> bool:
        """Whether it is for `learn` and `diagnose`, with one recording in each case."""
        return self.past[0].reading is None


class Detector(Protocol):
    @property
    def key(self) -> str:
        """Differs whenever the scores might: it names the detector and digests its code."""

    def score(self, trial: UnitTrial) -> Scores:
        """Learn from the past alone, and score each case. It may give several variants."""


@dataclass(frozen=True)
class Bench:
    detectors: Sequence[Detector]
    cache: Path

    def score(self, make: Callable[..., UnitTrial], *arguments: object) -> Scores:
        """Return every detector's scores on `make(*arguments)`, which runs only if one is new."""
        trial = lru_cache(lambda: make(*arguments))
        inputs = (
            make.__name__,
            arguments,
            code_key("benchmarks.baseline", "coilwatch_lab.simulator"),
        )

        def kept(detector: Detector) -> Scores:
            key = inputs, detector.key
            scores: Scores = cached_json(self.cache, key, lambda: detector.score(trial()))
            return scores

        return {name: cases for one in self.detectors for name, cases in kept(one).items()}


def lasting(scores: Sequence[float]) -> float:
    """Return the highest score that a majority of VOTES in a row reach."""
    runs = np.lib.stride_tricks.sliding_window_view(scores, min(VOTES, len(scores)))
    return float(np.quantile(runs, 0.5, axis=1, method="lower").max())
