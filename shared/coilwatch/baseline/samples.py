"""A table of observations that is small enough to keep for every sensor of a fleet."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, model_validator

from coilwatch.baseline.regression import Floats

_LARGEST_HALF = float(np.finfo(np.float16).max)
_LARGEST_EXPONENT = 60


class Samples(BaseModel):
    """Rows in half precision, over a power of two for each column: three digits in two bytes."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    priorities: bytes = b""
    """A little-endian uint32 for each row, in rising order."""
    exponents: bytes = b""
    """An int8 for each column."""
    mantissas: bytes = b""
    """Little-endian float16, row by row."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if len(self.priorities) % 4 or len(self.mantissas) != 2 * self.count * self.width:
            raise ValueError("the samples do not fill their table")
        return self

    @classmethod
    def of(cls, priorities: NDArray[np.integer], table: Floats) -> Self:
        typical = np.sort(np.abs(np.nan_to_num(table)), axis=0)[len(table) // 2]
        exponents = np.clip(np.frexp(typical)[1], -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        mantissas = np.clip(np.ldexp(table, -exponents), -_LARGEST_HALF, _LARGEST_HALF)
        return cls(
            priorities=priorities.astype("<u4").tobytes(),
            exponents=exponents.astype(np.int8).tobytes(),
            mantissas=mantissas.astype("<f2").tobytes(),
        )

    @property
    def count(self) -> int:
        return len(self.priorities) // 4

    @property
    def width(self) -> int:
        return len(self.exponents)

    def table(self, rows: NDArray[np.intp] | slice = slice(None)) -> Floats:
        mantissas = np.frombuffer(self.mantissas, "<f2").reshape(self.count, self.width)
        table: Floats = np.ldexp(
            mantissas[rows].astype(float), np.frombuffer(self.exponents, np.int8)
        )
        return table

    def offered(self, row: list[float], priority: int, capacity: int) -> Self:
        """Reservoir sampling: keep the rows with the lowest random priority.

        Return this same object if the row is not kept.
        """
        priorities = np.frombuffer(self.priorities, "<u4")
        if self.count >= capacity and priority >= priorities[-1]:
            return self
        priorities = np.append(priorities, priority)
        kept = np.argsort(priorities, kind="stable")[:capacity]
        return self.of(priorities[kept], np.vstack([*self.table(), row])[kept])
