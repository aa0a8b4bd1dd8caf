"""Store and forward: two queues, live data and history, each partly on disk and partly in memory.

A record is safe once Kafka or the disk has it. While Kafka keeps up nothing is written, which
spares a substation computer's flash.

A record's number is the time at which it is due, in nanoseconds of the outbox's own clock, plus
its queue's offset. Each queue is sent in the order of its numbers, and none before it is due. So
other assets pass one that is over its rate limit, and one number tells how far a queue has got.
"""

import asyncio
import heapq
import sqlite3
import time
from bisect import bisect_right, insort
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from operator import attrgetter
from typing import Protocol, TypeVar

import structlog

from coilwatch.errors import UnavailableError
from coilwatch.schema.records import Output
from coilwatch.serving import metrics
from coilwatch_gateway.forwarding.spool import Numbered, Spool, first_batch, size_of
from coilwatch_gateway.rate_limit import Traffic

_WAIT_FOR_KAFKA_S = 1.0
_WAIT_FOR_ROOM_S = 2.0
_RETRY_DISK_S = 1.0
_POLL_DEFERRED_S = 0.1
_MEMORY_BYTES = 32 * 2**20
_BATCH = 64
"""A batch may be sent twice, and windowing knows a repeat among an asset's last 128 captures."""
_WORTH_SENDING = 32
_GATHER_S, _MOST_GATHER_S = 0.02, 0.1
"""Fewer records wait for more, since a request to Kafka costs as much as several of them. They wait
this long for each record of the last batch, so a sender that awaits every answer is not slowed."""
_SMALL_SHARE = 0.1
"""An asset that holds less of the spool than this may fill it to the top with live data."""
_FILLS_TO = {Traffic.HISTORY: 0.5, Traffic.BLOCKS: 0.9, Traffic.READINGS: 0.95}
"""How full the spool may get otherwise."""
_ROOMY_BELOW = 0.8
_HISTORY_OFFSET = 2**62

_NUMBER = attrgetter("number")
_Result = TypeVar("_Result")

log = structlog.get_logger()


class Forwarder(Protocol):
    """Takes records on to the topics: in Kafka, or in the store of `coilwatch run`."""

    batch_bytes: int
    """A batch ends with the record that reaches this size."""

    @property
    def connected(self) -> bool:
        """While it is not, records go to the spool at once."""

    async def connect(self) -> None:
        """Return once it is worth sending, however long that takes."""

    async def send(self, outputs: Sequence[Output], waited_s: float) -> bool:
        """Tell whether they are all safe. If not, any of them may be, and all come again.

        The oldest live record among them has been due for `waited_s`.
        """


class SpoolFullError(UnavailableError):
    """Nothing was taken. The same records may be offered again."""


@dataclass(frozen=True)
class _Unsafe(Numbered):
    since_s: float
    safe: asyncio.Future[None]


@dataclass
class _Queue:
    """Each field named `..._to` is the highest number of which that is true."""

    offset: int
    spooled_to: int
    sending_to: int
    confirmed_to: int
    deleted_to: int
    memory: list[_Unsafe] = field(default_factory=list)
    """In the order of their numbers."""

    @classmethod
    def open(cls, spool: Spool, offset: int) -> "_Queue":
        last = max(offset, spool.last_number(offset + _HISTORY_OFFSET - 1))
        return cls(offset, last, offset, offset, offset)


class Outbox:
    """`forward` and `save` must both run, on the loop from which the other methods are called."""

    def __init__(self, spool: Spool, capacity_bytes: int, forwarder: Forwarder) -> None:
        self._spool = spool
        self._capacity_bytes = capacity_bytes
        self._forwarder = forwarder
        self._disk = ThreadPoolExecutor(1)
        self._moving = asyncio.Lock()
        """Held while records pass between memory, the disk and a batch."""
        self._live, self._history = _Queue.open(spool, 0), _Queue.open(spool, _HISTORY_OFFSET)
        self._queues = self._live, self._history
        # The clock starts after the last record in the spool, so all of those are due.
        self._now = max(queue.spooled_to - queue.offset for queue in self._queues)
        self._epoch = self._now - time.monotonic_ns()
        self._deferred: set[int] = set()
        """The numbers of unconfirmed records that were not due when they came."""
        self._memory_bytes = 0
        self._held = spool.sizes()
        """Bytes by asset, on disk and in memory."""
        self._held_bytes = self._held.total()
        self._to_save, self._to_forward = asyncio.Event(), asyncio.Event()
        self._freed, self._worth_sending = asyncio.Event(), asyncio.Event()
        self._disk_fault = ""
        self._full = False
        metrics.SPOOL_CAPACITY_BYTES.set(capacity_bytes)
        metrics.SPOOL_BYTES.set_function(lambda: max(0, self._held_bytes - self._memory_bytes))
        metrics.SPOOL_FULL.set_function(lambda: self._full or self._is_blocked_by_disk)
        log.info("spool opened", path=str(spool.path), held_bytes=self._held_bytes)

    async def put(
        self,
        outputs: Sequence[Output],
        traffic: Traffic = Traffic.BLOCKS,
        due_s: float = 0.0,
        wait: bool = True,
    ) -> asyncio.Future[None]:
        """Take one asset's records, all or none. The future ends once they are all safe.

        They go to Kafka from the monotonic time `due_s`. Raises `SpoolFullError` if there is no
        room, after waiting 2 s for some if `wait` is set.
        """
        key, size = outputs[0].key, sum(map(size_of, outputs))
        deadline_s = time.monotonic() + wait * _WAIT_FOR_ROOM_S
        while (obstacle := self._obstacle(key, size, traffic)) or self._is_memory_full:
            if obstacle and time.monotonic() >= deadline_s:
                if traffic is not Traffic.HISTORY and not self._full:
                    log.error("pushing back on senders", reason=obstacle)
                    self._full = True
                raise SpoolFullError(f"{obstacle}; send the rest again later")
            self._freed.clear()
            await _wait(self._freed, _WAIT_FOR_ROOM_S / 4)
        queue = self._history if traffic is Traffic.HISTORY else self._live
        return [self._append(queue, output, due_s) for output in outputs][-1]

    def put_letter(self, letter: Output) -> bool:
        """Take a dead letter as history if there is room now, and tell whether there was."""
        if not self.has_room(letter.key, size_of(letter), Traffic.HISTORY) or self._is_memory_full:
            return False
        self._append(self._history, letter, 0.0)
        return True

    def has_room(self, key: bytes, size: int, traffic: Traffic) -> bool:
        return not self._obstacle(key, size, traffic)

    async def forward(self) -> None:
        """Send what is due to Kafka, live data first, for ever."""
        sent = 1
        while True:
            await self._forwarder.connect()
            on_disk = any(queue.spooled_to > queue.confirmed_to for queue in self._queues)
            if 0 < self._in_memory < _WORTH_SENDING and not on_disk:
                self._worth_sending.clear()
                await _wait(self._worth_sending, min(_MOST_GATHER_S, sent * _GATHER_S))
            self._to_forward.clear()
            if not (batch := await self._next_batch()):
                await _wait(self._to_forward, _POLL_DEFERRED_S if self._deferred else _RETRY_DISK_S)
            elif await self._forwarder.send([one.output for one in batch], self._waited_s(batch)):
                await self._confirm(batch)
                sent = len(batch)
            await self._delete_confirmed()

    async def save(self) -> None:
        """Move to disk what Kafka will not confirm soon, for ever."""
        while True:
            self._to_save.clear()
            wait_s = self._wait_for_kafka_s()
            if wait_s is None or wait_s > 0:
                await _wait(self._to_save, wait_s)
            elif not await self.flush():
                await asyncio.sleep(_RETRY_DISK_S)

    async def flush(self) -> bool:
        """Write all that is in memory with one commit, and tell whether the disk took it."""
        async with self._moving:
            if not (records := [*self._live.memory, *self._history.memory]):
                return True
            try:
                await self._on_disk(self._spool.append, records)
            except sqlite3.OperationalError as error:
                if not self._disk_fault:
                    log.error("the spool cannot be written", reason=str(error))
                self._disk_fault = str(error)
                return False
            self._disk_fault = ""
            # Records that came meanwhile may lie between these.
            written = {record.number for record in records}
            for queue in self._queues:
                saved = [record for record in queue.memory if record.number in written]
                queue.memory = [record for record in queue.memory if record.number not in written]
                queue.spooled_to = max([queue.spooled_to, *map(_NUMBER, saved)])
                self._release(saved)
            return True

    async def settle(self) -> None:
        """Return once the disk has ended what it is doing."""
        await self._on_disk(lambda: None)

    def close(self) -> None:
        self._disk.shutdown()
        self._spool.close()

    @property
    def _in_memory(self) -> int:
        return len(self._live.memory) + len(self._history.memory)

    @property
    def _is_memory_full(self) -> bool:
        return self._memory_bytes > _MEMORY_BYTES

    @property
    def _is_blocked_by_disk(self) -> bool:
        """While Kafka answers, records pass through memory and need no disk."""
        return bool(self._disk_fault) and (self._is_memory_full or not self._forwarder.connected)

    def _obstacle(self, key: bytes, size: int, traffic: Traffic) -> str:
        if self._is_blocked_by_disk:
            return f"the gateway's spool cannot be written ({self._disk_fault})"
        is_small = self._held[key] + size <= _SMALL_SHARE * self._capacity_bytes
        share = 1 if is_small and traffic is not Traffic.HISTORY else _FILLS_TO[traffic]
        if self._held_bytes + size <= share * self._capacity_bytes or not self._held_bytes:
            return ""
        return (
            f"the gateway's spool of {self._capacity_bytes / 1e6:g} MB is full for this asset's "
            f"{traffic}, because the topics cannot be written, or too slowly"
        )

    def _tick(self) -> int:
        """Return the clock's time, which is never the same twice."""
        self._now = max(self._now + 1, self._epoch + time.monotonic_ns())
        return self._now

    def _waited_s(self, batch: list[Numbered]) -> float:
        """Live records lead a batch. A number of history is later than any time, and gives 0."""
        return max(0, self._tick() - batch[0].number) / 1e9

    def _append(self, queue: _Queue, output: Output, due_s: float) -> asyncio.Future[None]:
        now, due = self._tick(), self._epoch + round(due_s * 1e9)
        number = queue.offset + max(now, due)
        while number in self._deferred:
            number += 1
        if number > queue.offset + now:
            self._deferred.add(number)
        if number in self._deferred or not queue.memory:
            self._to_save.set()
        safe: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        insort(queue.memory, _Unsafe(number, output, time.monotonic(), safe), key=_NUMBER)
        self._memory_bytes += size_of(output)
        self._hold(output.key, size_of(output))
        self._to_forward.set()
        if self._in_memory >= _WORTH_SENDING:
            self._worth_sending.set()
        return safe

    def _wait_for_kafka_s(self) -> float | None:
        """Return how long what is in memory may stay off the disk, or None if there is nothing."""
        if not (waiting := [queue.memory for queue in self._queues if queue.memory]):
            return None
        is_deferred = any(memory[-1].number in self._deferred for memory in waiting)
        has_backlog = self._live.spooled_to > self._live.sending_to
        if is_deferred or has_backlog or not self._forwarder.connected:
            return 0
        return min(memory[0].since_s for memory in waiting) + _WAIT_FOR_KAFKA_S - time.monotonic()

    async def _next_batch(self) -> list[Numbered]:
        batch: list[Numbered] = []
        async with self._moving:
            now = self._tick()
            for queue in self._queues:
                left_bytes = self._forwarder.batch_bytes - sum(size_of(r.output) for r in batch)
                if len(batch) < _BATCH and left_bytes > 0:
                    batch += await self._due(queue, now, _BATCH - len(batch), left_bytes)
        return batch

    async def _due(self, queue: _Queue, now: int, most: int, most_bytes: int) -> list[Numbered]:
        through, on_disk = queue.offset + now, []
        if queue.spooled_to > queue.confirmed_to:
            limits = most, most_bytes, queue.confirmed_to, through
            on_disk = await self._on_disk(self._spool.oldest, *limits)
        in_memory = takewhile(lambda record: record.number <= through, queue.memory)
        records = first_batch(heapq.merge(on_disk, in_memory, key=_NUMBER), most, most_bytes)
        queue.sending_to = records[-1].number if records else queue.sending_to
        return records

    async def _confirm(self, batch: list[Numbered]) -> None:
        """Forget a batch that Kafka has. This needs no disk, so a full one does not stop it."""
        async with self._moving:
            for record in batch:
                queue = self._history if record.number >= _HISTORY_OFFSET else self._live
                queue.confirmed_to = record.number
                self._deferred.discard(record.number)
                self._hold(record.output.key, -size_of(record.output))
            for queue in self._queues:
                count = bisect_right(queue.memory, queue.confirmed_to, key=_NUMBER)
                self._release(queue.memory[:count])
                del queue.memory[:count]
            if not self._memory_bytes:
                self._disk_fault = ""
            if self._full and self._held_bytes < _ROOMY_BELOW * self._capacity_bytes:
                self._full = False
                log.info("the spool has room again")

    async def _delete_confirmed(self) -> None:
        """If the disk refuses, they stay for the next turn, and a restart would send them again."""
        for queue in self._queues:
            if queue.deleted_to < (through := min(queue.confirmed_to, queue.spooled_to)):
                with suppress(sqlite3.OperationalError):
                    await self._on_disk(self._spool.delete, queue.offset, through)
                    queue.deleted_to = through

    def _release(self, records: Sequence[_Unsafe]) -> None:
        for record in records:
            self._memory_bytes -= size_of(record.output)
            if not record.safe.cancelled():
                record.safe.set_result(None)
        self._freed.set()

    def _hold(self, key: bytes, size: int) -> None:
        self._held_bytes += size
        self._held[key] += size
        if not self._held[key]:
            del self._held[key]

    async def _on_disk(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._disk, call, *arguments)


async def _wait(event: asyncio.Event, at_most_s: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(at_most_s):
            await event.wait()
