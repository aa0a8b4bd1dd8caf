"""What Kafka knows of a service's consumer group."""

from coilwatch.broker.admin import open_admin
from coilwatch.broker.cluster import Cluster
from coilwatch.schema.topics import Topic


def count_replicas(cluster: Cluster, service: str) -> int:
    group = cluster.group(service)
    with open_admin(cluster) as admin:
        # Unlike a description, this fails if the group is hidden from us and not just unknown.
        admin.list_group_offsets(group)
        return len(admin.describe_groups([group])[group]["members"])


def taken_to(cluster: Cluster, service: str, topic: Topic) -> dict[int, int]:
    """Return, by partition, the offset before which the service has dealt with every record."""
    group = cluster.group(service)
    with open_admin(cluster) as admin:
        offsets = admin.list_group_offsets(group)[group]
    ours = cluster.name(topic)
    return {place.partition: at.offset for place, at in offsets.items() if place.topic == ours}
