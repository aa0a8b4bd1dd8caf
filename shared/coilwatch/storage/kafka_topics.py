"""The `TopicStore` of a Kafka cluster."""

from dataclasses import dataclass

from coilwatch.broker.admin import check_topics, open_admin
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.broker.topic_reader import TopicReader


@dataclass(frozen=True)
class KafkaTopics:
    cluster: Cluster

    @property
    def name(self) -> str:
        return f"Kafka at {self.cluster.brokers}, under --prefix {self.cluster.prefix}"

    def identity(self) -> str:
        with open_admin(self.cluster) as admin:
            cluster_id = admin.describe_cluster().get("cluster_id")
        return f"{cluster_id or self.cluster.brokers}/{self.cluster.prefix}"

    def partitions(self) -> int:
        return check_topics(self.cluster)

    def reader(self, wait_ms: int = 50) -> TopicReader:
        return TopicReader(self.cluster, self.partitions(), wait_ms)

    def publisher(self) -> Publisher:
        return Publisher(self.cluster)
