"""Runs a processor over one partition: batches in, one transaction out."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Generic, TypeVar

import structlog

from coilwatch.schema.records import CommandProcessor, Processor, Record, Step, Tick
from coilwatch.schema.topics import COMMANDS, DEAD_LETTERS
from coilwatch.serving import metrics
from coilwatch.stream.idle_clock import Silence
from coilwatch.stream.transactions import Job, PartitionLog, Position, TransactionError

P = TypeVar("P", bound=Processor)
ProcessorFactory = Callable[[int, Mapping[bytes, bytes]], P]
"""Takes a partition's number and its stored state."""

_BATCH_BYTES = 6 * 2**20
_TICK_S = 1.0
_REVOKED_WITHIN_S = 10.0

log = structlog.get_logger()


class Partition(Generic[P]):
    def __init__(self, job: Job, number: int, ledger: PartitionLog) -> None:
        self._job = job
        self._number = number
        self._ledger = ledger
        self._queue: list[Record] = []
        self._queued_bytes = 0
        self._arrived = asyncio.Event()
        self._has_room = asyncio.Event()
        self._stopping = asyncio.Event()
        self._written = Position()
        self._next_offset = 0
        self._taken_to = 0
        self._caught_up = False
        self._silence = Silence(time.time_ns(), time.monotonic_ns())
        self.progressed_at = time.monotonic()
        """When it last wrote a batch's results, or had nothing left to read."""

    async def open(
        self, make_processor: ProcessorFactory[P], on_progress: Callable[[], None]
    ) -> None:
        state, self._written = await self._ledger.open(on_progress)
        self._next_offset = self._taken_to = self._written.rewind
        self.processor = make_processor(self._number, state)
        self.progressed_at = time.monotonic()
        stalled = metrics.STALLED_SECONDS.labels(self._number)
        stalled.set_function(lambda: time.monotonic() - self.progressed_at)

    async def put(self, record: Record) -> None:
        """Queue a record, waiting while the processor is behind."""
        while (
            len(self._queue) >= self._job.batch or self._queued_bytes >= _BATCH_BYTES
        ) and not self._stopping.is_set():
            self._has_room.clear()
            await self._has_room.wait()
        # Faust may seek back to the committed offset while a rebalance settles.
        if record.offset >= self._next_offset:
            self._next_offset = record.offset + 1
            is_reread = record.offset < self._written.processed
            self._queue.append(replace(record, reread=True) if is_reread else record)
            self._queued_bytes += len(record.value)
            self._arrived.set()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                beside = [group.create_task(self._watch_end())]
                if isinstance(self.processor, CommandProcessor):
                    beside.append(group.create_task(self._obey(self.processor)))
                await self._work()
                for task in beside:
                    task.cancel()
        except* TransactionError as failed:
            # A worker that was paused learns from its producer before its group tells it.
            log.warning("cannot write", partition=self._number, reason=str(failed.exceptions[0]))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _REVOKED_WITHIN_S)
            if not self._stopping.is_set():
                raise

    def stop(self) -> None:
        """Let the batch in hand finish. What is queued is left to the next owner."""
        self._stopping.set()
        self._arrived.set()
        self._has_room.set()

    async def close(self) -> None:
        for gauge in (metrics.CONSUMER_LAG, metrics.BEHIND_SECONDS, metrics.STALLED_SECONDS):
            gauge.remove_by_labels({"partition": str(self._number)})
        await self._ledger.close()

    async def _work(self) -> None:
        next_tick = 0.0
        while not self._stopping.is_set():
            if time.monotonic() >= next_tick:
                log_time_ns = self._silence.log_time_ns if self._caught_up else None
                self._caught_up = False
                await self._write(self.processor.on_tick(Tick(log_time_ns)))
                if log_time_ns is not None:
                    self.progressed_at = time.monotonic()
                next_tick = time.monotonic() + _TICK_S
            elif self._queue:
                await self._take_batch()
            else:
                self._arrived.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._arrived.wait(), next_tick - time.monotonic())

    async def _take_batch(self) -> None:
        batch, self._queue, self._queued_bytes = self._queue, [], 0
        self._has_room.set()
        step = await self.processor.process(batch)
        self._taken_to = batch[-1].offset + 1
        self._silence.break_at(batch[-1].appended_ns, time.monotonic_ns())
        await self._write(step)
        self.progressed_at = time.monotonic()
        metrics.RECORDS_IN.labels(self._job.reads.name).inc(len(batch))
        waited_s = (time.time_ns() - batch[-1].appended_ns) / 1e9
        metrics.BEHIND_SECONDS.labels(self._number).set(max(0.0, waited_s))

    async def _obey(self, processor: CommandProcessor) -> None:
        async for commands in self._ledger.commands():
            step = processor.apply_commands(commands)
            await self._ledger.write_obeyed(step.outputs, commands[-1].offset + 1)
            metrics.RECORDS_IN.labels(COMMANDS.name).inc(len(commands))
            _count(step)

    async def _watch_end(self) -> None:
        """Note each moment at which nothing was left to read. A backlog or an outage has none."""
        earlier = None
        while True:
            asked_ns, taken_to = time.monotonic_ns(), self._taken_to
            lag = await self._ledger.lag(taken_to)
            if lag and earlier == (taken_to, lag) and self._next_offset == taken_to:
                lag = await self._lag_past_markers(taken_to, lag)
            earlier = taken_to, lag
            self._silence.note(lag, asked_ns, time.monotonic_ns())
            if lag is not None:
                metrics.CONSUMER_LAG.labels(self._job.reads.name, self._number).set(lag)
            if lag == 0:
                self._caught_up = True
                metrics.BEHIND_SECONDS.labels(self._number).set(0)
            await asyncio.sleep(_TICK_S)

    async def _lag_past_markers(self, taken_to: int, lag: int) -> int:
        """Offsets at the end that Faust never hands over may hold nothing to read."""
        if await self._ledger.has_record_from(taken_to) or self._next_offset != taken_to:
            return lag
        self._next_offset = self._taken_to = taken_to + lag
        return 0

    async def _write(self, step: Step) -> None:
        rewind = self._taken_to if step.oldest_needed is None else step.oldest_needed
        position = Position(rewind, max(self._taken_to, self._written.processed))
        if step.outputs or position != self._written:
            await self._ledger.write(step.outputs, position)
            self._written = position
        _count(step)


def _count(step: Step) -> None:
    for topic, count in Counter(output.topic for output in step.outputs).items():
        metrics.RECORDS_OUT.labels(topic.name).inc(count)
        if topic == DEAD_LETTERS:
            metrics.DEAD_LETTERS.inc(count)
    for action in step.once_written:
        action()
