"""What Kafka knows of a service's consumer group."""

from kafka import OffsetAndMetadata

from coilwatch.broker.admin import open_admin
from coilwatch.broker.cluster import Cluster
from coilwatch.schema.topics import Topic
from coilwatch.stream.jobs import Job
from coilwatch.stream.position import Progress


def count_replicas(cluster: Cluster, service: str) -> int:
    group = cluster.group(service)
    with open_admin(cluster) as admin:
        # Unlike a description, this fails if the group is hidden from us and not just unknown.
        admin.list_group_offsets(group)
        return len(admin.describe_groups([group])[group]["members"])


def committed(cluster: Cluster, service: str, topic: Topic) -> dict[int, OffsetAndMetadata]:
    """Return the group's offsets in a topic, by partition."""
    group = cluster.group(service)
    with open_admin(cluster) as admin:
        offsets = admin.list_group_offsets(group)[group]
    ours = cluster.name(topic)
    return {place.partition: at for place, at in offsets.items() if place.topic == ours}


def progress_of(cluster: Cluster, job: Job) -> dict[int, Progress]:
    offsets = committed(cluster, job.service, job.reads)
    found = {number: Progress.from_metadata(at.metadata or "") for number, at in offsets.items()}
    return {number: progress for number, progress in found.items() if progress}
