"""The records of one partition that have been fetched, and wait for their batch."""

import asyncio
from contextlib import suppress

from coilwatch.schema.records import Record

_BATCH_BYTES = 3 * 2**20


class Inbox:
    def __init__(self, batch: int) -> None:
        self.next_offset = 0
        self.is_closed = False
        self._batch = batch
        self._records: list[Record] = []
        self._bytes = 0
        self._arrived = asyncio.Event()
        self._has_room = asyncio.Event()

    async def put(self, record: Record) -> None:
        """Queue a record, waiting while a whole batch is queued."""
        while (
            len(self._records) >= self._batch or self._bytes >= _BATCH_BYTES
        ) and not self.is_closed:
            self._has_room.clear()
            await self._has_room.wait()
        # Faust may seek back to the committed offset while a rebalance settles.
        if record.offset >= self.next_offset:
            self.next_offset = record.offset + 1
            self._records.append(record)
            self._bytes += len(record.value)
            self._arrived.set()

    async def take(self, within_s: float) -> list[Record]:
        """Return all that is queued, waiting that long if nothing is."""
        if not (self._records or self.is_closed):
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(within_s):
                    await self._arrived.wait()
        records, self._records, self._bytes = self._records, [], 0
        self._has_room.set()
        return records

    def close(self) -> None:
        self.is_closed = True
        self._arrived.set()
        self._has_room.set()
