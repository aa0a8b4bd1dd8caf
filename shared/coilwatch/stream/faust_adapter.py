"""The one place that touches Faust.

Faust keeps the group's membership, fetches and pushes back. It commits nothing and holds no table:
its commits can pass a record that is still buffered or that raised, and its table recovery can lose
records. Each partition's transactions do both jobs instead.
"""

import asyncio
import logging
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver

from coilwatch.broker.client_patches import require, require_attribute
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.fetched import as_record
from coilwatch.schema.records import Record
from coilwatch.schema.topics import MAX_RECORD_BYTES
from coilwatch.stream.jobs import Job

SESSION_TIMEOUT_S = 6.0
"""Most of the time to recover from a kill, and the least that a broker allows by default."""

_LEAVE_S = 6.0
_USUAL_RECORD_BYTES = 2**16
"""A fetch asks for about one batch. A larger record still comes, alone."""
_GATHER_MS = 200
"""How long the broker collects records. A transaction costs about as much as two windows do."""

_SETTINGS_REPLACED = (
    "_isolation_level",
    "_fetch_max_wait_ms",
    "_fetch_max_bytes",
    "_fetch_min_bytes",
    "_max_poll_records",
)

_FAUST_LOG = logging.getLogger("faust")


@dataclass(frozen=True)
class Member:
    """What a member of the group does. None may raise: Faust would log it and carry on."""

    on_assigned: Callable[[set[int]], Awaitable[None]]
    """Faust waits for it, and then seeks each partition to the group's committed offset."""
    on_revoked: Callable[[], Awaitable[None]]
    """Gives up every partition. The group's rebalance waits for it."""
    on_records: Callable[[int, list[Record]], Awaitable[None]]
    """Takes a partition's next records. Fetching stops while it waits."""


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


async def stay_in_group(cluster: Cluster, job: Job, member: Member, leave: asyncio.Event) -> None:
    """Take part in the job's consumer group until `leave` is set."""
    require(driver.AIOKafkaConsumerThread, "_create_consumer")
    require(driver.Consumer, "_new_consumer_thread")
    for setting in _SETTINGS_REPLACED:
        require_attribute(AIOKafkaConsumer, setting)
    with tempfile.TemporaryDirectory() as unused:
        app = _make_app(cluster, job, member, unused)
        running, leaving = asyncio.create_task(_run(app)), asyncio.create_task(leave.wait())
        await asyncio.wait([running, leaving], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            running.result()
        running.cancel()
        # Leaving spares the others the wait for a timeout, but needs a broker to tell.
        with suppress(TimeoutError):
            await asyncio.wait_for(app.stop(), _LEAVE_S)


async def _run(app: faust.App) -> None:
    await app.start()
    await app.wait()
    raise RuntimeError("Faust stopped") from app.crash_reason


def _make_app(cluster: Cluster, job: Job, member: Member, datadir: str) -> faust.App:
    app = faust.App(
        cluster.group(job.service),
        broker=[f"kafka://{server}" for server in cluster.servers],
        broker_credentials=_credentials(cluster),
        loop=asyncio.get_running_loop(),
        datadir=datadir,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        stream_recovery_delay=0,
        stream_wait_empty=False,
        stream_buffer_maxsize=4,
        broker_max_poll_records=job.batch,
        broker_session_timeout=SESSION_TIMEOUT_S,
        broker_heartbeat_interval=1.0,
        consumer_max_fetch_size=MAX_RECORD_BYTES,
        # Only fresh metadata shows that a deleted topic is back.
        consumer_metadata_max_age_ms=5000,
    )
    app.transport.Consumer = _CommittedConsumer  # type: ignore[misc]
    name = cluster.name(job.reads)
    topic = app.topic(name, key_serializer="raw", value_serializer="raw", acks=False)

    async def read(stream: Any) -> None:
        async for event in stream.events():
            records = [as_record(job.reads, fetched) for fetched in event.message.value]
            await member.on_records(event.message.partition, records)

    async def revoked(*_: object, **__: object) -> None:
        await member.on_revoked()

    async def assigned(*_: object, **__: object) -> None:
        await member.on_assigned(
            {p.partition for p in app.consumer.assignment() if p.topic == name}
        )

    app.agent(topic, name=job.service)(read)
    app.on_partitions_revoked.connect(revoked)
    app.on_rebalance_complete.connect(assigned)
    return app
