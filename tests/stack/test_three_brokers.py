"""One broker of three hangs: it keeps its connections, accepts new ones, and answers nothing."""

from contextlib import closing, suppress

from coilwatch.broker.admin import create_topics, open_admin
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.errors import UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.records import Output
from coilwatch_cli.doctor.storage import check_brokers
from tests.deployment import Deployment, eventually
from tests.stack.echo import echoing
from tools.local_kafka import LocalCluster


def first_partition(cluster, topic):
    with open_admin(cluster) as admin:
        return admin.describe_topics([cluster.name(topic)])[0]["partitions"][0]


def publish(cluster, value):
    """As a gateway does: with a new producer after each failure."""
    with suppress(UnavailableError), closing(Publisher(cluster)) as publisher:
        publisher.publish_all([Output(topics.SAMPLES, b"T1", value)])
        return True


def test_work_goes_on_and_new_topics_still_get_three_replicas(tmp_path):
    kafka, processed = LocalCluster(tmp_path, 3), []

    async def note(records):
        processed.extend(record.value for record in records)

    try:
        kafka.start()
        with Deployment(kafka.address, tmp_path, partitions=1) as site, echoing(site, before=note):
            assert publish(site.cluster, b"before")
            eventually(lambda: processed)
            leader = kafka.brokers[first_partition(site.cluster, topics.SAMPLES)["leader_id"] - 1]
            leader.hang()

            # The second is taken only once the first one's results are committed.
            for value in (b"during", b"after"):
                eventually(lambda value=value: publish(site.cluster, value))
                eventually(lambda value=value: value in processed)

            leader.kill()
            create_topics(later := Cluster(kafka.address, "later"), 1, None)
            assert len(first_partition(later, topics.ALERTS)["replica_nodes"]) == 3
            assert next(check_brokers(later)).status == "warning"
    finally:
        kafka.kill()
