"""What is kept of one source's healthy running: a fair sample of its observations.

The sample is stored and the models are fitted to it on loading, so that any set of conditions can
be served later, whichever of them are being sent at that moment.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from coilwatch.baseline.bursts import UltrasoundModel
from coilwatch.baseline.flux import FluxModel
from coilwatch.baseline.hum import HumModel, hum_of
from coilwatch.baseline.regression import Floats
from coilwatch.baseline.table import TINY, OperatingPoint, Row, columns
from coilwatch.features.catalogue import check_complete
from coilwatch.signals.captures import stable_id
from coilwatch.signals.sources import Kind

CAPACITY = 64
LARGEST_VALUE = 1e18
_VALUES = 1 + len(OperatingPoint._fields)
"""The column at which the values of a sample start."""

Value = Annotated[float, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]


class Sample(BaseModel):
    """One observation, as it is stored."""

    lot: int = Field(ge=0, lt=2**24)
    """The lowest lots are kept, which samples a stream of any length evenly."""
    conditions: tuple[Value | None, Value | None, Value | None, Value | None]
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Samples:
    """Rows of a lot, the conditions and the values. As objects they would be ten times the size."""

    packed: bytes = b""
    count: int = 0

    @classmethod
    def of(cls, table: Floats) -> "Samples":
        return cls(table.astype(np.float32).tobytes(), len(table))

    @property
    def table(self) -> Floats:
        values = np.frombuffer(self.packed, np.float32).astype(float)
        return values.reshape(self.count, -1 if self.count else 0)


def _pack(stored: object) -> Samples:
    rows = [[one.lot, *one.conditions, *one.values] for one in _STORED.validate_python(stored)]
    if len(set(map(len, rows))) > 1:
        raise ValueError("the samples differ in their number of values")
    return Samples.of(np.array(rows, float))


def _unpack(samples: Samples) -> list[dict[str, object]]:
    table = samples.table
    table[:, 1:] = _four_digits(table[:, 1:])
    return [
        {
            "lot": int(row[0]),
            "conditions": [None if isnan(value) else value for value in row[1:_VALUES]],
            "values": row[_VALUES:],
        }
        for row in table.tolist()
    ]


def _four_digits(values: Floats) -> Floats:
    """Whole powers of ten keep the result the float that is written with those digits."""
    places = 3 - np.floor(np.log10(np.fmax(np.abs(values), TINY)))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    rounded: Floats = np.rint(values * up / down) * down / up
    return rounded


_STORED: TypeAdapter[list[Sample]] = TypeAdapter(
    Annotated[list[Sample], Field(max_length=CAPACITY)]
)


class Reservoir(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Kind
    names: tuple[str, ...]
    started_ns: int
    observations: int = Field(default=0, ge=0)
    """Counted only until commissioning has enough."""
    frozen: bool = False
    samples: Annotated[Samples, PlainValidator(_pack), PlainSerializer(_unpack)] = Samples()

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        check_complete(self.kind, self.names)
        if self.samples.count and self._rows().shape[1] != len(self.names):
            raise ValueError("a sample does not have one value for each indicator")
        if self.frozen and not self.samples.count:
            raise ValueError("it is frozen with no samples")
        return self

    def __deepcopy__(self, memo: object = None) -> Self:
        """Nothing in it can change, and a copy would have to fit its model again."""
        return self

    def after(self, values: Row, conditions: OperatingPoint, time_ns: int, enough: int) -> Self:
        """Return the memory with one more observation: the same object if it changes nothing."""
        lot = int(stable_id(time_ns, self.observations)[:6], 16)
        samples = self.samples
        if samples.count < CAPACITY or lot < samples.table[-1, 0]:
            seen = _four_digits(np.array([*conditions, *values], float))
            table = np.vstack([*samples.table, [lot, *seen]])
            samples = Samples.of(table[np.argsort(table[:, 0], kind="stable")[:CAPACITY]])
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
        if not self.samples.count:
            return 0.0
        flux, load = (signs[np.isfinite(signs)] for signs in self._conditions().T[:2])
        if self.kind is Kind.FLUX:
            flux = self._rows()[:, columns(self.names)["level"][0]]
        known = [signs for signs in (load, flux) if 2 * len(signs) > self.samples.count]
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
        return self.samples.table[:, _VALUES:]

    def _conditions(self) -> Floats:
        return self.samples.table[:, 1:_VALUES]

    def _with(self, **changes: Any) -> Self:
        """Unlike model_copy, this leaves the cached properties behind."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_construct(**(fields | changes))
