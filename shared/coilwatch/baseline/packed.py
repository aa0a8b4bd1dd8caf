"""The arrays of a fitted model as one run of bytes, which a service can offload."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from coilwatch.storage.scratch import offload

_Arrays = tuple[NDArray[Any], ...]


class PackedArrays:
    __slots__ = ("_bytes", "_record")

    def __init__(self, *arrays: NDArray[Any]) -> None:
        self._record = _record(*((one.dtype, one.shape) for one in arrays))
        self._bytes = offload(np.array(arrays, self._record).tobytes())

    def unpack(self) -> _Arrays:
        """Return the arrays as they were given, but read-only."""
        record = np.frombuffer(bytes(self._bytes), self._record)
        return cast(_Arrays, record.item())

    @staticmethod
    def stack(alike: Sequence["PackedArrays"]) -> _Arrays:
        """Unpack many of the same shapes at once. Each array gains a first axis."""
        records = np.frombuffer(b"".join([bytes(one._bytes) for one in alike]), alike[0]._record)
        return tuple(records[name] for name in records.dtype.names or ())


@lru_cache(maxsize=1024)
def _record(*forms: tuple[np.dtype[Any], tuple[int, ...]]) -> np.dtype[np.void]:
    return np.dtype([(f"f{place}", *form) for place, form in enumerate(forms)], align=True)
