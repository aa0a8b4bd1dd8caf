"""One replica of a service: runs a task for each partition that its consumer group gives it."""

import asyncio
import time
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any, Generic
from uuid import uuid4

import structlog

from coilwatch.broker.client_patches import apply_patches
from coilwatch.broker.cluster import Cluster
from coilwatch.schema.records import Record
from coilwatch.schema.topics import TOPICS
from coilwatch.serving import metrics
from coilwatch.serving.health import Health, is_recent
from coilwatch.serving.process import RestartError
from coilwatch.stream.faust_adapter import SESSION_TIMEOUT_S, Member, stay_in_group
from coilwatch.stream.guard import P
from coilwatch.stream.inbox import Inbox
from coilwatch.stream.jobs import Job
from coilwatch.stream.partition_task import PartitionTask, ProcessorFactory, Released
from coilwatch.stream.transactions import TransactionWriter
from coilwatch.stream.upstream import Upstream, follow_upstream

_DRAIN_S = 8.0
_PAUSED_S = SESSION_TIMEOUT_S - 2
"""A process that stood still for this long may have been put out of its group."""
_DOUBT_S = SESSION_TIMEOUT_S
_FETCHES_HELD = 1.5
"""Over one, so that a batch is worked on while the one before waits for Kafka or a model."""

Work = Coroutine[Any, Any, None]

log = structlog.get_logger()


class Worker(Generic[P]):
    def __init__(self, cluster: Cluster, job: Job, make_processor: ProcessorFactory[P]) -> None:
        self._cluster = cluster
        self._job = job
        self._make_processor = make_processor
        self._partitions: dict[int, PartitionTask[P]] = {}
        self._released: dict[int, Released[P]] = {}
        self._writer: TransactionWriter | None = None
        self._running: list[asyncio.Task[None]] = []
        self._rebalancing = asyncio.Lock()
        self._has_room = asyncio.Event()
        self._assigned = self._leaving = False
        self._progressed_at = time.monotonic()
        """When it last had its assignment, or read some of the state for a new one."""
        self._awake_at, self._doubted_until = time.monotonic(), 0.0
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def processors(self) -> list[P]:
        return [partition.processor for partition in self._partitions.values()]

    @property
    def surely_owned(self) -> list[P]:
        """For work outside Kafka, which nothing fences: none just after a pause."""
        now = time.monotonic()
        is_doubtful = now - self._awake_at > _PAUSED_S or now < self._doubted_until
        return [] if is_doubtful else self.processors

    async def run(self, health: Health, stop: asyncio.Event, beside: Iterable[Work] = ()) -> None:
        """Work until `stop` is set. Any failure ends the worker, with nothing more committed."""
        apply_patches()
        job, leave = self._job, asyncio.Event()
        health.ready = lambda: self._assigned
        health.live = self._is_progressing
        for topic in TOPICS:
            metrics.DATA_LOSSES.labels(topic.name)
        works = [self._notice_pauses(), self._log_outages(), *beside]
        if job.upstream:
            works.append(follow_upstream(self._cluster, job.upstream, self._upstreams))
        member = Member(
            lambda numbers: self._guard(self._acquire(numbers)),
            lambda: self._guard(self._release()),
            self._put,
        )
        in_group = asyncio.create_task(
            self._guard(stay_in_group(self._cluster, job, member, leave))
        )
        running = [asyncio.create_task(self._guard(work)) for work in works]
        ends: list[asyncio.Future[Any]] = [asyncio.create_task(stop.wait()), self._failure]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        if self._failure.done() and not isinstance(self._failure.exception(), RestartError):
            self._failure.result()
        self._leaving = True
        await self._release()
        for task in running:
            task.cancel()
        leave.set()
        await in_group
        if self._failure.done() and not stop.is_set():
            self._failure.result()

    def _upstreams(self) -> dict[int, Upstream]:
        return {number: partition.upstream for number, partition in self._partitions.items()}

    async def _put(self, fetched: Mapping[int, list[Record]]) -> None:
        """Give the partitions their records at one moment, so that they share their batches."""
        most_bytes = _FETCHES_HELD * self._job.fetch_bytes
        while sum(one.inbox.held_bytes for one in self._partitions.values()) > most_bytes:
            self._has_room.clear()
            await self._has_room.wait()
        for number, records in fetched.items():
            if partition := self._partitions.get(number):
                partition.inbox.put(records)

    async def _acquire(self, numbers: set[int]) -> None:
        await self._release()
        async with self._rebalancing:
            if self._leaving:
                return
            own = {number: self._released.get(number) for number in numbers}
            self._released = {}
            self._writer = writer = TransactionWriter(self._cluster, self._job, uuid4().hex)
            await writer.start()
            inboxes = {number: Inbox(self._job.batch, self._has_room) for number in numbers}
            partitions = {
                number: PartitionTask[P](self._cluster, self._job, number, writer, inbox)
                for number, inbox in inboxes.items()
            }
            opening = (
                partition.open(self._make_processor, self._note_progress, own.pop(number))
                for number, partition in partitions.items()
            )
            await asyncio.gather(*opening)
            self._running = [asyncio.create_task(self._guard(p.run())) for p in partitions.values()]
            self._partitions, self._assigned = partitions, True
        log.info("partitions assigned", partitions=sorted(numbers))

    async def _release(self) -> None:
        async with self._rebalancing:
            partitions, self._partitions, self._assigned = self._partitions, {}, False
            for partition in partitions.values():
                partition.stop()
            if self._running:
                _, unfinished = await asyncio.wait(self._running, timeout=_DRAIN_S)
                for task in unfinished:
                    task.cancel()
            self._running = []
            self._released |= {n: p.released for n, p in partitions.items() if p.released}
            closing = [partition.close() for partition in partitions.values()]
            closing += [self._writer.stop()] if self._writer else []
            self._writer = None
            await asyncio.gather(*closing)

    async def _guard(self, work: Work) -> None:
        """Keep a failure from Faust, which would log it, skip the record and carry on."""
        try:
            await work
        except Exception as error:
            if not self._failure.done():
                self._failure.set_exception(error)

    async def _notice_pauses(self) -> None:
        while True:
            earlier, self._awake_at = self._awake_at, time.monotonic()
            if self._awake_at - earlier > _PAUSED_S:
                self._doubted_until = self._awake_at + _DOUBT_S
            if self._assigned:
                self._note_progress()
            await asyncio.sleep(1)

    async def _log_outages(self) -> None:
        """The Kafka clients log their attempts, and never that one has succeeded."""
        was_stalled = False
        while True:
            is_stalled = self._writer.is_stalled if self._assigned and self._writer else was_stalled
            if is_stalled and not was_stalled:
                log.warning("Kafka takes no writes, so the work waits")
            elif was_stalled and not is_stalled:
                log.info("Kafka takes writes again")
            was_stalled = is_stalled
            await asyncio.sleep(1)

    def _note_progress(self) -> None:
        self._progressed_at = time.monotonic()

    def _is_progressing(self) -> bool:
        """A rebalance that never ends is a stall too, though the worker then owns nothing."""
        times = [partition.progressed_at for partition in self._partitions.values()]
        return is_recent(min([self._progressed_at, *times]))
