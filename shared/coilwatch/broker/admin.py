"""Creates the topics, and checks them before a service trusts them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import AuthorizationError

from coilwatch.broker.client_patches import apply_patches
from coilwatch.broker.cluster import CONNECT_TIMEOUT_MS, Cluster
from coilwatch.broker.failures import explained
from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.topics import DEFAULT_PARTITIONS, TOPICS, WAY_TO_REPARTITION, Topic

_REPLICAS = 3
_OFFSETS_REPLICAS = "offsets.topic.replication.factor"


def create_topics(cluster: Cluster, partitions: int | None, replicas: int | None) -> list[str]:
    """Create the topics that are missing, and return their names."""
    with open_admin(cluster) as admin:
        counts = _partition_counts(admin, cluster)
        partitions = partitions or next(iter(counts.values()), DEFAULT_PARTITIONS)
        _require_count(counts, partitions)
        replicas = replicas or min(_REPLICAS, _cluster_size(admin))
        shared = {"min.insync.replicas": str(max(1, replicas - 1))}
        missing = {
            cluster.name(topic): {
                "num_partitions": partitions,
                "replication_factor": replicas,
                "configs": topic.config | shared,
            }
            for topic in TOPICS
            if cluster.name(topic) not in counts
        }
        if missing:
            admin.create_topics(missing, wait_for_metadata=True)
        return list(missing)


def check_topics(cluster: Cluster) -> int:
    """Return the partition count that all the topics share."""
    counts = {cluster.name(topic): count for topic, count in partition_counts(cluster).items()}
    partitions = min(counts.values())
    _require_count(counts, partitions)
    return partitions


def partition_counts(cluster: Cluster) -> dict[Topic, int]:
    with open_admin(cluster) as admin:
        counts = _partition_counts(admin, cluster)
    for topic in TOPICS:
        if cluster.name(topic) not in counts:
            raise UnavailableError(
                f"{cluster.brokers} has no topic {cluster.name(topic)}. Run `coilwatch topics` "
                "with the same --prefix, check its spelling, or let this user describe the topics."
            )
    return {topic: counts[cluster.name(topic)] for topic in TOPICS}


def _cluster_size(admin: KafkaAdminClient) -> int:
    """Count the brokers that are down too. Before Kafka 4 only replicas and settings show them."""
    brokers = admin.describe_cluster()["brokers"]
    partitions = (one for topic in admin.describe_topics() for one in topic["partitions"])
    sizes = [len(brokers), *(len(partition["replica_nodes"]) for partition in partitions)]
    up = str(next(broker["broker_id"] for broker in brokers if not broker.get("is_fenced")))
    with suppress(AuthorizationError, KeyError):
        described = admin.describe_configs([ConfigResource("BROKER", up)], config_filter="all")
        sizes.append(int(described["broker"][up][_OFFSETS_REPLICAS]["value"]))
    return max(sizes)


def _require_count(counts: dict[str, int], partitions: int) -> None:
    for name, count in counts.items():
        if count != partitions:
            raise BadInputError(
                f"{name} has {count} partitions, not {partitions}. {WAY_TO_REPARTITION}"
            )


def _partition_counts(admin: KafkaAdminClient, cluster: Cluster) -> dict[str, int]:
    ours = {cluster.name(topic) for topic in TOPICS}
    # Asking for a topic by name would create it, with the wrong settings, on many brokers.
    described = admin.describe_topics()
    return {topic["name"]: len(topic["partitions"]) for topic in described if topic["name"] in ours}


@contextmanager
def open_admin(cluster: Cluster) -> Iterator[KafkaAdminClient]:
    apply_patches()
    with explained(cluster):
        admin = KafkaAdminClient(**cluster.connection, bootstrap_timeout_ms=CONNECT_TIMEOUT_MS)
        with closing(admin):
            yield admin
