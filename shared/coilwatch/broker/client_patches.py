"""Lets both Kafka clients read a compacted topic that transactions wrote.

A day after a transaction's records are compacted away, Kafka removes its marker too, and may keep
the marker's batch, empty. aiokafka 0.14 and kafka-python 3.0 raise an error there each time, so
that nothing after it can be read.
"""

from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from kafka.consumer.fetcher import Fetcher


def pass_over_empty_markers() -> None:
    PartitionRecords._contains_abort_marker = _aborts
    Fetcher.PartitionRecords._contains_abort_marker = _aborts


def _aborts(_: object, batch: Any) -> bool:
    marker = next(batch, None) if batch.is_control_batch else None
    return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)
