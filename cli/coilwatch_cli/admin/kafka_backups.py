"""Reads a backup's contents from Kafka, and writes them to new topics there."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

from coilwatch.broker.admin import check_topics, partition_counts
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.partitioning import partition_of_state
from coilwatch.broker.producer import Publisher
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch.stream.jobs import ALERTING
from coilwatch.stream.position import POSITION_KEY, Position
from coilwatch_cli.admin.backup_contents import contents
from coilwatch_cli.admin.backup_file import BACKED_UP
from coilwatch_cli.admin.consumer_groups import committed, count_replicas

_BATCH = 64


def read_contents(cluster: Cluster) -> Iterator[Output]:
    # Each topic by its own count, since a backup is the way out when one has been changed.
    partitions = partition_counts(cluster)
    offsets = committed(cluster, ALERTING.service, topics.COMMANDS)
    with TopicReader(cluster, max(partitions.values())) as reader:
        yield from contents(
            lambda topic, number: reader.read_to_end(topic, partition=number),
            partitions,
            {number: at.offset for number, at in offsets.items()},
        )


def write_contents(cluster: Cluster, saved: Iterable[Output]) -> None:
    partitions = check_topics(cluster)
    _require_unused(cluster, partitions)
    placed = (_placed(output, partitions) for output in saved)
    outputs = chain(_first_positions(cluster, partitions), placed)
    with closing(Publisher(cluster)) as publisher:
        while batch := list(islice(outputs, _BATCH)):
            publisher.publish_all(batch)


def _require_unused(cluster: Cluster, partitions: int) -> None:
    if count_replicas(cluster, ALERTING.service):
        raise BadInputError(f"alerting is running under --prefix {cluster.prefix}. Stop it first.")
    with TopicReader(cluster, partitions) as reader:
        # With no state, a command can only be waiting, and may go on waiting.
        for topic in (topic for topic in BACKED_UP if topic != topics.COMMANDS):
            if any(record.key != POSITION_KEY for record in reader.read_to_end(topic)):
                raise BadInputError(
                    f"{cluster.name(topic)} is not empty, and a restore would mix two histories. "
                    "Create topics under a new --prefix, or first delete these with Kafka's tools."
                )


def _first_positions(cluster: Cluster, partitions: int) -> list[Output]:
    """Without one, alerting would take commands that are older than the state to be applied."""
    started = committed(cluster, ALERTING.service, ALERTING.reads)
    unstarted = (number for number in range(partitions) if number not in started)
    return [Output(ALERTING.state, POSITION_KEY, Position().to_bytes(), n) for n in unstarted]


def _placed(output: Output, partitions: int) -> Output:
    is_state = output.topic == topics.ALERTING_STATE
    return (
        replace(output, partition=partition_of_state(output.key, partitions))
        if is_state
        else output
    )
