"""A control room's side of the contract, with nothing but a Kafka client.

It learns the open alarms from `condition`, asks for a test alarm, follows `alerts` until that
comes, and acknowledges it:  python examples/control_room.py 127.0.0.1:19092
"""

import json
import sys
import uuid

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.consumer.fetcher import Fetcher

# kafka-python 3.0 stops for good at a transaction's marker that compaction has emptied.
Fetcher.PartitionRecords._contains_abort_marker = lambda _, batch: (
    batch.is_control_batch and any(marker.abort for marker in batch)
)

brokers, prefix = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "coilwatch"
producer = KafkaProducer(bootstrap_servers=brokers)  # It partitions by murmur2, as it must.


def open_topic(name: str) -> tuple[KafkaConsumer, dict[TopicPartition, int]]:
    consumer = KafkaConsumer(bootstrap_servers=brokers, isolation_level="read_committed")
    topic = f"{prefix}.{name}"
    partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
    consumer.assign(partitions)
    return consumer, consumer.end_offsets(partitions)


def send(asset: str, action: str, **fields: str) -> None:
    command = {"version": 1, "id": str(uuid.uuid4()), "asset": asset, "action": action}
    value = json.dumps(command | {"by": "control room", **fields}).encode()
    producer.send(f"{prefix}.commands", key=asset.encode(), value=value).get(30)


# Take a place in `alerts` first, so that no event can fall between the two topics.
alerts, ends = open_topic("alerts")
for partition, end in ends.items():
    alerts.seek(partition, end)

conditions, ends = open_topic("condition")
conditions.seek_to_beginning()
latest = {}
while any(conditions.position(partition) < end for partition, end in ends.items()):
    for records in conditions.poll(200).values():
        latest |= {record.key.decode(): record.value for record in records}
# An asset that was removed has no value.
latest = {asset: json.loads(value) for asset, value in latest.items() if value}
sequences = {asset: condition["sequence"] for asset, condition in latest.items()}
for asset, condition in latest.items():
    for alarm in condition["alarms"]:
        print("open:", asset, alarm["condition"], alarm["severity"], alarm["state"])

send("coilwatch", "test")
for record in alerts:
    alert = json.loads(record.value)
    if alert["sequence"] <= sequences.get(alert["asset"], 0):
        continue  # Already part of the condition, or a repeat.
    sequences[alert["asset"]] = alert["sequence"]
    print("event:", alert["asset"], alert["condition"], alert["event"])
    if alert["category"] == "test" and alert["event"] == "raised":
        send(alert["asset"], "acknowledge", incident=alert["incident"])
    if alert["category"] == "test" and alert["event"] == "acknowledged":
        break
