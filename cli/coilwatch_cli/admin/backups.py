"""Copies what cannot be had again out of Kafka, and back into new topics."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path

from coilwatch.broker.admin import check_topics, partition_counts
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.partitioning import partition_of_state
from coilwatch.broker.producer import Publisher
from coilwatch.broker.topic_reader import open_reader
from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert, Command
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Output, Record
from coilwatch_alerting.processor import SERVICE
from coilwatch_alerting.state import AssetState
from coilwatch_cli.admin.backup_file import BACKED_UP, Heading, read_backup, write_backup
from coilwatch_cli.admin.consumer_groups import count_replicas, taken_to

_BATCH = 64


def back_up(cluster: Cluster, path: Path) -> Counter[str]:
    """Return how many records of each topic it holds. The services may go on running."""
    counts: Counter[str] = Counter()
    heading = Heading(format="coilwatch-backup", taken=datetime.now(UTC), prefix=cluster.prefix)
    write_backup(path, heading, _counted(_contents(cluster), counts, cluster))
    return counts


def restore(cluster: Cluster, path: Path) -> Counter[str]:
    counts = Counter(output.topic.name for output in read_backup(path))
    partitions = check_topics(cluster)
    _require_unused(cluster, partitions)
    outputs = (_placed(output, partitions) for output in read_backup(path))
    with closing(Publisher(cluster)) as publisher:
        while batch := list(islice(outputs, _BATCH)):
            publisher.publish_all(batch)
    return counts


def in_words(counts: Counter[str]) -> str:
    return "these records: " + ", ".join(f"{t.name} {counts[t.name]}" for t in BACKED_UP)


def _contents(cluster: Cluster) -> Iterator[Output]:
    """The state fixes the moment. Later events are left out, and later commands still wait."""
    # Each topic by its own count, since a backup is the way out when one has been changed.
    counts = partition_counts(cluster)
    obeyed_to = taken_to(cluster, SERVICE, topics.COMMANDS)
    sequences: dict[str, int] = {}
    for topic in BACKED_UP:
        with open_reader(cluster, topic, counts[topic]) as reader:
            for record in (
                _latest(reader.held(), counts[topic]) if topic.compacted else reader.held()
            ):
                value = record.value
                if topic == topics.ALERTING_STATE and b"\0" not in record.key:
                    sequences[record.key.decode()] = AssetState.from_bytes(value).incidents.sequence
                elif topic == topics.ALERTS and _is_later(value, sequences):
                    continue
                elif topic == topics.COMMANDS and record.offset < obeyed_to.get(
                    record.partition, 0
                ):
                    value = _as_history(record)
                if value:
                    yield Output(topic, record.key, value)


def _latest(records: Iterable[Record], partitions: int) -> Iterator[Record]:
    """Hold one partition at a time. Records from before a change of count come last, and so win."""
    earlier = []
    for partition, held in groupby(records, lambda record: record.partition):
        for record in {record.key: record for record in held}.values():
            is_state = record.topic == topics.ALERTING_STATE
            if (
                record.value
                and is_state
                and partition_of_state(record.key, partitions) != partition
            ):
                earlier.append(record)
            elif record.value:
                yield record
    yield from earlier


def _is_later(value: bytes, sequences: dict[str, int]) -> bool:
    with suppress(BadInputError):
        alert = Alert.from_bytes(value)
        return alert.sequence > sequences.get(alert.asset, 0)
    return False


def _as_history(record: Record) -> bytes:
    """Return nothing for a record that was no command, which alerting has set aside."""
    with suppress(BadInputError):
        command = Command.from_bytes(record.value)
        record.check_key(command.asset)
        command.obeyed = command.obeyed or utc(record.appended_ns)
        return command.to_bytes()
    return b""


def _require_unused(cluster: Cluster, partitions: int) -> None:
    if count_replicas(cluster, SERVICE):
        raise BadInputError(f"alerting is running under --prefix {cluster.prefix}. Stop it first.")
    # With no state, a command can only be waiting, and may go on waiting.
    for topic in (topic for topic in BACKED_UP if topic != topics.COMMANDS):
        with open_reader(cluster, topic, partitions) as reader:
            if next(reader.held(), None):
                raise BadInputError(
                    f"{cluster.name(topic)} is not empty, and a restore would mix two histories. "
                    "Create topics under a new --prefix, or first delete these with Kafka's tools."
                )


def _placed(output: Output, partitions: int) -> Output:
    is_state = output.topic == topics.ALERTING_STATE
    return (
        replace(output, partition=partition_of_state(output.key, partitions))
        if is_state
        else output
    )


def _counted(outputs: Iterable[Output], counts: Counter[str], cluster: Cluster) -> Iterator[Output]:
    for output in outputs:
        counts[output.topic.name] += 1
        yield output
    # It would replace a good backup with nothing.
    if not counts[topics.ALERTING_STATE.name]:
        raise BadInputError(
            f"alerting has stored nothing under --prefix {cluster.prefix}. Check it."
        )
