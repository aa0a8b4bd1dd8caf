"""Copies what cannot be had again out of the topics, and back into new ones of either kind."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from coilwatch.broker.cluster import DEFAULT_PREFIX
from coilwatch.errors import BadInputError
from coilwatch.files.outputs import check_output
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch.storage.kafka_topics import KafkaTopics
from coilwatch.storage.sqlite_topics import SqliteTopics
from coilwatch_cli.admin import box_backups, kafka_backups
from coilwatch_cli.admin.backup_file import BACKED_UP, Heading, is_backup, read_backup, write_backup


def back_up(store: KafkaTopics | SqliteTopics, path: Path) -> Counter[str]:
    """Return how many records of each topic it holds. The services may go on running."""
    check_output(path, is_backup)
    if isinstance(store, KafkaTopics):
        prefix, outputs = store.cluster.prefix, kafka_backups.read_contents(store.cluster)
    else:
        prefix, outputs = DEFAULT_PREFIX, box_backups.read_contents(store.folder)
    counts: Counter[str] = Counter()
    heading = Heading(format="coilwatch-backup", taken=datetime.now(UTC), prefix=prefix)
    write_backup(path, heading, _counted(outputs, counts, store.name))
    return counts


def restore(store: KafkaTopics | SqliteTopics, path: Path) -> Counter[str]:
    """Read the whole file before writing, since damage may show only at its end."""
    counts = Counter(output.topic.name for output in read_backup(path))
    if isinstance(store, KafkaTopics):
        kafka_backups.write_contents(store.cluster, read_backup(path))
    else:
        box_backups.write_contents(store.folder, read_backup(path))
    return counts


def in_words(counts: Counter[str]) -> str:
    return "these records: " + ", ".join(f"{t.name} {counts[t.name]}" for t in BACKED_UP)


def _counted(outputs: Iterable[Output], counts: Counter[str], where: str) -> Iterator[Output]:
    for output in outputs:
        counts[output.topic.name] += 1
        yield output
    # It would replace a good backup with nothing.
    if not counts[topics.ALERTING_STATE.name]:
        raise BadInputError(
            f"alerting has stored nothing in {where}. Check that this is the place."
        )
