"""The records of one partition that have been fetched, and wait for their batch."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from coilwatch.schema.records import Record

_FULL_BYTES = 2**20


class Inbox:
    def __init__(self, batch: int) -> None:
        self.next_offset = 0
        self.is_closed = False
        self._batch = batch
        self._records: list[Record] = []
        self._arrived = asyncio.Event()
        self._taken = asyncio.Event()

    async def wait_for_room(self) -> None:
        while self._is_full and not self.is_closed:
            self._taken.clear()
            await self._taken.wait()

    def put(self, records: Sequence[Record]) -> None:
        """Queue all of a fetch, since a part that was left over would cost a batch of its own."""
        # Faust may seek back to the committed offset while a rebalance settles.
        if new := [record for record in records if record.offset >= self.next_offset]:
            self.next_offset = new[-1].offset + 1
            self._records += new
            self._arrived.set()

    async def take(self, within_s: float) -> list[Record]:
        """Return the next batch, waiting that long if nothing is queued."""
        if not (self._records or self.is_closed):
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(within_s):
                    await self._arrived.wait()
        records, self._records = self._records[: self._batch], self._records[self._batch :]
        self._taken.set()
        return records

    def close(self) -> None:
        self.is_closed = True
        self._arrived.set()
        self._taken.set()

    @property
    def _is_full(self) -> bool:
        size = sum(len(record.value) for record in self._records)
        return len(self._records) >= self._batch or size >= _FULL_BYTES
