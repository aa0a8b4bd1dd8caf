"""Windowing and alerting go on from the release's state as if they had never stopped."""

import asyncio
import json
import shutil
from contextlib import closing

import pytest

from coilwatch.files import ReadOptions, open_recording
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output
from coilwatch.signals.readings import Reading
from coilwatch.stream.local import MemoryLog
from coilwatch_cli.admin.backup_file import read_backup
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_gateway.forwarding.spool import Spool
from tests.release.stored_topics import RECORDS, STOPPED_NS, STORED, held

NOW_NS = STOPPED_NS + 5 * 10**9
STATE_TOPICS = topics.WINDOWING_STATE, topics.ALERTING_STATE


class Upgraded:
    """Today's services, with no model, started on the state among stored records."""

    def __init__(self, stored):
        self.records, log = [], MemoryLog()
        log.commit([record for record in stored if record.topic in STATE_TOPICS], STOPPED_NS)
        self._pipeline = LocalPipeline(publish=self.records.append, clock=lambda: NOW_NS, log=log)
        asyncio.run(self._pipeline.tick())

    def restarted(self):
        self._pipeline.restart()
        asyncio.run(self._pipeline.tick())
        return self

    def receives(self, records):
        self._pipeline.log.commit(records, NOW_NS)
        asyncio.run(self._pipeline.drain())

    def published(self, topic, asset):
        return [r.value for r in self.records if r.topic == topic and r.key == asset.encode()]

    def alerts(self, asset):
        return list(map(json.loads, self.published(topics.ALERTS, asset)))

    def condition(self, asset):
        return json.loads(self.published(topics.CONDITION, asset)[-1])


@pytest.fixture(params=["topics", "backup"])
def site(request):
    stored = RECORDS if request.param == "topics" else read_backup(STORED / "backup.jsonl.gz")
    site = Upgraded(stored)
    yield site
    assert [r.value for r in site.records if r.topic == topics.DEAD_LETTERS] == []


@pytest.fixture
def spooled(tmp_path):
    with closing(Spool(shutil.copytree(STORED / "spool", tmp_path / "spool"))) as spool:
        outputs = [entry.output for entry in spool.oldest(100, 2**30)]
    assert len(outputs) == 15
    return lambda asset: [output for output in outputs if output.key == asset.encode()]


def condition_before(asset):
    (record,) = [record for record in held(topics.CONDITION) if record.key == asset.encode()]
    return json.loads(record.value)


def incidents(condition):
    kept = "incident", "condition", "state", "raised", "acknowledged", "shelved_until"
    return sorted(
        [*(alarm[name] for name in kept), alarm["evidence"]["windows"]]
        for alarm in condition["alarms"]
    )


def burst_of_t1(name):
    recording = open_recording(STORED / "recordings" / name, ReadOptions())
    capture = recording.capture("T1", NOW_NS - 10**9)
    items = [Reading("T1", NOW_NS - 10**9, 0.7, 1.0, {"A": 67.3, "B": 69.3})]
    items += [block for _, block in recording.blocks(capture)]
    return [Output(topics.SAMPLES, b"T1", protobuf.write_sample_record(item)) for item in items]


def command(asset, action, **fields):
    fields |= {"id": "after the upgrade", "asset": asset, "action": action, "by": "operator"}
    return Output(topics.COMMANDS, asset.encode(), json.dumps(fields).encode())


@pytest.mark.parametrize("asset", ["T1", "T2", "T3", "T4", "T5"])
def test_an_asset_keeps_its_incidents_and_its_counts(site, asset):
    before = condition_before(asset)

    for now in (site.condition(asset), site.restarted().condition(asset)):
        assert incidents(now) == incidents(before)
        for field in ("sequence", "windows", "temperatures_c", "load_pu"):
            assert now[field] == before[field], field
        assert before["heard"] in (now["heard"], None)
        assert [r["command"]["id"] for r in now["receipts"]] == [
            r["command"]["id"] for r in before["receipts"]
        ]
    assert site.alerts(asset) == []


def test_health_is_as_it_was(site):
    assert site.condition("T2")["health"] == "alarm"
    assert site.condition("T3")["health"] == "out_of_service"


def test_an_old_incident_is_acknowledged_and_the_sequence_goes_on(site):
    (alarm,) = [a for a in condition_before("T2")["alarms"] if a["state"] == "unacknowledged"]
    site.receives([command("T2", "acknowledge", incident=alarm["incident"])])

    (alert,) = site.alerts("T2")
    assert (alert["incident"], alert["state"]) == (alarm["incident"], "acknowledged")
    assert alert["sequence"] == condition_before("T2")["sequence"] + 1


def test_commands_that_were_applied_are_not_applied_again(site):
    site.receives([record for record in held(topics.COMMANDS) if record.key != b"T9"])

    assert site.alerts("T1") == site.alerts("T2") == site.alerts("T3") == []


@pytest.mark.parametrize(("name", "label"), [("healthy", "normal"), ("arc", "abnormal_change")])
def test_a_commissioned_baseline_judges_the_first_burst(site, name, label):
    site.receives(burst_of_t1(name))

    condition = site.restarted().condition("T1")
    (baseline,) = condition["baselines"]
    assert condition["windows"] == condition_before("T1")["windows"] + 1
    assert (baseline["label"], baseline["progress"]) == (label, 1)


def test_votes_from_before_count_and_their_windows_become_evidence(site, spooled):
    state_keys = [record.key.decode() for record in held(topics.ALERTING_STATE)]
    suspects = {key.split("\0")[2] for key in state_keys if key.startswith("T4\0suspect")}
    site.receives(spooled("T4")[:2])

    (alert,) = [alert for alert in site.alerts("T4") if alert["condition"] == "abnormal_change"]
    assert len(suspects) == 2
    assert suspects < set(alert["evidence"]["windows"])


def test_an_open_capture_goes_on_with_no_window_cut_twice(spooled):
    site = Upgraded(RECORDS)
    site.receives(spooled("T5"))

    cut = map(protobuf.read_window_record, site.published(topics.WINDOWS, "T5"))
    assert [window.index for window in cut] == [2, 3, 4]
    assert site.restarted().condition("T5")["windows"] == 5


def test_samples_that_were_cut_are_not_cut_again():
    site = Upgraded(RECORDS)
    site.receives(held(topics.SAMPLES))

    (passed_on,) = map(protobuf.read_window_record, site.published(topics.WINDOWS, "T4"))
    assert isinstance(passed_on, Reading)
    assert site.restarted().condition("T4")["windows"] == condition_before("T4")["windows"]
