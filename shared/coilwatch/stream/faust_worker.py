"""The one place that touches Faust.

Faust keeps the group's membership, fetches and pushes back. It commits nothing and holds no table:
its commits can pass a record that is still buffered or that raised, and its table recovery can lose
records. Each partition's ledger does both jobs instead.
"""

import asyncio
import logging
import tempfile
import time
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic

import faust
import structlog
from faust.transport.drivers import aiokafka as driver

from coilwatch.broker.cluster import Cluster
from coilwatch.broker.fetched import as_record
from coilwatch.schema.topics import MAX_RECORD_BYTES
from coilwatch.serving.health import Health, is_recent
from coilwatch.stream.partition_task import P, Partition, ProcessorFactory
from coilwatch.stream.transactions import Job, PartitionLog

_SESSION_TIMEOUT_S = 6.0
"""Most of the time to recover from a kill, and the least that a broker allows by default."""
_DRAIN_S = 8.0
_LEAVE_S = 6.0
_PAUSED_S = _SESSION_TIMEOUT_S - 2
"""A process that stood still for this long may have been put out of its group."""
_DOUBT_S = _SESSION_TIMEOUT_S
_USUAL_RECORD_BYTES = 2**16
"""A fetch asks for about one batch. A larger record still comes, alone."""
_GATHER_MS = 200
"""How long the broker collects records. A transaction costs about as much as two windows do."""

Work = Coroutine[Any, Any, None]

log = structlog.get_logger()
_FAUST_LOG = logging.getLogger("faust")


def _credentials(cluster: Cluster) -> faust.SASLCredentials | faust.SSLCredentials | None:
    if login := cluster.login:
        return faust.SASLCredentials(**vars(login), ssl_context=cluster.tls)
    return faust.SSLCredentials(cluster.tls) if cluster.tls else None


class _CommittedThread(driver.AIOKafkaConsumerThread):
    logger = _FAUST_LOG

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> Any:
        consumer = super()._create_consumer(loop)
        consumer._isolation_level = "read_committed"
        consumer._fetch_max_wait_ms = _GATHER_MS
        consumer._fetch_max_bytes = consumer._max_poll_records * _USUAL_RECORD_BYTES
        consumer._fetch_min_bytes = consumer._fetch_max_bytes // 2
        return consumer

    async def getmany(self, active_partitions: Any, timeout: float) -> Any:
        """Pass each partition's records through Faust as one, since it spends 0.3 ms on each."""
        fetched: Any = await super().getmany(active_partitions, timeout)
        return {tp: [replace(run[-1], value=run)] for tp, run in fetched.items() if run}


class _CommittedConsumer(driver.Consumer):
    """Unless it runs the transactions itself, Faust also reads what a killed writer aborted."""

    logger = _FAUST_LOG

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)


class Worker(Generic[P]):
    """One member of a service's consumer group."""

    def __init__(self, cluster: Cluster, job: Job, make_processor: ProcessorFactory[P]) -> None:
        self._cluster = cluster
        self._job = job
        self._make_processor = make_processor
        self._partitions: dict[int, Partition[P]] = {}
        self._running: list[asyncio.Task[None]] = []
        self._rebalancing = asyncio.Lock()
        self._assigned = self._leaving = False
        self._moved_at = time.monotonic()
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
        health.ready = lambda: self._assigned
        health.live = self._is_progressing
        with tempfile.TemporaryDirectory() as unused:
            app = self._make_app(unused)
            works = self._run_app(app), self._keep_pulse(), *beside
            running = [asyncio.create_task(self._guard(work)) for work in works]
            ends: list[asyncio.Future[Any]] = [asyncio.create_task(stop.wait()), self._failure]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if self._failure.done():
                self._failure.result()
            self._leaving = True
            await self._release()
            for task in running:
                task.cancel()
            # Leaving spares the others the wait for a timeout, but needs a broker to tell.
            with suppress(TimeoutError):
                await asyncio.wait_for(app.stop(), _LEAVE_S)

    def _make_app(self, datadir: str) -> faust.App:
        app = faust.App(
            self._cluster.group(self._job.service),
            broker=[f"kafka://{server}" for server in self._cluster.servers],
            broker_credentials=_credentials(self._cluster),
            loop=asyncio.get_running_loop(),
            datadir=datadir,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            stream_buffer_maxsize=4,
            broker_max_poll_records=self._job.batch,
            broker_session_timeout=_SESSION_TIMEOUT_S,
            broker_heartbeat_interval=1.0,
            consumer_max_fetch_size=MAX_RECORD_BYTES,
        )
        app.transport.Consumer = _CommittedConsumer  # type: ignore[misc]
        name = self._cluster.name(self._job.reads)
        topic = app.topic(name, key_serializer="raw", value_serializer="raw", acks=False)

        async def read(stream: Any) -> None:
            await self._guard(self._read(stream))

        async def revoked(*_: object, **__: object) -> None:
            await self._guard(self._release())

        async def assigned(*_: object, **__: object) -> None:
            numbers = {tp.partition for tp in app.consumer.assignment() if tp.topic == name}
            await self._guard(self._acquire(numbers))

        app.agent(topic, name=self._job.service)(read)
        app.on_partitions_revoked.connect(revoked)
        # Faust awaits this signal before it seeks, so the earlier owner is fenced by then.
        app.on_rebalance_complete.connect(assigned)
        return app

    async def _run_app(self, app: faust.App) -> None:
        await app.start()
        await app.wait()
        raise RuntimeError("Faust stopped") from app.crash_reason

    async def _read(self, stream: Any) -> None:
        async for event in stream.events():
            message = event.message
            if partition := self._partitions.get(message.partition):
                for fetched in message.value:
                    await partition.put(as_record(self._job.reads, fetched))

    async def _acquire(self, numbers: set[int]) -> None:
        await self._release()
        async with self._rebalancing:
            if self._leaving:
                return
            partitions = {
                number: Partition[P](
                    self._job, number, PartitionLog(self._cluster, self._job, number)
                )
                for number in numbers
            }
            opening = (p.open(self._make_processor, self._move) for p in partitions.values())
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
            await asyncio.gather(*(partition.close() for partition in partitions.values()))

    async def _guard(self, work: Work) -> None:
        """Keep a failure from Faust, which would log it, skip the record and carry on."""
        try:
            await work
        except Exception as error:
            if not self._failure.done():
                self._failure.set_exception(error)

    async def _keep_pulse(self) -> None:
        while True:
            earlier, self._awake_at = self._awake_at, time.monotonic()
            if self._awake_at - earlier > _PAUSED_S:
                self._doubted_until = self._awake_at + _DOUBT_S
            if self._assigned:
                self._move()
            await asyncio.sleep(1)

    def _move(self) -> None:
        self._moved_at = time.monotonic()

    def _is_progressing(self) -> bool:
        """A rebalance that never ends is a stall too, though the worker then owns nothing."""
        times = [partition.progressed_at for partition in self._partitions.values()]
        return is_recent(min([self._moved_at, *times]))
