"""Each topic's records, as the release wrote them, are read with nothing left out."""

import json

import pytest

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert, AssetCondition, Command, Heartbeat
from coilwatch.schema.documents import utc
from coilwatch.schema.records import DeadLetter
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch_console.store.read_model import ReadModel
from tests.release.stored_topics import RECORDS, STOPPED_NS, held

FORMS = {
    topics.ALERTS: Alert,
    topics.CONDITION: AssetCondition,
    topics.COMMANDS: Command,
    topics.HEARTBEATS: Heartbeat,
    topics.TRENDS: Trend,
    topics.SNAPSHOTS: Snapshot,
    topics.DEAD_LETTERS: DeadLetter,
}


def limited_to(new, old):
    """Return `new` without the fields that were added since `old`, at any depth."""
    if isinstance(old, dict):
        return {name: limited_to(new[name], value) for name, value in old.items()}
    if isinstance(old, list):
        return [limited_to(*pair) for pair in zip(new, old, strict=True)]
    return new


@pytest.mark.parametrize("topic", FORMS, ids=lambda topic: topic.name)
def test_json_records_keep_every_field(topic):
    stored = [json.loads(record.value) for record in held(topic)]
    read = [json.loads(FORMS[topic].from_bytes(record.value).to_bytes()) for record in held(topic)]

    assert stored
    assert limited_to(read, stored) == stored


def test_samples_windows_and_evidence_open():
    reading, block = (protobuf.read_sample_record(r.value) for r in held(topics.SAMPLES))
    passed_on, window = (protobuf.read_window_record(r.value) for r in held(topics.WINDOWS))
    evidence = [protobuf.read_evidence_record(r.value) for r in held(topics.EVIDENCE)]

    assert reading == passed_on
    assert (reading.load_pu, sorted(reading.temperatures_c)) == (0.7, ["A", "B"])
    assert block.samples.shape == (1, 5120)
    assert window.capture == block.capture
    assert window.signals["vibration"].shape == (1, 2048)
    alerts = [json.loads(record.value) for record in held(topics.ALERTS)]
    cited = {(id_, a["incident"]) for a in alerts for id_ in a["evidence"]["windows"]}
    assert set() < {(kept.id, incident) for kept, incident in evidence if incident} <= cited


def test_the_console_reads_them_all():
    console = ReadModel(partitions=1)
    for record in RECORDS:
        console.take(record, utc(STOPPED_NS))

    assert console.unreadable == 0
    assert sorted(console.conditions) == ["T1", "T2", "T3", "T4", "T5"]
    assert console.indicators["T2"]
