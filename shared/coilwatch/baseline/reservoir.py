"""What is kept of one sensor's healthy running: a fair sample of its observations.

The sample is stored, and the model is fitted to it on loading, so that a better model needs no
new commissioning.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import nan
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, GetPydanticSchema, NonNegativeInt

from coilwatch.baseline.commissioning import Commissioning, CommissioningProgress, RunningTime
from coilwatch.baseline.model import (
    LOAD_SIGNS,
    POINT_FIELDS,
    Model,
    OperatingPoint,
    Past,
    PastComparison,
    columns,
)
from coilwatch.baseline.samples import Samples
from coilwatch.baseline.summary import Summary, TableColumns, summarise
from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import describe, for_any_channels
from coilwatch.signals.captures import stable_id
from coilwatch.signals.sources import Kind

CAPACITY = 64
MOST_STATES = 8
"""That an operator can add to the one that was commissioned."""

_STATE_CAPACITY = 12


@for_any_channels
def _kinds(names: tuple[str, ...]) -> set[Kind]:
    return {describe(name).kind for name in names}


@lru_cache(maxsize=1024)
def _checked(names: tuple[str, ...]) -> tuple[str, ...]:
    """The cache also makes like sensors share one tuple of names."""
    try:
        kinds = _kinds(names)
    except BadInputError as error:
        raise ValueError(str(error)) from error
    if len(kinds) != 1:
        raise ValueError("the indicators are not those of one sensor")
    return names


@dataclass(slots=True)
class _Derived:
    """What follows from a reservoir's samples, each made on first use."""

    kind: Kind
    models: tuple[Model, ...] = ()
    summary: Summary | None = None
    load_coverage: float | None = None


_NOT_STORED = GetPydanticSchema(lambda _, schema_of: schema_of(Any))


@dataclass(frozen=True, slots=True)
class Reservoir:
    sensor: str
    """What the names of its indicators start with, such as `vibration/core/`."""
    names: tuple[str, ...]
    samples: Samples = field(default_factory=Samples)
    """Each row holds the operating point, then the indicators."""
    observations: NonNegativeInt = 0
    """Counted only until commissioning has enough."""
    running: RunningTime = field(default_factory=RunningTime)
    frozen: bool = False
    states: tuple[Samples, ...] = ()
    """Further healthy states, each from an incident that was closed as a false alarm."""
    departed: Mapping[str, Samples] = field(default_factory=dict)
    """By condition: observations of its latest spell, in case that proves to be such a state."""
    _derived: Annotated[_Derived, _NOT_STORED, Field(exclude=True)] = field(
        init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        needed = (*self.states, *self.departed.values(), *[self.samples] * self.frozen)
        if not all(samples.count for samples in needed):
            raise ValueError("it is frozen with no samples")
        widths = {one.width for one in (self.samples, *needed) if one.count}
        if widths - {POINT_FIELDS + len(self.names)}:
            raise ValueError("a sample does not have one value for each indicator")
        object.__setattr__(self, "names", _checked(tuple(self.names)))
        object.__setattr__(self, "_derived", _Derived(describe(self.names[0]).kind))

    def __deepcopy__(self, memo: object = None) -> Self:
        """Nothing in it can change, and a copy would have to fit its models again."""
        return self

    @property
    def kind(self) -> Kind:
        return self._derived.kind

    @property
    def models(self) -> tuple[Model, ...]:
        derived = self._derived
        if not derived.models:
            fit, main = self.kind.definition.model, Past(self.names, self.samples)
            added = (fit(Past(self.names, samples, main)) for samples in self.states)
            derived.models = fit(main), *added
        return derived.models

    def summary(self, columns: TableColumns) -> Summary:
        """Summarise every healthy state together."""
        derived = self._derived
        if derived.summary is None or derived.summary.columns != columns:
            pasts = [Past(self.names, one) for one in (self.samples, *self.states)]
            derived.summary = summarise(self.kind, self.sensor, pasts, columns)
        return derived.summary

    def compare(self, indicators: Mapping[str, float], point: OperatingPoint) -> PastComparison:
        """Return the comparison with the healthy state that fits best."""
        each = [model.compare(indicators, point) for model in self.models]
        return min(each, key=_misfit) if self.states else each[0]

    def learning(
        self,
        indicators: Mapping[str, float],
        point: OperatingPoint,
        time_ns: int,
        commissioning: Commissioning,
    ) -> Self:
        """Return the reservoir after one more observation: the same object if nothing changes."""
        priority = _priority(time_ns, self.observations)
        samples = self.samples.offered(self._row(indicators, point), priority, CAPACITY)
        running = self.running.at(time_ns, commissioning)
        is_counted = self.observations < commissioning.observations
        if samples is self.samples and running is self.running and not is_counted:
            return self
        return self.replace(samples=samples, running=running, observations=self.observations + 1)

    def progress(self, commissioning: Commissioning) -> CommissioningProgress:
        if self.frozen:
            return CommissioningProgress(1.0)
        elapsed_s = (self.running.elapsed_ns or 0) / 1e9
        return commissioning.progress(elapsed_s, self.observations, self.load_coverage)

    def departing(
        self, condition: str, indicators: Mapping[str, float], point: OperatingPoint, time_ns: int
    ) -> Self:
        """Return the reservoir with an observation that shows a condition, if it is sampled."""
        before = self.departed.get(condition, Samples())
        after = before.offered(self._row(indicators, point), _priority(time_ns), _STATE_CAPACITY)
        if after is before or not all(name in indicators for name in self.names):
            return self
        return self.replace(departed={**self.departed, condition: after})

    def replace(self, **changes: Any) -> Self:
        """What was derived is kept, unless the samples or the states change."""
        new = replace(self, **changes)
        if new.samples is self.samples and new.states is self.states:
            object.__setattr__(new, "_derived", self._derived)
        return new

    @property
    def load_coverage(self) -> float | None:
        """How far the lowest load lies below the highest, by the best sign of it that there is."""
        derived = self._derived
        if derived.load_coverage is None and self.kind.definition.follows_load:
            derived.load_coverage = self._measure_coverage() if self.samples.count else 0.0
        return derived.load_coverage

    def _measure_coverage(self) -> float:
        past = Past(self.names, self.samples)
        signs = (loads[np.isfinite(loads)] for loads in past.points().T[list(LOAD_SIGNS)])
        # Failing those, its own first peak: at 1f it follows the current, and at 2f its square.
        power = self.kind.definition.peaks_per_cycle
        own = past.rows()[:, columns(self.names)[f"{power}f"]].mean(axis=1) ** (1 / power)
        loads = next((loads for loads in signs if 2 * len(loads) > self.samples.count), own)
        low, high = np.quantile(loads, [0.05, 0.95])
        return float(1 - low / high) if high > 0 else 0.0

    def _row(self, indicators: Mapping[str, float], point: OperatingPoint) -> list[float]:
        return [*point, *(indicators.get(name, nan) for name in self.names)]


def _priority(*seed: int) -> int:
    return int(stable_id(*seed)[:6], 16)


def _misfit(comparison: PastComparison) -> tuple[bool, float, int]:
    deviations = comparison.deviations
    size = max((abs(one.total) + abs(one.unexplained) for one in deviations), default=0.0)
    return not deviations and bool(comparison.undecided), size, len(comparison.advisories)
