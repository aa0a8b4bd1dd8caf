"""What kafka-python and aiokafka fetch, as our own record."""

from typing import Any

from coilwatch.schema.records import Record
from coilwatch.schema.topics import Topic


def as_record(topic: Topic, fetched: Any) -> Record:
    place = topic, fetched.partition, fetched.offset, fetched.timestamp * 10**6
    return Record(*place, fetched.key or b"", fetched.value or b"")
