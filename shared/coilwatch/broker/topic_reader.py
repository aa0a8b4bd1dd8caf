"""Reads one topic's committed records for a command, and joins no consumer group."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from kafka import KafkaConsumer, TopicPartition

from coilwatch.broker.client_patches import pass_over_empty_markers
from coilwatch.broker.cluster import CONNECT_TIMEOUT_MS, Cluster
from coilwatch.broker.failures import explained
from coilwatch.broker.fetched import as_record
from coilwatch.schema.records import Record
from coilwatch.schema.topics import MAX_RECORD_BYTES, Topic

_POLL_MS = 100
_STUCK_AFTER_S = 60


class Reader:
    def __init__(
        self, consumer: KafkaConsumer, cluster: Cluster, topic: Topic, partitions: Sequence[int]
    ) -> None:
        self._consumer = consumer
        self._cluster = cluster
        self._topic = topic
        places = [TopicPartition(cluster.name(topic), number) for number in partitions]
        self._ends: dict[TopicPartition, int] = consumer.end_offsets(places)
        self._starts: dict[TopicPartition, int] = consumer.beginning_offsets(places)

    def held(self, last: int | None = None) -> Iterator[Record]:
        """Yield what it held when opened, partition by partition, or the last offsets of each."""
        for place, end in self._ends.items():
            yield from self._from(place, end - last if last else 0)

    def waits_s(self, taken_to: Mapping[int, int]) -> list[float]:
        """Return how long the next record to be taken has waited, in each partition with one."""
        nexts = (next(self._from(p, taken_to.get(p.partition, 0)), None) for p in self._ends)
        return [time.time() - record.appended_ns / 1e9 for record in nexts if record]

    def coming(self, patience_s: float) -> Iterator[Record]:
        """Yield what has come since it was opened, and what comes in that time."""
        self._consumer.assign(list(self._ends))
        for place, end in self._ends.items():
            self._consumer.seek(place, end)
        deadline = time.monotonic() + patience_s
        while time.monotonic() < deadline:
            yield from self._poll()

    def _from(self, place: TopicPartition, offset: int) -> Iterator[Record]:
        self._consumer.assign([place])
        self._consumer.seek(place, at := max(self._starts[place], offset))
        end, moved_s = self._ends[place], time.monotonic()
        while at < end:
            yield from (record for record in self._poll() if record.offset < end)
            was, at = at, self._consumer.position(place, CONNECT_TIMEOUT_MS) or at
            if at > was:
                moved_s = time.monotonic()
            elif time.monotonic() - moved_s > _STUCK_AFTER_S:
                raise self._cluster.unreachable()

    def _poll(self) -> list[Record]:
        batches = self._consumer.poll(_POLL_MS).values()
        return [as_record(self._topic, fetched) for batch in batches for fetched in batch]


@contextmanager
def open_reader(cluster: Cluster, topic: Topic, partitions: int) -> Iterator[Reader]:
    pass_over_empty_markers()
    with explained(cluster):
        consumer = KafkaConsumer(
            **cluster.connection,
            bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
            allow_auto_create_topics=False,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            max_partition_fetch_bytes=MAX_RECORD_BYTES,
            fetch_max_wait_ms=_POLL_MS,
        )
        with closing(consumer):
            yield Reader(consumer, cluster, topic, range(partitions))
