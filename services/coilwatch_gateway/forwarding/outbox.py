"""Store and forward: one queue, whose older part is on disk and whose newer part is in memory.

A record is safe once Kafka or the disk has it. While Kafka keeps up nothing is written, which
spares a substation computer's flash.
"""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import structlog

from coilwatch.errors import UnavailableError
from coilwatch.schema.records import Output
from coilwatch.serving import metrics
from coilwatch_gateway.forwarding.producer import KafkaForwarder
from coilwatch_gateway.forwarding.spool import Entry, Spool, first_batch, size_of

_WAIT_FOR_KAFKA_S = 1.0
_WAIT_FOR_ROOM_S = 2.0
_RETRY_DISK_S = 1.0
_MEMORY_BYTES = 32 * 2**20
_BATCH = 64
"""A batch may be sent twice, and windowing knows a repeat among an asset's last 128 captures."""
_WORTH_SENDING = 24
_GATHER_S = 0.02
"""Fewer records wait this long for more: a request to Kafka costs as much as several of them."""
_RESERVE = 0.1
"""The last share of the spool is kept for the assets that hold less than that share."""
_ROOMY_BELOW = 0.8

_Result = TypeVar("_Result")

log = structlog.get_logger()


class SpoolFullError(UnavailableError):
    """Nothing was taken. The same records may be offered again."""


@dataclass(frozen=True)
class _Unsafe:
    entry: Entry
    since_s: float
    safe: asyncio.Future[None]


class Outbox:
    def __init__(self, spool: Spool, capacity_bytes: int, forwarder: KafkaForwarder) -> None:
        self._spool = spool
        self._capacity_bytes = capacity_bytes
        self._forwarder = forwarder
        self._disk = ThreadPoolExecutor(1)
        self._moving = asyncio.Lock()
        """Held while records pass between memory, the disk and a batch."""
        self._memory: deque[_Unsafe] = deque()
        self._memory_bytes = 0
        self._held = spool.sizes()
        """Bytes by asset, on disk and in memory."""
        self._held_bytes = self._held.total()
        self._spooled_to = spool.last_number()
        self._sending_to = self._confirmed_to = 0
        self._numbers = count(self._spooled_to + 1)
        self._to_save, self._to_forward = asyncio.Event(), asyncio.Event()
        self._freed = asyncio.Event()
        self._disk_fault = ""
        self._full = False
        metrics.SPOOL_CAPACITY_BYTES.set(capacity_bytes)
        metrics.SPOOL_BYTES.set_function(lambda: max(0, self._held_bytes - self._memory_bytes))
        metrics.SPOOL_FULL.set_function(lambda: self._full)
        log.info("spool opened", path=str(spool.path), held_bytes=self._held_bytes)

    async def put(self, outputs: Sequence[Output]) -> asyncio.Future[None]:
        """Take one asset's records, all or none. The future ends once they are all safe."""
        key, size = outputs[0].key, sum(map(size_of, outputs))
        deadline_s = time.monotonic() + _WAIT_FOR_ROOM_S
        while (obstacle := self._obstacle(key, size)) or self._memory_bytes > _MEMORY_BYTES:
            if obstacle and time.monotonic() > deadline_s:
                if not self._full:
                    log.error("pushing back on senders", reason=obstacle)
                self._full = True
                raise SpoolFullError(f"{obstacle}; send the rest again later")
            self._freed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._freed.wait(), _WAIT_FOR_ROOM_S / 4)
        return [self._append(output) for output in outputs][-1]

    def put_if_idle(self, output: Output) -> bool:
        """Take a record that matters less than samples do, unless there is a backlog."""
        if self._held_bytes + size_of(output) > _RESERVE * self._capacity_bytes:
            return False
        self._append(output)
        return True

    async def forward(self) -> None:
        """Send the oldest records to Kafka, for ever."""
        while True:
            await self._forwarder.connect()
            if 0 < len(self._memory) < _WORTH_SENDING and self._spooled_to <= self._confirmed_to:
                await asyncio.sleep(_GATHER_S)
            self._to_forward.clear()
            if not (batch := await self._next_batch()):
                await self._to_forward.wait()
            elif await self._forwarder.send([entry.output for entry in batch]):
                while not await self._forget(batch):
                    await asyncio.sleep(_RETRY_DISK_S)

    async def save(self) -> None:
        """Move to disk what Kafka will not confirm soon, for ever."""
        while True:
            self._to_save.clear()
            if not self._memory:
                await self._to_save.wait()
                continue
            wait_s = self._memory[0].since_s + _WAIT_FOR_KAFKA_S - time.monotonic()
            if wait_s > 0 and self._forwarder.connected and self._spooled_to <= self._sending_to:
                await asyncio.sleep(wait_s)
            elif not await self.flush():
                await asyncio.sleep(_RETRY_DISK_S)

    async def flush(self) -> bool:
        """Write all that is in memory with one commit, and tell whether the disk took it."""
        async with self._moving:
            if not (entries := [unsafe.entry for unsafe in self._memory]):
                return True
            if not await self._write(self._spool.append, entries):
                return False
            self._spooled_to = entries[-1].number
            self._release_through(self._spooled_to)
            return True

    async def settle(self) -> None:
        """Return once the disk has ended what it is doing."""
        await self._on_disk(lambda: None)

    def close(self) -> None:
        self._disk.shutdown()
        self._spool.close()

    def _obstacle(self, key: bytes, size: int) -> str:
        if self._disk_fault and self._memory:
            return f"the gateway's spool cannot be written ({self._disk_fault})"
        is_modest = self._held[key] + size <= _RESERVE * self._capacity_bytes
        room = self._capacity_bytes * (1 if is_modest else 1 - _RESERVE) - self._held_bytes
        if size <= room or not self._held_bytes:
            return ""
        return (
            f"the gateway's spool of {self._capacity_bytes / 1e6:g} MB is full, "
            "because Kafka is away or slow"
        )

    def _append(self, output: Output) -> asyncio.Future[None]:
        safe: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._memory.append(_Unsafe(Entry(next(self._numbers), output), time.monotonic(), safe))
        self._memory_bytes += size_of(output)
        self._hold(output.key, size_of(output))
        self._to_save.set()
        self._to_forward.set()
        return safe

    async def _next_batch(self) -> list[Entry]:
        async with self._moving:
            limits = _BATCH, self._forwarder.batch_bytes
            if self._spooled_to > self._confirmed_to:
                batch = await self._on_disk(self._spool.oldest, *limits)
            else:
                batch = first_batch((unsafe.entry for unsafe in self._memory), *limits)
            self._sending_to = batch[-1].number if batch else self._sending_to
            return batch

    async def _forget(self, batch: list[Entry]) -> bool:
        """Drop a confirmed batch. It may have gone to disk while Kafka was thinking."""
        async with self._moving:
            last = batch[-1].number
            is_on_disk = self._spooled_to > self._confirmed_to
            if is_on_disk and not await self._write(self._spool.remove_through, last):
                return False
            self._confirmed_to = last
            for entry in batch:
                self._hold(entry.output.key, -size_of(entry.output))
            self._release_through(last)
            if self._full and self._held_bytes < _ROOMY_BELOW * self._capacity_bytes:
                self._full = False
                log.info("the spool has room again")
            return True

    def _release_through(self, number: int) -> None:
        while self._memory and self._memory[0].entry.number <= number:
            unsafe = self._memory.popleft()
            self._memory_bytes -= size_of(unsafe.entry.output)
            if not unsafe.safe.cancelled():
                unsafe.safe.set_result(None)
        if not self._memory:
            self._disk_fault = ""
        self._freed.set()

    def _hold(self, key: bytes, size: int) -> None:
        self._held_bytes += size
        self._held[key] += size
        if not self._held[key]:
            del self._held[key]

    async def _write(self, change: Callable[[Any], None], argument: object) -> bool:
        try:
            await self._on_disk(change, argument)
        except sqlite3.OperationalError as error:
            if not self._disk_fault:
                log.error("the spool cannot be written", reason=str(error))
            self._disk_fault = str(error)
            return False
        self._disk_fault = ""
        return True

    async def _on_disk(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._disk, call, *arguments)
