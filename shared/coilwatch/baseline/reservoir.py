"""What is kept of one sensor's healthy running: a fair sample of its observations.

The sample is stored, and the model is fitted to it on loading, so that a better model needs no
new commissioning.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from math import nan
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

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
from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import describe
from coilwatch.signals.captures import stable_id
from coilwatch.signals.sources import Kind

CAPACITY = 64
MOST_STATES = 8
"""That an operator can add to the one that was commissioned."""

_STATE_CAPACITY = 12


@lru_cache(maxsize=1024)
def _checked(names: tuple[str, ...]) -> tuple[str, ...]:
    """The cache also makes like sensors share one tuple of names."""
    try:
        kinds = {describe(name).kind for name in names}
    except BadInputError as error:
        raise ValueError(str(error)) from error
    if len(kinds) != 1:
        raise ValueError("the indicators are not those of one sensor")
    return names


class Reservoir(BaseModel):
    model_config = ConfigDict(frozen=True)

    sensor: str
    """What the names of its indicators start with, such as `vibration/core/`."""
    names: Annotated[tuple[str, ...], AfterValidator(_checked)]
    samples: Samples = Samples()
    """Each row holds the operating point, then the indicators."""
    observations: int = Field(default=0, ge=0)
    """Counted only until commissioning has enough."""
    running: RunningTime = RunningTime()
    frozen: bool = False
    states: tuple[Samples, ...] = ()
    """Further healthy states, each from an incident that was closed as a false alarm."""
    departed: Mapping[str, Samples] = Field(default_factory=dict)
    """By condition: observations of its latest spell, in case that proves to be such a state."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        needed = (*self.states, *self.departed.values(), *[self.samples] * self.frozen)
        if not all(samples.count for samples in needed):
            raise ValueError("it is frozen with no samples")
        widths = {one.width for one in (self.samples, *needed) if one.count}
        if widths - {POINT_FIELDS + len(self.names)}:
            raise ValueError("a sample does not have one value for each indicator")
        return self

    def __deepcopy__(self, memo: object = None) -> Self:
        """Nothing in it can change, and a copy would have to fit its models again."""
        return self

    @cached_property
    def kind(self) -> Kind:
        return describe(self.names[0]).kind

    @cached_property
    def models(self) -> tuple[Model, ...]:
        fit, main = self.kind.definition.model, Past(self.names, self.samples)
        return fit(main), *(fit(Past(self.names, samples, main)) for samples in self.states)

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
        """Unlike model_copy, this leaves behind what was cached of the old samples."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        new = self.model_construct(**(fields | changes))
        if "models" in self.__dict__ and changes.keys() <= {"departed"}:
            new.__dict__["models"] = self.models
        return new

    @cached_property
    def load_coverage(self) -> float | None:
        """How far the lowest load lies below the highest, by the best sign of it that there is."""
        definition = self.kind.definition
        if not definition.follows_load:
            return None
        if not self.samples.count:
            return 0.0
        past = Past(self.names, self.samples)
        signs = (loads[np.isfinite(loads)] for loads in past.points().T[list(LOAD_SIGNS)])
        # Failing those, its own first peak: at 1f it follows the current, and at 2f its square.
        power = definition.peaks_per_cycle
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
