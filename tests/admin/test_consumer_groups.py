from coilwatch.broker.cluster import Cluster
from coilwatch_cli.admin.consumer_groups import count_replicas
from tools.local_kafka import LocalKafka, free_port


def test_a_kafka_that_has_never_had_a_consumer_has_no_replicas(tmp_path):
    kafka = LocalKafka(tmp_path, free_port())
    try:
        kafka.start()

        assert count_replicas(Cluster(kafka.address), "alerting") == 0
    finally:
        kafka.stop()
