"""Gives a partition's records to its processor, and commits each step with the new position."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Generic, cast

from coilwatch.schema.records import (
    CommandProcessor,
    Loss,
    Record,
    Step,
    StoredValues,
    Tick,
    dead_letter,
    within_limit,
)
from coilwatch.schema.topics import COMMANDS, DEAD_LETTERS
from coilwatch.serving import metrics
from coilwatch.stream.guard import GuardedProcessor, P
from coilwatch.stream.jobs import Job, is_backfill
from coilwatch.stream.partition_log import PartitionLog
from coilwatch.stream.position import Backlog, Position

_PROGRESS_EVERY_S = 10.0


class PartitionProcessor(Generic[P]):
    """No record stops it: one that makes the processor raise is set aside, and reported.

    The position changes only together with the step that earned it, with no `await` between, since
    commands are committed while a batch is in hand.
    """

    def __init__(
        self,
        job: Job,
        log: PartitionLog,
        make: Callable[[StoredValues], P],
        opened: tuple[P, Position],
        behind_ns: Callable[[], int],
    ) -> None:
        self._job = job
        self._log = log
        self._make = make
        self._behind_ns = behind_ns
        processor, self.position = opened
        self.guard = GuardedProcessor(processor, self._reload)
        self.taken_to = self.position.rewind
        """It is before the position while the processor's buffers are being filled again."""
        self.has_written_outputs = False
        self._written_s = time.monotonic()
        self._delayed: frozenset[bytes] = frozenset()
        """As the processor was last told."""
        self._last_tick = Tick(None)

    async def take(self, records: Sequence[Record], is_busy: bool) -> None:
        """Process the next records of the input. If `is_busy`, backfill is left for later."""
        position = self.position
        marked = [replace(r, reread=True) if r.offset < position.input.next else r for r in records]
        backlog, live = position.backlog.divert(marked, is_backfill, is_busy)
        live = [record for record in live if record.offset not in position.set_aside]
        if live:
            await self._announce(backlog)
        step = await self.guard.call(lambda p: p.process(live)) if live else None
        if isinstance(step, Exception) and len(records) > 1:
            for record in records:
                await self.take([record], is_busy)
            return
        cursor = self.position.input.after(records)
        self.position = replace(self.position, input=cursor, backlog=backlog)
        self.taken_to = records[-1].offset + 1
        if step is not None:
            await self._commit_batch(step, live)

    async def take_delayed(self, records: Sequence[Record], due: Backlog, read_to: int) -> None:
        """Process what `due` holds of a stretch of the input that was read again."""
        held = [r for r in records if due.holds(r) and r.offset not in self.position.set_aside]
        await self._announce(self.position.backlog)
        step = await self.guard.call(lambda p: p.process(held)) if held else None
        if isinstance(step, Exception) and len(held) > 1:
            for record in held:
                await self.take_delayed([record], due, record.offset + 1)
            return
        backlog = self.position.backlog.advance(due.delays, read_to)
        self.position = replace(self.position, backlog=backlog)
        if step is not None:
            await self._commit_batch(step, held)

    async def apply_commands(self, records: Sequence[Record]) -> None:
        step = await self.guard.call(lambda p: cast(CommandProcessor, p).apply_commands(records))
        if isinstance(step, Exception):
            if len(records) > 1:
                for record in records:
                    await self.apply_commands([record])
                return
            step = self._set_aside(records[0], step)
        self.position = replace(self.position, commands=self.position.commands.after(records))
        await self._commit(step)
        metrics.RECORDS_IN.labels(COMMANDS.name).inc(len(records))

    async def tick(self, tick: Tick, upstream_losses: Sequence[Loss] = ()) -> bool:
        """Add the unreported losses to a tick, and tell whether the processor took it."""
        self.position = self.position.with_upstream(upstream_losses)
        losses = self.position.unreported
        step = await self.guard.call(lambda p: p.on_tick(replace(tick, losses=losses)))
        if isinstance(step, Exception):
            return False
        self._last_tick, self._delayed = tick, tick.delayed
        left = tuple(loss for loss in self.position.unreported if loss not in losses)
        self.position = replace(self.position, unreported=left)
        self._keep_from(step.oldest_needed)
        # While buffers wait, each write shows that the senders could have written too.
        every_s = _PROGRESS_EVERY_S if step.oldest_needed is None else 1.0
        if step.outputs or losses or time.monotonic() - self._written_s >= every_s:
            await self._commit(step)
        else:
            _count(step)
        for loss in losses:
            metrics.DATA_LOSSES.labels(loss.topic).inc(loss.service == self._job.service)
        return True

    def report(self, loss: Loss | None) -> None:
        if loss:
            self.position = self.position.with_loss(loss)

    def pass_to(self, offset: int) -> None:
        """Move over offsets that hold nothing to read."""
        cursor = replace(self.position.input, next=max(offset, self.position.input.next))
        self.position, self.taken_to = replace(self.position, input=cursor), offset

    async def _announce(self, backlog: Backlog) -> None:
        """Tell the processor of a delayed key before later records make it look silent."""
        if backlog.delays and not backlog.keys <= self._delayed:
            await self.tick(replace(self._last_tick, log_time_ns=None, delayed=backlog.keys))

    async def _commit_batch(self, step: Step | Exception, records: Sequence[Record]) -> None:
        if isinstance(step, Exception):
            (record,) = records
            step = self._set_aside(record, step)
            set_aside = (*self.position.set_aside, record.offset)
            self.position = replace(self.position, set_aside=set_aside)
        else:
            self._keep_from(step.oldest_needed)
        await self._commit(step)
        metrics.RECORDS_IN.labels(self._job.reads.name).inc(len(records))

    def _set_aside(self, record: Record, error: Exception) -> Step:
        reason = f"{self._job.service} failed on it: {type(error).__name__}"
        what = f"The record at offset {record.offset} was set aside, as {reason}."
        self.report(self._log.loss(record.topic, what))
        return Step([dead_letter(self._job.service, record, reason)])

    def _keep_from(self, oldest_needed: int | None) -> None:
        position = self.position
        rewind = self.taken_to if oldest_needed is None else oldest_needed
        set_aside = tuple(
            offset for offset in position.set_aside if offset >= rewind or position.backlog.delays
        )
        self.position = replace(position, rewind=rewind, set_aside=set_aside)

    async def _commit(self, step: Step) -> None:
        step.outputs, refused = within_limit(self._job.service, step.outputs)
        for output in refused:
            what = f"A record of {len(output.value)} bytes was too large, and was set aside."
            self.report(self._log.loss(output.topic, what))
        await self._log.write(step.outputs, self.position, self._behind_ns())
        self._written_s = time.monotonic()
        self.has_written_outputs |= bool(step.outputs)
        _count(step)

    async def _reload(self) -> P:
        """Make a processor as a new owner would: from the state, and the records from `rewind`."""
        state = await self._log.read_state()
        processor, position = self._make(state), self.position
        held = range(position.rewind, self.taken_to)
        async for records in self._log.reader.read(self._job.reads, held, self._job.batch):
            if again := _rereads(records, position.backlog, position.set_aside):
                await self._commit(await processor.process(again))
        self._delayed = frozenset()
        return processor


def _rereads(
    records: Sequence[Record], backlog: Backlog, set_aside: Collection[int]
) -> list[Record]:
    kept = (r for r in records if not backlog.holds(r) and r.offset not in set_aside)
    return [replace(record, reread=True) for record in kept]


def _count(step: Step) -> None:
    for topic, count in Counter(output.topic for output in step.outputs).items():
        metrics.RECORDS_OUT.labels(topic.name).inc(count)
        if topic == DEAD_LETTERS:
            metrics.DEAD_LETTERS.inc(count)
    for action in step.once_written:
        action()
