"""The one place that touches Faust.

Faust keeps the group's membership, fetches and pushes back. It commits nothing and holds no table:
its commits can pass a record that is still buffered or that raised, and its table recovery can lose
records. Each partition's transactions do both jobs instead.
"""

import asyncio
import logging
import sys
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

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
_FETCH_RECORDS = 128
"""Faust holds three such lots while a partition is busy."""

_SETTINGS_REPLACED = (
    "_isolation_level",
    "_fetch_max_wait_ms",
    "_fetch_max_bytes",
    "_fetch_min_bytes",
)

_FAUST_LOG = logging.getLogger("faust")


@dataclass(frozen=True)
class Member:
    """What a member of the group does. None may raise: Faust would log it and carry on."""

    on_assigned: Callable[[set[int]], Awaitable[None]]
    """Faust waits for it, and then seeks each partition to the group's committed offset."""
    on_revoked: Callable[[], Awaitable[None]]
    """Gives up every partition. The group's rebalance waits for it."""
    on_records: Callable[[Mapping[int, list[Record]]], Awaitable[None]]
    """Takes the next records, by partition. Fetching stops while it waits."""


def _credentials(cluster: Cluster) -> faust.SASLCredentials | faust.SSLCredentials | None:
    if login := cluster.login:
        return faust.SASLCredentials(**vars(login), ssl_context=cluster.tls)
    return faust.SSLCredentials(cluster.tls) if cluster.tls else None


class _CommittedThread(driver.AIOKafkaConsumerThread):
    logger = _FAUST_LOG

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> Any:
        consumer = super()._create_consumer(loop)
        consumer._isolation_level = "read_committed"
        job = cast(_CommittedConsumer, self.consumer).job
        consumer._fetch_max_wait_ms = job.gather_ms
        consumer._fetch_max_bytes = consumer._fetch_min_bytes = job.fetch_bytes
        return consumer

    async def getmany(self, active_partitions: Any, timeout: float) -> Any:
        """Pass a whole fetch through Faust as its last record, since it spends 0.3 ms on each.

        Faust drops a record that is before the last one it saw, so the offset is the highest.
        """
        fetched: Any = await super().getmany(active_partitions, timeout)
        runs = {place: run for place, run in fetched.items() if run}
        return {
            place: [replace(runs[place][-1], value=runs, offset=sys.maxsize)]
            for place in list(runs)[-1:]
        }


class _CommittedConsumer(driver.Consumer):
    """Unless it runs the transactions itself, Faust also reads what a killed writer aborted."""

    logger = _FAUST_LOG
    job: Job

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)

    def verify_event_path(self, *_: Any) -> None:
        """Faust's watch for stalls only logs, and crashes while an offset is being reset."""


async def stay_in_group(cluster: Cluster, job: Job, member: Member, leave: asyncio.Event) -> None:
    """Take part in the job's consumer group until `leave` is set."""
    require(driver.AIOKafkaConsumerThread, "_create_consumer")
    require(driver.Consumer, "_new_consumer_thread")
    require(driver.Consumer, "verify_event_path")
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
        stream_buffer_maxsize=1,
        broker_check_crcs=False,  # `CheckedBatches` does it
        broker_max_poll_records=_FETCH_RECORDS,
        broker_session_timeout=SESSION_TIMEOUT_S,
        broker_heartbeat_interval=1.0,
        consumer_max_fetch_size=MAX_RECORD_BYTES,
        # Only fresh metadata shows that a deleted topic is back.
        consumer_metadata_max_age_ms=5000,
    )

    app.transport.Consumer = type("JobConsumer", (_CommittedConsumer,), {"job": job})  # type: ignore[misc]
    name = cluster.name(job.reads)
    topic = app.topic(name, key_serializer="raw", value_serializer="raw", acks=False)

    async def read(stream: Any) -> None:
        async for event in stream.events():
            runs = event.message.value.items()
            await member.on_records(
                {place.partition: [as_record(job.reads, one) for one in run] for place, run in runs}
            )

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
