"""Decides whether what the database holds of a topic can be built on."""

import time
from collections.abc import Mapping

from coilwatch.schema.topics import Topic
from coilwatch.storage.topic_store import RecordReader
from coilwatch_console.store.database import LastRead

_DELETIONS_KEPT_NS = 20 * 3600 * 10**9
"""Kafka forgets after a day that a key of a compacted topic was deleted."""


def can_resume(reader: RecordReader, topic: Topic, positions: Mapping[int, LastRead]) -> bool:
    """Tell whether the topic is the one that was read, and still holds all that came since.

    It is not after a restore, a move to another cluster, or the loss of a partition's tail.
    """
    if not positions:
        return True
    newest_ns = max(last.appended_ns for last in positions.values())
    if topic.compacted and time.time_ns() - newest_ns > _DELETIONS_KEPT_NS:
        return False
    held = reader.offsets(topic)
    if any(n not in held or last.offset >= held[n].stop for n, last in positions.items()):
        return False
    for partition, last in positions.items():
        if last.offset in held[partition]:
            reader.seek(topic, partition, last.offset)
            record = next(reader.read_to_end(topic, partition=partition), None)
            if record and record.offset == last.offset:
                return record.appended_ns == last.appended_ns
            if not topic.compacted:
                return False
    return True
