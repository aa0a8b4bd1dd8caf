"""Opens a baseline that was stored with one table of samples for each kind, under `memories`."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from coilwatch.baseline.commissioning import RunningTime
from coilwatch.baseline.model import POINT_FIELDS
from coilwatch.baseline.observation import LARGEST_VALUE, sensors_of
from coilwatch.baseline.reservoir import CAPACITY, Reservoir
from coilwatch.baseline.samples import Samples
from coilwatch.errors import BadInputError
from coilwatch.signals.sources import Kind

_Value = Annotated[float, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]


class _Sample(BaseModel):
    lot: int = Field(ge=0, lt=2**24)
    conditions: tuple[_Value | None, _Value | None, _Value | None, _Value | None]
    values: tuple[_Value, ...]


class _Memory(BaseModel):
    names: tuple[str, ...]
    started_ns: int
    observations: int = 0
    frozen: bool = False
    samples: list[_Sample] = Field(min_length=1, max_length=CAPACITY)


_MEMORIES = TypeAdapter(dict[Kind, _Memory])


def reservoirs_of(memories: object) -> list[Reservoir]:
    """Split each table by sensor. Raises ValueError, as a validator must."""
    return [
        one for memory in _MEMORIES.validate_python(memories).values() for one in _split(memory)
    ]


def _split(memory: _Memory) -> list[Reservoir]:
    if any(len(sample.values) != len(memory.names) for sample in memory.samples):
        raise ValueError("a sample does not have one value for each indicator")
    try:
        sensors = sensors_of(memory.names)
    except BadInputError as error:
        raise ValueError(str(error)) from error
    priorities = np.array([sample.lot for sample in memory.samples])
    values = np.array([sample.values for sample in memory.samples])
    points = np.full((len(values), POINT_FIELDS), np.nan)
    points[:, :4] = np.array([sample.conditions for sample in memory.samples], float)
    return [
        Reservoir(
            sensor=prefix,
            names=sensor.names,
            samples=Samples.of(
                priorities, np.hstack([points, values[:, [*map(memory.names.index, sensor.names)]]])
            ),
            observations=memory.observations,
            running=RunningTime(None, memory.started_ns),
            frozen=memory.frozen,
        )
        for prefix, sensor in sensors.items()
    ]
