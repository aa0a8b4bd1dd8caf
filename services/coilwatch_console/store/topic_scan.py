"""Reads whole topics once, for an export or a report."""

import logging
from collections.abc import Callable, Sequence

from tqdm import tqdm

from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.records import Record
from coilwatch.storage.topic_store import TopicStore

log = logging.getLogger(__name__)


def scan_topics(
    store: TopicStore, scanned: Sequence[topics.Topic], take: Callable[[Record], None]
) -> None:
    """Pass each record to `take`. One for which it raises BadInputError is named and skipped."""
    with store.reader() as reader:
        for topic in scanned:
            records = reader.read_to_end(topic)
            for record in tqdm(records, topic.name, unit=" records", leave=False, disable=None):
                try:
                    take(record)
                except BadInputError as error:
                    # Anyone may send a bad command, and alerting has already set it aside.
                    if topic != topics.COMMANDS:
                        log.warning("skipped %s at %d: %s", topic.name, record.offset, error)
