"""What is kept of one source's healthy running: a fair sample of its observations.

The sample is stored and the models are fitted to it on loading, so that any set of conditions can
be served later, whichever of them are being sent at that moment.
"""

from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from coilwatch.baseline.bursts import UltrasoundModel
from coilwatch.baseline.flux import FluxModel
from coilwatch.baseline.hum import HumModel, hum_of
from coilwatch.baseline.quantities import check_complete
from coilwatch.baseline.regression import Floats
from coilwatch.baseline.table import Conditions, columns
from coilwatch.captures import stable_id
from coilwatch.sources import Kind

CAPACITY = 64
LARGEST_VALUE = 1e18

Value = Annotated[float, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]


class Sample(BaseModel):
    model_config = ConfigDict(frozen=True)

    lot: int
    """The lowest lots are kept, which samples a stream of any length evenly."""
    conditions: tuple[Value | None, Value | None, Value | None, Value | None]
    values: tuple[Value, ...]


class Memory(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Kind
    names: tuple[str, ...]
    started_ns: int
    observations: int = Field(default=0, ge=0)
    """Counted only until commissioning has enough."""
    frozen: bool = False
    samples: tuple[Sample, ...] = Field(default=(), max_length=CAPACITY)

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        check_complete(self.kind, self.names)
        if any(len(sample.values) != len(self.names) for sample in self.samples):
            raise ValueError("a sample does not have one value for each indicator")
        if self.frozen and not self.samples:
            raise ValueError("it is frozen with no samples")
        return self

    def __deepcopy__(self, memo: object = None) -> Self:
        """Nothing in it can change, and a copy would have to fit its model again."""
        return self

    def after(self, values: Floats, conditions: Conditions, time_ns: int, enough: int) -> Self:
        """Return the memory with one more observation: the same object if it changes nothing."""
        lot = int(stable_id(time_ns, self.observations)[:8], 16)
        samples = self.samples
        if len(samples) < CAPACITY or lot < samples[-1].lot:
            sample = Sample.model_validate(
                {
                    "lot": lot,
                    "conditions": [None if c is None else _rounded(c) for c in conditions],
                    "values": [_rounded(value) for value in values.tolist()],
                }
            )
            samples = tuple(sorted((*samples, sample), key=lambda kept: kept.lot))[:CAPACITY]
        elif self.observations >= enough:
            return self
        return self._with(samples=samples, observations=self.observations + 1)

    def freeze(self) -> Self:
        return self._with(frozen=True)

    @cached_property
    def load_coverage(self) -> float | None:
        """How far the lowest load lies below the highest, by the best sign of it that there is."""
        if self.kind is Kind.ULTRASOUND:
            return None
        if not self.samples:
            return 0.0
        flux, load = (signs[np.isfinite(signs)] for signs in self._conditions().T[:2])
        if self.kind is Kind.FLUX:
            flux = self._rows()[:, columns(self.names)["level"][0]]
        known = [signs for signs in (load, flux) if 2 * len(signs) > len(self.samples)]
        loads = known[0] if known else np.sqrt(hum_of(self.names, self._rows()))
        low, high = np.quantile(loads, [0.05, 0.95])
        return float(1 - low / high) if high > 0 else 0.0

    @cached_property
    def model(self) -> FluxModel | HumModel | UltrasoundModel:
        if self.kind is Kind.FLUX:
            return FluxModel(self.names, self._rows())
        if self.kind is Kind.VIBRATION:
            return HumModel(self.names, self._rows(), self._conditions())
        return UltrasoundModel(self.names, self._rows())

    def _rows(self) -> Floats:
        return np.array([sample.values for sample in self.samples])

    def _conditions(self) -> Floats:
        return np.array([sample.conditions for sample in self.samples], float)

    def _with(self, **changes: Any) -> Self:
        """Unlike model_copy, this leaves the cached properties behind."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_construct(**(fields | changes))


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
