"""What Kafka knows of a service's consumer group."""

import time
from contextlib import suppress

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    NotCoordinatorError,
)

from coilwatch.broker.admin import open_admin
from coilwatch.broker.cluster import Cluster
from coilwatch.schema.topics import Topic
from coilwatch.stream.jobs import Job
from coilwatch.stream.position import Progress

_NO_COORDINATOR = CoordinatorNotAvailableError, CoordinatorLoadInProgressError, NotCoordinatorError
_COORDINATOR_WITHIN_S = 30.0
_RETRY_S = 0.2


def count_replicas(cluster: Cluster, service: str) -> int:
    group = cluster.group(service)
    with open_admin(cluster) as admin:
        # Unlike a description, this fails if the group is hidden from us and not just unknown.
        _offsets(admin, group)
        return len(admin.describe_groups([group])[group]["members"])


def committed(cluster: Cluster, service: str, topic: Topic) -> dict[int, OffsetAndMetadata]:
    """Return the group's offsets in a topic, by partition."""
    group = cluster.group(service)
    with open_admin(cluster) as admin:
        offsets = _offsets(admin, group)
    ours = cluster.name(topic)
    return {place.partition: at for place, at in offsets.items() if place.topic == ours}


def progress_of(cluster: Cluster, job: Job) -> dict[int, Progress]:
    offsets = committed(cluster, job.service, job.reads)
    found = {number: Progress.from_metadata(at.metadata or "") for number, at in offsets.items()}
    return {number: progress for number, progress in found.items() if progress}


def _offsets(admin: KafkaAdminClient, group: str) -> dict[TopicPartition, OffsetAndMetadata]:
    """Wait for the group's coordinator. A new cluster has none until it is first asked for one."""
    deadline_s = time.monotonic() + _COORDINATOR_WITHIN_S
    while time.monotonic() < deadline_s:
        with suppress(*_NO_COORDINATOR):
            return dict(admin.list_group_offsets(group)[group])
        time.sleep(_RETRY_S)
    return dict(admin.list_group_offsets(group)[group])
