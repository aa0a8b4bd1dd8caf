"""What a worker says of itself while its group is unsettled."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest
import uvloop
from aiokafka.conn import AIOKafkaConnection, create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest

from coilwatch.broker.client_patches import apply_patches, require, require_attribute
from coilwatch.errors import UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch.serving import health
from coilwatch.stream import worker as workers
from coilwatch.stream.jobs import WINDOWING
from coilwatch.stream.partition_log import PartitionLog
from coilwatch.stream.position import Position
from coilwatch.stream.transactions import Commit, TransactionWriter
from coilwatch_windowing.aligner import BufferLimits
from coilwatch_windowing.processor import Windowing
from tests.deployment import PATIENCE_S, until


@pytest.fixture
def cluster(deploy):
    with deploy(partitions=1) as deployment:
        yield deployment.cluster


@asynccontextmanager
async def working(cluster):
    worker = workers.Worker(cluster, WINDOWING, lambda _, state: Windowing(BufferLimits(), state))
    probes, stop = health.Health(), asyncio.Event()
    async with asyncio.timeout(PATIENCE_S), asyncio.TaskGroup() as group:
        group.create_task(worker.run(probes, stop))
        yield worker, probes
        stop.set()


def test_just_after_a_pause_it_speaks_for_no_partition(cluster, monkeypatch):
    """Or it would resolve, in Alertmanager, the alarms that its successor had raised."""
    monkeypatch.setattr(workers, "_PAUSED_S", 1.5)
    monkeypatch.setattr(workers, "_DOUBT_S", 1.0)

    async def pause():
        async with working(cluster) as (worker, _):
            await until(lambda: worker.surely_owned)
            time.sleep(1.6)
            assert (len(worker.processors), worker.surely_owned) == (1, [])
            await until(lambda: worker.surely_owned)

    asyncio.run(pause())


def test_a_writer_keeps_the_topics_that_it_first_learnt_of_by_chance(cluster):
    async def write():
        writer = TransactionWriter(cluster, WINDOWING, "one")
        await writer.start()
        client = writer._producer.client
        try:
            await client.force_metadata_update()  # it follows no topic yet, so this brings all
            client.add_topic(cluster.name(WINDOWING.state))  # and this refresh only that one
            commit = Commit(0, [Output(topics.WINDOWS, b"T1", b"a")], Position(), 0)
            await asyncio.wait_for(writer.write(commit), 20)
        finally:
            await writer.stop()
        return writer.ends

    assert {place.topic for place in asyncio.run(write())} == {
        cluster.name(topic) for topic in (topics.WINDOWS, WINDOWING.state)
    }


def test_a_connection_that_closes_while_it_seeks_its_coordinator_does_not_end_it(
    cluster, monkeypatch
):
    apply_patches()
    send, failures = AIOKafkaConnection.send, [KafkaConnectionError("closed")]

    def fail_once(connection, request, **options):
        is_producers = "producer" in connection._client_id
        if isinstance(request, FindCoordinatorRequest) and is_producers and failures:
            raise failures.pop()
        return send(connection, request, **options)

    async def start():
        async with working(cluster) as (_, probes):
            await until(lambda: probes.ready())

    monkeypatch.setattr(AIOKafkaConnection, "send", fail_once)
    asyncio.run(start())
    assert not failures


def test_a_request_on_a_connection_that_was_just_reset_can_be_tried_again(cluster):
    async def ask():
        host, _, port = cluster.servers[0].rpartition(":")
        connection = await create_conn(host, int(port))
        connection._writer.transport.abort()
        await asyncio.sleep(0)  # The socket is closed, and the reader has yet to learn it.
        with pytest.raises(KafkaConnectionError):
            await connection.send(MetadataRequest([]))

    apply_patches()
    uvloop.run(ask())


def test_a_rebalance_that_never_ends_fails_the_liveness_probe(cluster, monkeypatch):
    open_log = PartitionLog.open

    async def rebalance():
        is_stuck, is_freed = asyncio.Event(), asyncio.Event()

        async def stick(*arguments, **options):
            is_stuck.set()
            await is_freed.wait()
            return await open_log(*arguments, **options)

        monkeypatch.setattr(PartitionLog, "open", stick)
        async with working(cluster) as (_, probes):
            await is_stuck.wait()
            assert probes.live()
            monkeypatch.setattr(health, "STALLED_S", 1.5)
            await until(lambda: not probes.live())
            is_freed.set()
            await until(lambda: probes.ready() and probes.live())

    asyncio.run(rebalance())


def test_a_library_that_lacks_a_patched_part_is_refused_by_name():
    with pytest.raises(UnavailableError, match=r"aiokafka.conn has no AIOKafkaConnection.gone"):
        require(AIOKafkaConnection, "gone")
    with pytest.raises(UnavailableError, match="_gone"):
        require_attribute(AIOKafkaConnection, "_gone")
