"""A new owner must be able to read the state after Kafka has compacted it, months on."""

import asyncio
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.record import MemoryRecords

from coilwatch.broker.topic_reader import TopicReader
from coilwatch.schema.records import Output
from coilwatch.stream.jobs import WINDOWING as JOB
from coilwatch.stream.partition_log import PartitionLog
from coilwatch.stream.position import POSITION_KEY, Position
from tests.deployment import PATIENCE_S

KEYS = {b"T1", POSITION_KEY}
HASTY = {"segment.ms": "50", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"}
EXAMPLE = Path(__file__).parents[2] / "examples" / "control_room.py"
EXAMPLES_START = EXAMPLE.read_text().partition("brokers, prefix =")[0]
READ_ALL = """
consumer = KafkaConsumer(bootstrap_servers=sys.argv[1], isolation_level="read_committed")
consumer.assign([place := TopicPartition(sys.argv[2], 0)])
consumer.seek_to_beginning()
keys, end = set(), consumer.end_offsets([place])[place]
while consumer.position(place) < end:
    keys |= {record.key for batch in consumer.poll(100).values() for record in batch}
print(sorted(keys))
"""


def has_empty_marker(folder):
    """Look in the broker's files, since no consumer shows one."""
    for segment in folder.glob("*.log"):
        records = MemoryRecords(segment.read_bytes())
        while batch := records.next_batch():
            if batch.is_control_batch and not batch.records_count:
                return True
    return False


def abandon_a_transaction(brokers, topic):
    """Write and die. The marker that aborts it is that producer's last word, so its batch stays."""
    settings = {"bootstrap_servers": brokers, "transactional_id": topic}
    with closing(KafkaProducer(**settings)) as dead, closing(KafkaProducer(**settings)) as heir:
        dead.init_transactions()
        dead.begin_transaction()
        dead.send(topic, b"aborted", b"T2").get(30)
        heir.init_transactions()


def test_the_state_is_read_after_compaction_has_emptied_a_transactions_marker(kafka, deploy):
    async def own(cluster, number):
        """Take the partition, replace the state, and return the one that was found."""
        log = PartitionLog(cluster, JOB, 0)
        try:
            state, position = await log.open(lambda: None)
            await log.write([Output(JOB.state, b"T1", b"%d" % number)], Position(number), 0)
            return state, position.rewind
        finally:
            await log.close()

    async def change_owners(cluster, folder):
        async with asyncio.timeout(PATIENCE_S):
            assert await own(cluster, 0) == ({}, 0)
            number, is_emptied = 0, False
            while not is_emptied:
                is_emptied = has_empty_marker(folder)
                found = await own(cluster, number + 1)
                assert found == ({b"T1": b"%d" % number}, number)
                number += 1
                await asyncio.sleep(0.3)

    with deploy(partitions=1) as deployment:
        name = deployment.cluster.name(JOB.state)
        with closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin:
            admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, HASTY)])
            cleaner = {"log.cleaner.backoff.ms": "100"}
            admin.alter_configs([ConfigResource(ConfigResourceType.BROKER, "1", cleaner)])
        abandon_a_transaction(kafka.address, name)
        asyncio.run(change_owners(deployment.cluster, kafka.folder / "data" / f"{name}-0"))

        with TopicReader(deployment.cluster, 1) as reader:
            assert {record.key for record in reader.read_to_end(JOB.state)} == KEYS
        as_example = [sys.executable, "-c", EXAMPLES_START + READ_ALL, kafka.address, name]
        printed = subprocess.check_output(as_example, timeout=PATIENCE_S, text=True)
        assert printed == f"{sorted(KEYS)}\n"
