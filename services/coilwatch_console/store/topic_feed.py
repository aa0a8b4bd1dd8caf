"""Reads whole topics from their start, committed records only, and joins no consumer group."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaConnectionError

from coilwatch.broker.client_patches import pass_over_empty_markers
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.fetched import as_record
from coilwatch.schema.records import Record
from coilwatch.schema.topics import Topic

_BATCH = 200


class Feed:
    def __init__(self, consumer: AIOKafkaConsumer, named: dict[str, Topic]) -> None:
        self._consumer = consumer
        self._named = named

    async def backlog(self) -> AsyncIterator[list[Record]]:
        """Yield batches until all that the topics hold now has been read."""
        ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
        for partition, end in ends.items():
            while await self._consumer.position(partition) < end:
                yield await self.batch(timeout_ms=100)

    async def batch(self, timeout_ms: int) -> list[Record]:
        found = await self._consumer.getmany(timeout_ms=timeout_ms, max_records=_BATCH)
        return [as_record(self._named[r.topic], r) for batch in found.values() for r in batch]


@asynccontextmanager
async def open_feed(
    cluster: Cluster, partitions: int, topics: Sequence[Topic]
) -> AsyncIterator[Feed]:
    pass_over_empty_markers()
    consumer = AIOKafkaConsumer(
        **cluster.connection,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        retry_backoff_ms=1000,  # it logs every try while a broker is away
    )
    named = {cluster.name(topic): topic for topic in topics}
    try:
        await consumer.start()
        consumer.assign([TopicPartition(name, n) for name in named for n in range(partitions)])
        yield Feed(consumer, named)
    except KafkaConnectionError as error:
        raise cluster.unreachable() from error
    finally:
        await consumer.stop()
