"""Faust only keeps the membership and fetches. What else it would do must not lose or end work."""

import asyncio
from contextlib import asynccontextmanager, closing
from functools import partial

import aiokafka
import faust
from aiokafka.consumer.fetcher import Fetcher
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition

from coilwatch.broker.client_patches import apply_patches
from coilwatch.schema import topics
from coilwatch.stream.faust_adapter import Member, stay_in_group
from coilwatch.stream.jobs import WINDOWING
from tests.deployment import PATIENCE_S, until
from tests.stack.echo import at_once, send


@asynccontextmanager
async def in_group(site):
    values, leave = [], asyncio.Event()

    async def take(fetched):
        values.extend(bytes(record.value) for records in fetched.values() for record in records)

    apply_patches()
    member = Member(at_once, partial(at_once, None), take)
    staying = asyncio.create_task(stay_in_group(site.cluster, WINDOWING, member, leave))
    try:
        async with asyncio.timeout(PATIENCE_S):
            yield values
    finally:
        leave.set()
        await staying


def test_a_partition_that_went_back_hides_no_record_of_the_same_fetch(deploy):
    async def read(site):
        async with in_group(site) as values:
            await until(lambda: len(values) == 2)
        return sorted(values)

    with deploy(partitions=2) as site:
        name, brokers = site.cluster.name(topics.SAMPLES), site.cluster.brokers
        group = site.cluster.group(WINDOWING.service)
        with closing(KafkaConsumer(bootstrap_servers=brokers, group_id=group)) as consumer:
            consumer.commit({TopicPartition(name, 1): OffsetAndMetadata(100, "")})
        with closing(KafkaProducer(bootstrap_servers=brokers)) as producer:
            for number in (0, 1):
                producer.send(name, b"%d" % number, partition=number).get(30)

        assert asyncio.run(read(site)) == [b"0", b"1"]


def test_faust_looking_at_a_partition_that_has_no_position_ends_nothing(deploy, monkeypatch):
    ask_for_offsets, fetchers = Fetcher._proc_offset_request, []

    async def ask_slowly(fetcher, *arguments):
        fetchers.append(fetcher)
        await asyncio.sleep(0.5)
        return await ask_for_offsets(fetcher, *arguments)

    async def read(site):
        async with in_group(site) as values:
            await until(lambda: len(values) == 2)
            # Past the end, where a consumer is once the broker has lost its latest records.
            place = aiokafka.TopicPartition(site.cluster.name(topics.SAMPLES), 0)
            fetchers[0]._loop.call_soon_threadsafe(fetchers[0].seek_to, place, 100)
            await until(lambda: len(values) == 4)
        return values

    monkeypatch.setattr(Fetcher, "_proc_offset_request", ask_slowly)
    # It looks every 2.5 of these intervals.
    monkeypatch.setattr(faust, "App", partial(faust.App, broker_commit_interval=0.04))
    with deploy(partitions=1) as site:
        send(site, "a", "b")

        assert asyncio.run(read(site)) == [b"a", b"b", b"a", b"b"]
