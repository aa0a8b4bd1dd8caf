"""Reads topics' committed records from their start, and joins no consumer group."""

import time
from collections.abc import Iterator, Sequence
from typing import Self

from kafka import KafkaConsumer, TopicPartition

from coilwatch.broker.client_patches import apply_patches
from coilwatch.broker.cluster import CONNECT_TIMEOUT_MS, Cluster
from coilwatch.broker.failures import explained
from coilwatch.broker.fetched import as_record
from coilwatch.schema.records import Record
from coilwatch.schema.topics import MAX_RECORD_BYTES, Topic

_POLL_MS = 100
_BATCH = 200
_STUCK_AFTER_S = 60


class TopicReader:
    """Each record is returned once. Use it from one thread at a time."""

    def __init__(self, cluster: Cluster, partitions: int, wait_ms: int = 50) -> None:
        """A broker holds a fetch for `wait_ms` while it has nothing: raise it to follow long."""
        apply_patches()
        self._cluster = cluster
        self._partitions = partitions
        self._assigned: dict[TopicPartition, Topic] = {}
        self._next: dict[TopicPartition, int] = {}
        with explained(cluster):
            self._consumer = KafkaConsumer(
                **cluster.connection,
                bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
                request_timeout_ms=CONNECT_TIMEOUT_MS,
                reconnect_backoff_max_ms=2_000,
                allow_auto_create_topics=False,
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                isolation_level="read_committed",
                max_partition_fetch_bytes=MAX_RECORD_BYTES,
                fetch_max_wait_ms=wait_ms,
                metrics_enabled=False,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._consumer.close(timeout_ms=2_000)

    def offsets(self, topic: Topic) -> dict[int, range]:
        """Return the offsets that each partition holds."""
        ends = self._ends(self._places(topic))
        with explained(self._cluster):
            starts = self._consumer.beginning_offsets(list(ends))
        return {place.partition: range(starts[place], end) for place, end in ends.items()}

    def seek(self, topic: Topic, partition: int, offset: int) -> None:
        self._next[TopicPartition(self._cluster.name(topic), partition)] = offset
        self._assigned = {}

    def skip_to_end(self, topic: Topic, keep: int = 0) -> None:
        """Pass over all but the last offsets of each partition."""
        ends = self._ends(self._places(topic))
        self._next |= {place: max(0, end - keep) for place, end in ends.items()}
        self._assigned = {}

    def read_to_end(self, *topics: Topic, partition: int | None = None) -> Iterator[Record]:
        """Yield records, each partition's in order, at least until the topics' present ends."""
        every = {place: topic for topic in topics for place in self._places(topic)}
        places = {p: topic for p, topic in every.items() if partition in (None, p.partition)}
        ends = self._ends(list(places))
        moved_s = time.monotonic()
        while unread := [place for place, end in ends.items() if self._next.get(place, 0) < end]:
            before = dict(self._next)
            yield from self._poll(places, _POLL_MS)
            with explained(self._cluster):
                # Transaction markers move the position, and are not returned.
                self._next |= {
                    p: at for p in unread if (at := self._consumer.position(p, _POLL_MS))
                }
            if self._next != before:
                moved_s = time.monotonic()
            elif time.monotonic() - moved_s > _STUCK_AFTER_S:
                raise self._cluster.unreachable()

    def poll(self, topics: Sequence[Topic], timeout_s: float) -> list[Record]:
        """Return the next records of any of the topics, or none if none comes in that time."""
        places = {place: topic for topic in topics for place in self._places(topic)}
        return self._poll(places, round(timeout_s * 1000))

    def follow(self, topic: Topic, for_s: float) -> Iterator[Record]:
        deadline_s = time.monotonic() + for_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            yield from self.poll([topic], left_s)

    def _poll(self, places: dict[TopicPartition, Topic], timeout_ms: int) -> list[Record]:
        with explained(self._cluster):
            if places != self._assigned:
                self._consumer.assign(list(places))
                for place in places:
                    self._consumer.seek(place, self._next.get(place, 0))
                self._assigned = places
            batches = self._consumer.poll(timeout_ms, _BATCH)
        self._next |= {place: batch[-1].offset + 1 for place, batch in batches.items() if batch}
        return [as_record(places[place], one) for place, batch in batches.items() for one in batch]

    def _ends(self, places: list[TopicPartition]) -> dict[TopicPartition, int]:
        with explained(self._cluster):
            return dict(self._consumer.end_offsets(places, _STUCK_AFTER_S * 1000))

    def _places(self, topic: Topic) -> list[TopicPartition]:
        return [TopicPartition(self._cluster.name(topic), n) for n in range(self._partitions)]
