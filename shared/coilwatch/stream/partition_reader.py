"""Reads any stretch of one partition of a job's topics, and asks the broker about its log."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from aiokafka import AIOKafkaConsumer, OffsetAndMetadata, TopicPartition

from coilwatch.broker.client_patches import committed_offsets
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.failures import stop_soon
from coilwatch.broker.fetched import as_record
from coilwatch.schema.records import Record
from coilwatch.schema.topics import Topic
from coilwatch.stream.position import Cursor

_BATCH = 500
_FETCH_BYTES = 2**20
"""The last fetch stays in memory. A larger record still comes whole, as the first of its fetch."""


class PartitionReader:
    """With partitions assigned by hand it never joins its group, but can read the group's offsets.

    Each method retries while Kafka is away, and may then raise aiokafka's `KafkaError`.
    """

    def __init__(
        self, cluster: Cluster, service: str, topics: Sequence[Topic], number: int, wait_ms: int
    ) -> None:
        """A fetch that finds nothing waits `wait_ms`, and holds up the reader's other requests."""
        self._places = {topic: TopicPartition(cluster.name(topic), number) for topic in topics}
        self._wait_ms = wait_ms
        self._at: dict[Topic, int] = {}
        self._fetching = asyncio.Lock()
        self._consumer = AIOKafkaConsumer(
            **cluster.connection,
            group_id=cluster.group(service),
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            check_crcs=False,  # `CheckedBatches` does it
            fetch_max_wait_ms=wait_ms,
            max_partition_fetch_bytes=_FETCH_BYTES,
        )

    async def start(self) -> None:
        await self._consumer.start()
        # All at once: aiokafka fails if an assignment changes while it looks for the coordinator.
        self._consumer.assign(list(self._places.values()))
        self._consumer.pause(*self._places.values())

    async def stop(self) -> None:
        await stop_soon(self._consumer)

    async def fetch(self, topic: Topic, offsets: range, most: int) -> tuple[list[Record], int]:
        """Return the first records of a stretch, perhaps none yet, and the offset to go on from."""
        place = self._places[topic]
        async with self._fetching:
            if self._at.pop(topic, None) != offsets.start:
                self._consumer.seek(place, offsets.start)
            self._consumer.resume(place)
            try:
                found = await self._consumer.getmany(
                    place, timeout_ms=self._wait_ms, max_records=most
                )
                self._at[topic] = at = await self._consumer.position(place)
            finally:
                self._consumer.pause(place)
        records = [as_record(topic, one) for one in found.get(place, ()) if one.offset in offsets]
        return records, min(max(at, offsets.start), offsets.stop)

    async def read(
        self, topic: Topic, offsets: range, most: int = _BATCH
    ) -> AsyncIterator[list[Record]]:
        while offsets:
            records, at = await self.fetch(topic, offsets, most)
            offsets = range(at, offsets.stop)
            if records:
                yield records

    async def first(self, topic: Topic, offsets: range) -> Record | None:
        """Return None if the stretch holds only transaction markers and aborted records."""
        async for records in self.read(topic, offsets, most=1):
            return records[0]
        return None

    async def start_of(self, topic: Topic) -> int:
        place = self._places[topic]
        return int((await self._consumer.beginning_offsets([place]))[place])

    async def end_of(self, topic: Topic) -> int:
        place = self._places[topic]
        return int((await self._consumer.end_offsets([place]))[place])

    async def first_after(self, topic: Topic, time_ns: int) -> int:
        """Return the first offset that was appended after a time, or else the end."""
        place, end = self._places[topic], await self.end_of(topic)
        found = (await self._consumer.offsets_for_times({place: time_ns // 10**6 + 1}))[place]
        return int(found.offset) if found else end

    async def committed(self, topic: Topic) -> OffsetAndMetadata | None:
        place = self._places[topic]
        return (await committed_offsets(self._consumer, [place])).get(place)

    async def rewritten_from(self, topic: Topic, cursor: Cursor) -> int | None:
        """Return where to read on, if the log has lost records from before the cursor.

        The log may have grown past the cursor again, so its end alone does not tell.
        """
        if cursor.latest_ns is None:
            end = await self.end_of(topic)
            return end if end < cursor.next else None
        later = await self.first_after(topic, cursor.latest_ns)
        if later >= cursor.next:
            return None
        if await self.end_of(topic) < cursor.next:
            return later
        # Transaction markers and aborted records have times too, which the cursor never saw.
        async for records in self.read(topic, range(later, cursor.next)):
            if any(record.appended_ns > cursor.latest_ns for record in records):
                return later
        return None
