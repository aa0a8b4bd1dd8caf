"""The records of one partition that have been fetched, and wait for their batch."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from coilwatch.schema.records import Record

_LEAST_RECORD_BYTES = 2**13
"""What a small record is counted as, for all that is made of it."""


class Inbox:
    def __init__(self, batch: int, on_room: asyncio.Event) -> None:
        """`on_room` is set whenever it comes to hold less, and when it is closed."""
        self.next_offset = 0
        self.is_closed = False
        self.held_bytes = 0
        """Of the queued records, and of the batch that was taken last."""
        self._batch = batch
        self._records: list[Record] = []
        self._arrived = asyncio.Event()
        self._on_room = on_room

    def put(self, records: Sequence[Record]) -> None:
        """Queue all of a fetch, since a part that was left over would cost a batch of its own."""
        # Faust may seek back to the committed offset while a rebalance settles.
        if new := [record for record in records if record.offset >= self.next_offset]:
            self.next_offset = new[-1].offset + 1
            self._records += new
            self.held_bytes += _size_of(new)
            self._arrived.set()

    async def take(self, within_s: float) -> list[Record]:
        """Let the last batch go and return the next, waiting that long if nothing is queued."""
        self.held_bytes = _size_of(self._records)
        self._on_room.set()
        if not (self._records or self.is_closed):
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(within_s):
                    await self._arrived.wait()
        records, self._records = self._records[: self._batch], self._records[self._batch :]
        return records

    def close(self) -> None:
        self.is_closed = True
        self._arrived.set()
        self._on_room.set()


def _size_of(records: Sequence[Record]) -> int:
    return sum(max(len(record.value), _LEAST_RECORD_BYTES) for record in records)
