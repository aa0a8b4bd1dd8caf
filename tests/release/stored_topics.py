"""The records that the release left in its topics."""

import gzip
import json
from base64 import b64decode
from pathlib import Path

from coilwatch.schema.records import Record
from coilwatch.schema.topics import TOPICS

STORED = Path(__file__).parent / "stored"


def _read():
    named = {topic.name: topic for topic in TOPICS}
    with gzip.open(STORED / "topics.jsonl.gz") as file:
        for offset, line in enumerate(map(json.loads, file)):
            key, value = line["key"].encode(), b64decode(line["value"])
            yield Record(named[line["topic"]], 0, offset, line["time_ns"], key, value)


RECORDS = list(_read())
STOPPED_NS = max(record.appended_ns for record in RECORDS)


def held(topic):
    return [record for record in RECORDS if record.topic == topic]
