"""A replica reads a partition's state again only if another has had the partition."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest
from kafka import KafkaProducer

from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch.stream.jobs import WINDOWING
from coilwatch.stream.partition_log import PartitionLog
from coilwatch.stream.position import Cursor, Position
from coilwatch.stream.transactions import TransactionWriter
from tests.deployment import eventually
from tests.stack.echo import echoed, echoing, send


def send_to_both(site, value):
    with closing(KafkaProducer(bootstrap_servers=site.cluster.servers)) as producer:
        for number in (0, 1):
            name, key = site.cluster.name(topics.SAMPLES), b"%d" % number
            producer.send(name, b"%s%d" % (value, number), key, partition=number).get(30)
    for number in (0, 1):
        echoed(site, f"{value.decode()}{number}")


def test_a_partition_that_stays_keeps_its_processor_and_one_that_returns_is_read_again(deploy):
    with deploy(partitions=2) as site, echoing(site) as first:
        send_to_both(site, b"a")
        with echoing(site) as second:
            send_to_both(site, b"b")
            assert (first.loads, second.loads) == (2, 1)
        eventually(lambda: first.loads == 3)
        send_to_both(site, b"c")

        counts = {echo["value"]: echo["count"] for echo in site.json(topics.TRENDS)}
        assert counts == {"a0": 1, "a1": 1, "b0": 2, "b1": 2, "c0": 3, "c1": 3}
        assert (first.loads, len(site.json(topics.TRENDS))) == (3, 6)


@pytest.mark.parametrize("since", ["nothing", "another wrote", "a write failed", "buffers wait"])
def test_the_state_is_read_unless_it_is_just_as_the_worker_left_it(deploy, since):
    async def own(cluster, name, key=None, position=None, last=None):
        writer = TransactionWriter(cluster, WINDOWING, name)
        log = PartitionLog(cluster, WINDOWING, 0, writer)
        await writer.start()
        try:
            state, opened = await log.open(lambda: None, own=last)
            if key:
                await log.write([Output(WINDOWING.state, key, b"1")], position or opened, 0)
            return state, log.last_write
        finally:
            await asyncio.gather(log.close(), writer.stop())

    async def come_back(cluster):
        await own(cluster, "earlier", b"T1")
        position = Position(0, Cursor(1)) if since == "buffers wait" else None
        _, last = await own(cluster, "first", b"T2", position)
        if since == "another wrote":
            await own(cluster, "other", b"T2")
        if since == "a write failed":
            last = replace(last, writes=last.writes + 1)
        return (await own(cluster, "again", last=last))[0]

    with deploy(partitions=1) as site:
        send(site, "a")
        state = asyncio.run(come_back(site.cluster))

    assert state == (None if since == "nothing" else {b"T1": b"1", b"T2": b"1"})
