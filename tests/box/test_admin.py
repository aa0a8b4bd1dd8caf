"""The admin commands on a box, and moving a site between a box and Kafka."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from math import nan

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.records import Output
from coilwatch.signals.readings import Reading
from coilwatch.storage.sqlite_log import SqliteLog
from tests.deployment import eventually
from tools.local_box import LocalBox


def acknowledge(site, alert):
    fields = {name: alert[name] for name in ("id", "asset", "incident")}
    order = Command(action="acknowledge", by="operator", **fields)
    site.produce(topics.COMMANDS, order.asset, order.to_bytes())
    eventually(lambda: site.alerts(asset=order.asset, event="acknowledged"))


def troubles(done):
    results = map(json.loads, done.stdout.splitlines())
    return [(one["status"], one["check"]) for one in results if one["status"] != "ok"]


def test_doctor_and_a_test_alarm_pass(box, coilwatch, overheat):
    overheat(box, "T0")
    alert = json.loads(coilwatch("test-alarm", "--json", "--data", box.data).stdout)

    assert box.alerts(category="test") == [alert]
    found = troubles(coilwatch("doctor", "--json", "--data", box.data, "--gateway", box.address))
    assert found in ([], [("warning", "disk")])  # The machine's disk may be nearly full.


def test_doctor_names_the_units_that_it_cannot_see(box, coilwatch):
    broken = Reading("broken", time.time_ns(), temperatures_c={"A": nan})
    assert box.push([broken, Reading("imported", time.time_ns(), 0.5, backfill=True)]) == []
    eventually(lambda: {"broken", "imported"} <= box.conditions().keys())

    said = coilwatch("doctor", "--data", box.data).stdout

    assert "no live data has come from imported." in said
    assert "a sensor gives no valid data on broken." in said


def test_an_imported_log_comes_out_in_the_export_and_the_report(box, coilwatch, tmp_path):
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(days=2)
    rows = [f"{start + timedelta(minutes=10 * n):%Y-%m-%d %H:%M},{80 + n % 6}" for n in range(144)]
    (log := tmp_path / "log.csv").write_text("\n".join(["time,temperature", *rows]))

    coilwatch("import", log, "--asset", "past", "--data", box.data)
    eventually(lambda: sum(r.key == b"past" for r in box.records(topics.TRENDS)) >= 24)
    coilwatch("export", "--data", box.data, "--out", tmp_path / "out", "--asset", "past")
    coilwatch("report", "--data", box.data, "--csv", tmp_path / "fleet.csv")

    (exported,) = (tmp_path / "out" / "trends").iterdir()
    _, *hours = exported.read_text().splitlines()
    assert len(hours) == 24
    assert all("82.5" in hour for hour in hours)
    assert "past" in (tmp_path / "fleet.csv").read_text()


def test_a_backup_moves_a_site_to_kafka_and_back(box, coilwatch, deploy, overheat, tmp_path):
    backup, first, second = tmp_path / "site.gz", overheat(box, "T1"), overheat(box, "T2")
    acknowledge(box, first)
    coilwatch("backup", backup, "--data", box.data)
    assert "Stop it first" in coilwatch("restore", backup, "--data", box.data, status=1).stderr

    with deploy() as kafka:
        where = "--brokers", kafka.cluster.brokers, "--prefix", kafka.cluster.prefix
        coilwatch("restore", backup, *where)
        kafka.services["alerting"].arguments = ["alerting", "--gaf=none", "--convnext=none"]
        acknowledge(kafka.start("alerting"), second)
        coilwatch("backup", backup, *where)

    back = LocalBox(tmp_path / "back", "--no-models")
    coilwatch("restore", backup, "--data", back.data)
    assert "not empty" in coilwatch("restore", backup, "--data", back.data, status=2).stderr
    with back:
        eventually(lambda: {"T1", "T2"} <= back.conditions().keys())
    for raised in (first, second):
        (alarm,) = back.conditions()[raised["asset"]]["alarms"]
        assert (alarm["incident"], alarm["state"]) == (raised["incident"], "acknowledged")
        assert [a["event"] for a in back.alerts(asset=raised["asset"])] == [
            "raised",
            "acknowledged",
        ]


def test_a_record_that_stops_a_box_is_named_skipped_and_sent_again(coilwatch, tmp_path):
    box, stuck_ns = LocalBox(tmp_path, "--no-models"), time.time_ns() - 100 * 10**9
    assert "holds no topics" in coilwatch("doctor", "--data", box.data, status=1).stdout
    box.data.mkdir()
    with closing(SqliteLog(box.data, create=True)) as log:
        reading = protobuf.write_sample_record(Reading("T1", stuck_ns, 0.5))
        log.commit([Output(topics.SAMPLES, b"T1", reading)], stuck_ns)

    found = troubles(coilwatch("doctor", "--json", "--data", box.data, status=1))
    assert {("failed", "box"), ("warning", "windowing")} <= set(found)
    assert "T1" in coilwatch("dead-letters", "skip", "windowing", 0, "--data", box.data).stdout
    with box:
        eventually(lambda: box.alerts(condition="data_lost"))
        assert "T1" not in box.conditions()
        coilwatch("dead-letters", "replay", "--all", "--data", box.data)
        eventually(lambda: "T1" in box.conditions())
    assert box.process.returncode == 0
