"""A table of observations that is small enough to keep for every sensor of a fleet."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, with_config

from coilwatch.baseline.regression import Floats
from coilwatch.storage.scratch import Offloaded, offload

_LARGEST_HALF = float(np.finfo(np.float16).max)
_LARGEST_EXPONENT = 60


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class Samples:
    """Rows in half precision, over a power of two for each column: three digits in two bytes."""

    priorities: bytes = b""
    """A little-endian uint32 for each row, in rising order."""
    exponents: bytes = b""
    """An int8 for each column."""
    mantissas: Offloaded = b""
    """Little-endian float16, row by row."""

    def __post_init__(self) -> None:
        mantissas = bytes(self.mantissas)
        if len(self.priorities) % 4 or len(mantissas) != 2 * self.count * self.width:
            raise ValueError("the samples do not fill their table")
        object.__setattr__(self, "mantissas", offload(mantissas))

    @classmethod
    def of(cls, priorities: NDArray[np.integer], table: Floats) -> Self:
        typical = np.sort(np.fmax(np.abs(table), 0), axis=0)[len(table) // 2]
        exponents = np.frexp(typical)[1].clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        mantissas = np.ldexp(table, -exponents).clip(-_LARGEST_HALF, _LARGEST_HALF)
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
        mantissas = np.ndarray((self.count, self.width), "<f2", bytes(self.mantissas))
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
        return self.of(priorities[kept], np.append(self.table(), row).reshape(-1, len(row))[kept])
