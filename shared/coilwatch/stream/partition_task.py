"""Runs one owned partition: its live records first, then its backfill, commands and ticks."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import structlog
from aiokafka.errors import KafkaError

from coilwatch.broker.cluster import Cluster
from coilwatch.schema.records import Record, StoredValues, Tick
from coilwatch.schema.topics import COMMANDS, Topic
from coilwatch.serving import metrics
from coilwatch.serving.process import RestartError
from coilwatch.stream.guard import P
from coilwatch.stream.inbox import Inbox
from coilwatch.stream.jobs import Job
from coilwatch.stream.log_clock import LogClock
from coilwatch.stream.partition_log import LastWrite, PartitionLog
from coilwatch.stream.partition_processor import PartitionProcessor
from coilwatch.stream.partition_reader import PartitionReader
from coilwatch.stream.position import Cursor
from coilwatch.stream.transactions import RewrittenLogError, TransactionError, TransactionWriter
from coilwatch.stream.upstream import Upstream

ProcessorFactory = Callable[[int, StoredValues], P]
"""Takes a partition's number and its stored state."""

_T = TypeVar("_T")

_TICK_S = 1.0
_TICK_AFTER_FAILURE_S = 10.0
_TIMER_STEP_S = 0.002
"""An event loop's timer may end this early."""
_VERIFY_EVERY_S = 5.0
_LEAST_OUTAGE_NS = 10**9
"""No broker loses its log and takes records again in less."""
_REVOKED_WITHIN_S = 10.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Released(Generic[P]):
    """A partition that was given up in good order. A rebalance gives most of them back."""

    processor: P
    last_write: LastWrite


class PartitionTask(Generic[P]):
    def __init__(
        self, cluster: Cluster, job: Job, number: int, writer: TransactionWriter, inbox: Inbox
    ) -> None:
        self._cluster = cluster
        self._job = job
        self._number = number
        self._log = PartitionLog(cluster, job, number, writer)
        self._clock = LogClock(time.time_ns(), time.monotonic_ns())
        self._end: int | None = None
        """Of the input, without its last marker, when the broker was last asked."""
        self._lag: int | None = None
        self._stopping = asyncio.Event()
        self.inbox = inbox
        self.released: Released[P] | None = None
        self.upstream = Upstream(time.monotonic_ns())
        self.progressed_at = time.monotonic()
        """When it last wrote a batch's results, or had nothing left to read."""

    @property
    def processor(self) -> P:
        return self._work.guard.processor

    async def open(
        self, make: ProcessorFactory[P], on_progress: Callable[[], None], own: Released[P] | None
    ) -> None:
        """`own` serves again if nobody has written since, which spares reading and fitting."""
        state, position = await self._log.open(on_progress, own=own.last_write if own else None)
        processor = own.processor if own and state is None else make(self._number, state or {})
        self._clock = LogClock(time.time_ns(), time.monotonic_ns())
        self._work = PartitionProcessor(
            self._job,
            self._log,
            partial(make, self._number),
            (processor, position),
            self._behind_ns,
        )
        self.inbox.next_offset = self._work.taken_to
        self.progressed_at = time.monotonic()
        gauges = {
            metrics.STALLED_SECONDS: lambda: time.monotonic() - self.progressed_at,
            metrics.BEHIND_SECONDS: lambda: self._behind_ns() / 1e9,
            metrics.DELAYED_ASSETS: lambda: len(self._work.position.backlog.delays),
        }
        for gauge, read in gauges.items():
            gauge.labels(self._number).set_function(read)

    async def run(self) -> None:
        """Work until stopped. Raise `RestartError` if only new clients can go on."""
        rewritten = None
        try:
            async with asyncio.TaskGroup() as group:
                beside = [group.create_task(self._watch_log())]
                if self._job.takes_commands:
                    beside.append(group.create_task(self._until_fenced(self._apply_commands)))
                await self._until_fenced(self._process)
                for task in beside:
                    task.cancel()
        except* RewrittenLogError as errors:
            rewritten = next(e.topic for e in errors.exceptions if isinstance(e, RewrittenLogError))
        except* RestartError as errors:
            raise errors.exceptions[0] from None
        if rewritten:
            # The loss is stored first, since the next owner may have no way to see it.
            await self._log.close()
            self._log = PartitionLog(self._cluster, self._job, self._number)
            await self._log.open(lambda: None, rewritten)
            raise RestartError(f"partition {self._number} of {rewritten.name} lost records")
        if not self._work.guard.has_failed:
            self.released = Released(self.processor, self._log.last_write)

    def stop(self) -> None:
        """Let the batch in hand finish. What is queued is left to the next owner."""
        self._stopping.set()
        self.inbox.close()

    async def close(self) -> None:
        for gauge in (
            metrics.CONSUMER_LAG,
            metrics.BEHIND_SECONDS,
            metrics.STALLED_SECONDS,
            metrics.DELAYED_ASSETS,
        ):
            gauge.remove_by_labels({"partition": str(self._number)})
        await self._log.close()

    async def _until_fenced(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except TransactionError as error:
            # A worker that was paused learns from its producer before its group tells it.
            log.warning("cannot write", partition=self._number, reason=str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _REVOKED_WITHIN_S)
            if self._stopping.is_set():
                return
            if self._work.has_written_outputs:
                raise RestartError(f"partition {self._number} cannot be written") from error
            raise

    async def _process(self) -> None:
        next_tick_s = 0.0
        while not self._stopping.is_set():
            if time.monotonic() >= next_tick_s - _TIMER_STEP_S:
                has_ticked = await self._tick()
                # On the whole second, so that the partitions' ticks share a transaction.
                pause_s = _TICK_S if has_ticked else _TICK_AFTER_FAILURE_S
                next_tick_s = round(time.monotonic() + pause_s)
            position, taken_to = self._work.position, self._work.taken_to
            live_to = max(position.input.next, self._end or 0)
            has_backlog = position.backlog.delays and taken_to >= live_to
            wait_s = 0 if has_backlog else next_tick_s - time.monotonic()
            records = await self.inbox.take(wait_s)
            if records and not self._stopping.is_set():
                await self._take(records)
            elif has_backlog:
                await self._take_delayed()

    async def _tick(self) -> bool:
        job, work, now_ns = self._job, self._work, time.monotonic_ns()
        knows_upstream = not job.upstream or self.upstream.can_be_judged(now_ns)
        is_known = knows_upstream and work.taken_to >= work.position.input.next
        tick = Tick(
            self._clock.log_time_ns if is_known else None,
            self._clock.behind_ns(now_ns),
            self.upstream.behind_ns(now_ns) if job.upstream else 0,
            work.position.backlog.keys,
        )
        has_ticked = await work.tick(tick, self.upstream.losses)
        if has_ticked and self._lag == 0:
            self.progressed_at = time.monotonic()
        return has_ticked

    async def _take(self, records: Sequence[Record]) -> None:
        work, latest_ns = self._work, self._work.position.input.latest_ns or 0
        for record in records:
            if record.appended_ns - latest_ns > _LEAST_OUTAGE_NS:
                await _retried(partial(self._verify, self._job.reads, work.position.input))
                break
            latest_ns = max(latest_ns, record.appended_ns)
        await self._report_gaps(self._job.reads, work.taken_to, records)
        is_busy = self._end is None or self._end - work.taken_to > self._job.batch
        await work.take(records, is_busy)
        appended_ns = records[-1].appended_ns
        waited_ns = time.time_ns() - appended_ns
        self._clock.take(work.taken_to, appended_ns, waited_ns, time.monotonic_ns())
        self.progressed_at = time.monotonic()

    async def _take_delayed(self) -> None:
        topic, due = self._job.reads, self._work.position.backlog.due()
        offsets = due.offsets
        records, read_to = await self._log.reader.fetch(topic, offsets, self._job.batch)
        await self._report_gaps(topic, offsets.start, records, read_to)
        await self._work.take_delayed(records, due, read_to)
        if read_to > offsets.start:
            self.progressed_at = time.monotonic()

    async def _apply_commands(self) -> None:
        # A reader of its own, whose long waits hold up no other request.
        reader = PartitionReader(self._cluster, self._job.service, [COMMANDS], self._number, 2000)
        await reader.start()
        try:
            while True:
                cursor = self._work.position.commands
                records, _ = await reader.fetch(COMMANDS, range(cursor.next, sys.maxsize), 32)
                if records:
                    await _retried(partial(self._verify, COMMANDS, cursor))
                    await self._report_gaps(COMMANDS, cursor.next, records)
                    await self._work.apply_commands(records)
        finally:
            await reader.stop()

    async def _watch_log(self) -> None:
        """Ask each second how much is left to read, and now and then if the logs are whole."""
        work, verified_s, earlier = self._work, time.monotonic(), None
        while True:
            asked_ns, taken_to, lag = time.monotonic_ns(), work.taken_to, None
            with suppress(KafkaError):
                end = await self._log.reader.end_of(self._job.reads)
                if end < taken_to or time.monotonic() - verified_s >= _VERIFY_EVERY_S:
                    await self._verify(self._job.reads, work.position.input)
                    if self._job.takes_commands:
                        await self._verify(COMMANDS, work.position.commands)
                    verified_s = time.monotonic()
                self._end = end - self._job.trailing_markers
                left = max(0, self._end - taken_to)
                is_stuck = taken_to == earlier and (left or taken_to < work.position.input.next)
                lag = 0 if is_stuck and await self._pass_empty(range(taken_to, end)) else left
                backlog = work.position.backlog
                delayed = len(backlog.offsets) if backlog.delays else 0
                metrics.CONSUMER_LAG.labels(self._job.reads.name, self._number).set(lag + delayed)
            # A broker answers for its log's end even while a hung replica lets nothing be added.
            lag = None if self._log.is_stalled else lag
            self._lag, earlier = lag, taken_to
            self._clock.note(taken_to, lag, asked_ns, time.monotonic_ns())
            await asyncio.sleep(_TICK_S)

    async def _pass_empty(self, offsets: range) -> bool:
        """Offsets at the end that Faust never hands over may hold nothing to read."""
        topic, inbox = self._job.reads, self.inbox
        if inbox.next_offset != offsets.start or await self._log.reader.first(topic, offsets):
            return False
        loss = await self._log.deleted(topic, offsets)
        if inbox.next_offset != offsets.start:
            return False
        self._work.report(loss)
        self._work.pass_to(offsets.stop)
        inbox.next_offset = offsets.stop
        return True

    async def _verify(self, topic: Topic, cursor: Cursor) -> None:
        if await self._log.reader.rewritten_from(topic, cursor) is not None:
            raise RewrittenLogError(topic)

    async def _report_gaps(
        self, topic: Topic, expected: int, records: Sequence[Record], read_to: int = 0
    ) -> None:
        for offset in (*(record.offset for record in records), read_to):
            if offset > expected:
                missing = range(expected, offset)
                self._work.report(await _retried(partial(self._log.deleted, topic, missing)))
            expected = offset + 1

    def _behind_ns(self) -> int:
        return self._clock.behind_ns(time.monotonic_ns())


async def _retried(ask: Callable[[], Awaitable[_T]]) -> _T:
    """Wait out an outage: a question left unanswered could hide a loss."""
    while True:
        with suppress(KafkaError):
            return await ask()
        await asyncio.sleep(_TICK_S)
