"""Keeps bulky bytes that never change in an unnamed temporary file, and so off the heap.

The operating system caches the file while it has memory to spare. It goes with the process.
"""

import os
import tempfile
import weakref
from collections import defaultdict
from contextlib import suppress
from typing import Annotated, SupportsBytes

from pydantic import GetPydanticSchema, PlainSerializer

_LEAST_BYTES = 512
"""Less is not worth a read."""

Offloaded = Annotated[
    SupportsBytes,
    GetPydanticSchema(lambda _, schema: schema(Annotated[bytes, PlainSerializer(bytes, bytes)])),
]
"""A field that holds what `offload` returns, and is stored as the bytes."""


class ScratchFile:
    """Call `keep` from one thread. What it returns may be read from any."""

    def __init__(self) -> None:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        self._descriptor = file.fileno()
        self._end = 0
        self._free: dict[int, list[int]] = defaultdict(list)
        """By their room: where unused spaces start."""

    def keep(self, data: bytes) -> SupportsBytes:
        """Return what `bytes()` turns back into the data. If the disk is full, that is the data."""
        if len(data) >= _LEAST_BYTES:
            space = _Space(self, len(data))
            with suppress(OSError):
                if os.pwrite(self._descriptor, data, space.start) == len(data):
                    return space
        return data

    def allocate(self, size: int) -> int:
        if free := self._free[_room_for(size)]:
            return free.pop()
        start = self._end
        self._end += _room_for(size)
        return start

    def release(self, start: int, size: int) -> None:
        self._free[_room_for(size)].append(start)

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, start)


class _Space:
    __slots__ = ("_file", "_size", "start")

    def __init__(self, file: ScratchFile, size: int) -> None:
        self._file, self._size, self.start = file, size, file.allocate(size)

    def __bytes__(self) -> bytes:
        return self._file.read(self.start, self._size)

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        """A copy must not release the same space again."""
        return bytes, (bytes(self),)

    def __del__(self) -> None:
        self._file.release(self.start, self._size)


def _room_for(size: int) -> int:
    """A power of two, so that a value that grows leaves few spaces behind. The rest is a hole."""
    return 1 << (size - 1).bit_length()


_of_the_process: ScratchFile | None = None


def start_offloading() -> None:
    """Give `offload` a file. It is for a service that holds a fleet, and never forks."""
    global _of_the_process
    _of_the_process = ScratchFile()


def offload(data: bytes) -> SupportsBytes:
    """Return the data, or after `start_offloading` what `bytes()` turns back into it."""
    return _of_the_process.keep(data) if _of_the_process else data
