"""Follows topics from their start, as a plain consumer of committed records."""

import time
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import UnavailableError
from coilwatch.schema.topics import Topic

_PATIENCE_S = 120


class Reader:
    def __init__(self, cluster: Cluster, partitions: int) -> None:
        self._cluster = cluster
        self._partitions = partitions
        self._consumers: dict[Topic, KafkaConsumer] = {}

    def news(self, topic: Topic) -> list[Any]:
        """Return the records up to the topic's present end that no earlier call returned."""
        name = self._cluster.name(topic)
        partitions = [TopicPartition(name, number) for number in range(self._partitions)]
        if topic not in self._consumers:
            self._consumers[topic] = KafkaConsumer(
                **self._cluster.connection,
                auto_offset_reset="earliest",
                isolation_level="read_committed",
                fetch_max_wait_ms=50,
                reconnect_backoff_max_ms=1000,
            )
            self._consumers[topic].assign(partitions)
        consumer, patience_ms = self._consumers[topic], _PATIENCE_S * 1000
        deadline, records = time.monotonic() + _PATIENCE_S, []
        for partition, end in consumer.end_offsets(partitions, patience_ms).items():
            while (consumer.position(partition, patience_ms) or 0) < end:
                if time.monotonic() > deadline:
                    raise UnavailableError(f"{partition} could not be read up to offset {end}")
                for batch in consumer.poll(100).values():
                    records += batch
        return records

    def close(self) -> None:
        for consumer in self._consumers.values():
            consumer.close(timeout_ms=5000)
