"""Splits what aiokafka fetches into batches, and checks each with the processor's own CRC-32C.

aiokafka's check is in software, and costs a tenth of windowing's time.
"""

import struct
from typing import Any

from aiokafka.errors import CorruptRecordException
from aiokafka.record.memory_records import MemoryRecords
from crc32c import crc32c

_HEADER = struct.Struct(">8xi4xbI")
"""A batch's length, its format and its checksum, which covers all that follows it."""
_UNCOUNTED_BYTES = 12
"""The length leaves out itself, and the offset before it."""
_FORMAT = 2


class CheckedBatches:
    """Stands in for `MemoryRecords` in a consumer that has `check_crcs` off."""

    def __init__(self, fetched: bytes) -> None:
        self._fetched, self._start = memoryview(fetched), 0
        self._batches = batches = MemoryRecords(fetched)
        self.has_next, self.size_in_bytes = batches.has_next, batches.size_in_bytes

    def next_batch(self) -> Any:
        if (batch := self._batches.next_batch()) is None:
            return None
        length, form, checksum = _HEADER.unpack_from(self._fetched, self._start)
        end = self._start + _UNCOUNTED_BYTES + length
        covered, self._start = self._fetched[self._start + _HEADER.size : end], end
        if not (crc32c(covered) == checksum if form == _FORMAT else batch.validate_crc()):
            raise CorruptRecordException("a batch does not match its checksum")
        return batch
